// The frame of a filter file: a header, a body that is the kind's own, and a checksum of both.
// Large arrays pass between a filter and its file with no copy in between.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "util/coding.h"
#include "util/file_system.h"
#include "winnow/filter/stored_filter.h"

namespace winnow {

inline constexpr std::string_view kFilterFileMagic = "WNWFILTR";

class RunningChecksum;

class FilterFileWriter {
 public:
  explicit FilterFileWriter(uint8_t kind);
  FilterFileWriter(const FilterFileWriter&) = delete;

  template <typename Number>
  void Fixed(Number value) {
    std::string bytes;
    AppendFixed(bytes, value);
    Own(std::move(bytes));
  }
  void Own(std::string bytes) { Borrow(owned_.emplace_back(std::move(bytes))); }
  // `bytes` must outlive the writer.
  void Borrow(std::string_view bytes) { pieces_.push_back(bytes); }

  // Adds the checksum, and returns the whole file in pieces.
  std::span<const std::string_view> Finish();

 private:
  std::deque<std::string> owned_;
  std::vector<std::string_view> pieces_;
};

// Reads a body once, from start to end. After an error, reads yield zero.
class FilterFileReader {
 public:
  using Source = std::function<absl::Status(uint64_t offset, std::span<char> buffer)>;

  FilterFileReader(Source source, uint64_t size);
  ~FilterFileReader();

  // Returns the kind.
  absl::StatusOr<uint8_t> ReadHeader();
  template <typename Number>
  Number Fixed() {
    char bytes[sizeof(Number)];
    return Read(bytes) ? LoadFixed<Number>(bytes) : Number{};
  }
  // Allocates only if the body has that many bytes left.
  absl::StatusOr<filter_internal::Array> ReadArray(uint64_t bytes);
  uint64_t remaining() const { return body_end_ - offset_; }

  // The verdict on the file, given that on its body. Damage explains any fault in the body, so a
  // wrong checksum is reported first.
  absl::Status Finish(const absl::Status& body);

 private:
  bool Read(std::span<char> buffer);

  Source source_;
  uint64_t size_;
  uint64_t body_end_;
  uint64_t offset_ = 0;
  bool overran_ = false;
  absl::Status read_error_;
  std::unique_ptr<RunningChecksum> checksum_;
};

// Writes a temporary file beside `path`, syncs it, and renames it. `prepare`, if any, is given the
// temporary file's path while the file is still empty.
absl::Status ReplaceFileAtomically(
    FileSystem& files, const std::string& path, std::span<const std::string_view> pieces,
    const std::function<absl::Status(const std::string&)>& prepare = {});

// The same on the real file system, where it follows a symbolic link, keeps the old file's
// permissions, and replaces nothing but a regular file.
absl::Status ReplaceRegularFile(std::string_view path, std::span<const std::string_view> pieces);

}  // namespace winnow
