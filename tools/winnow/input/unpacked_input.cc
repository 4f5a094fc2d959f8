#include "tools/winnow/input/unpacked_input.h"

#include <utility>
#include <vector>

#include "tools/common/errors.h"
#include "tools/winnow/input/layers.h"

namespace winnow::tools {
namespace {

class FileLayer final : public Layer {
 public:
  FileLayer(Input& file, uint64_t& bytes_read) : file_(file), bytes_read_(bytes_read = 0) {}

 private:
  absl::StatusOr<std::string_view> Produce() override {
    if (has_ended_) return "";  // A terminal would wait again.
    WINNOW_ASSIGN_OR_RETURN(const size_t count, file_.Read(buffer_.data(), sizeof buffer_));
    bytes_read_ += count;
    has_ended_ = count == 0;
    return std::string_view(buffer_.data(), count);
  }

  Input& file_;
  uint64_t& bytes_read_;
  bool has_ended_ = false;
};

class UnpackedInput final : public Input {
 public:
  explicit UnpackedInput(std::unique_ptr<Input> file)
      : file_(std::move(file)), name_(file_->name()) {}

  absl::StatusOr<size_t> Read(char* buffer, size_t capacity) override {
    if (layers_.empty()) WINNOW_RETURN_IF_ERROR(Unpack());
    // A plain file that has given something needs no copy.
    if (layers_.size() == 1 && layers_[0]->put_back.empty() && bytes_read_ > 0)
      return file_->Read(buffer, capacity);
    WINNOW_ASSIGN_OR_RETURN(const std::string_view bytes, layers_.back()->Next());
    const size_t count = bytes.copy(buffer, capacity);
    layers_.back()->put_back = bytes.substr(count);
    return count;
  }

  bool IsReadySoon() const override { return file_->IsReadySoon(); }
  std::string_view name() const override { return name_; }
  std::optional<uint64_t> size_bytes() const override { return file_->size_bytes(); }
  std::optional<uint64_t> compressed_bytes_read() const override {
    return layers_.size() > 1 ? std::optional(bytes_read_) : std::nullopt;
  }
  absl::Status Rewind() override {
    layers_.clear();
    return file_->Rewind();
  }

 private:
  // It judges by what one read gives, so a slow stream need not give more than its first line.
  absl::Status Unpack() {
    constexpr size_t kMostLayers = 5;
    name_ = file_->name();
    layers_.push_back(std::make_unique<FileLayer>(*file_, bytes_read_));
    while (layers_.size() <= kMostLayers) {
      Layer& top = *layers_.back();
      WINNOW_ASSIGN_OR_RETURN(top.put_back, top.Next());
      if (!top.entry_name.empty()) name_ += Cat("/", top.entry_name);
      const Packing* const cut =
          layers_.size() == 1 ? PackingCutShort(name_, top.put_back) : nullptr;
      if (cut != nullptr) return cut->Damaged(name_, nullptr);
      const Packing* const packing = PackingOf(top.put_back);
      if (packing == nullptr) return absl::OkStatus();
      if (packing->open == nullptr) {
        return BadInput(name_, ": the format is ", packing->name,
                        ", which this tool does not read; convert it to CSV or JSON Lines");
      }
      layers_.push_back(packing->open(top, *packing, file_->name()));
    }
    return BadInput(name_, ": the file is packed too many times over; unpack it");
  }

  const std::unique_ptr<Input> file_;
  std::string name_;
  uint64_t bytes_read_ = 0;
  std::vector<std::unique_ptr<Layer>> layers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Input>> OpenUnpacked(const std::string& path) {
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<Input> file, OpenInput(path));
  return std::make_unique<UnpackedInput>(std::move(file));
}

}  // namespace winnow::tools
