#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/winnow/rows/readers.h"

namespace winnow::tools {
namespace {

// The line that ends `ldb dump`, before the count.
constexpr std::string_view kLdbTrailer = "Keys in range: ";

// "0x6B ==> 0x76", or "0x6B : 0x76" from `scan` before RocksDB 8.7.
struct LdbLine {
  std::string_view key;
  std::string_view value;
};

std::optional<LdbLine> SplitLdbLine(std::string_view line) {
  const size_t space = line.find(' ');
  if (!line.starts_with("0x") || space == std::string_view::npos) return std::nullopt;
  for (const std::string_view arrow : {" ==> 0x", " : 0x"}) {
    if (line.substr(space).starts_with(arrow)) {
      return LdbLine{line.substr(0, space), line.substr(space + arrow.size() - 2)};
    }
  }
  return std::nullopt;
}

class LdbReader final : public RowReader {
 public:
  explicit LdbReader(TextSource* source) : source_(source) {}

  absl::StatusOr<bool> Next(Row* row) override {
    for (std::string_view line; source_->NextFilled(&line);) {
      if (line.starts_with(kLdbTrailer)) {
        WINNOW_RETURN_IF_ERROR(CheckCount(line.substr(kLdbTrailer.size())));
        continue;
      }
      const std::optional<LdbLine> parts = SplitLdbLine(line);
      if (!parts) {
        return source_->Error(Cat(Quoted(line), " is not a line of `ldb scan --hex`"));
      }
      absl::Status status = DecodeHex(parts->key, &key_);
      status.Update(DecodeHex(parts->value, &value_));
      if (!status.ok()) return source_->Error(MessageOf(status));
      ++rows_;
      *row = {key_, value_};
      return true;
    }
    WINNOW_RETURN_IF_ERROR(source_->status());
    return false;
  }

 private:
  absl::Status CheckCount(std::string_view count) {
    if (count != Cat(rows_)) {
      return source_->Error(Cat("ldb counted ", Quoted(count), " keys, but the dump holds ",
                                FormatCount(rows_), "; remove this line if that is intended"));
    }
    rows_ = 0;
    source_->Note(source_->line_number(),
                  "`ldb dump` may stop at damage without saying so; `ldb scan --hex` reports it");
    return absl::OkStatus();
  }

  TextSource* source_;
  uint64_t rows_ = 0;
  std::string key_;
  std::string value_;
};

}  // namespace

std::unique_ptr<RowReader> NewLdbReader(TextSource* source) {
  return std::make_unique<LdbReader>(source);
}

bool LooksLikeLdb(std::string_view line) {
  return line.starts_with(kLdbTrailer) || SplitLdbLine(line).has_value();
}

}  // namespace winnow::tools
