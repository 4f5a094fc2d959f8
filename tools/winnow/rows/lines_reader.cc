#include "tools/common/text.h"
#include "tools/winnow/rows/readers.h"

namespace winnow::tools {
namespace {

class LinesReader final : public RowReader {
 public:
  LinesReader(TextSource* source, RowReadOptions options)
      : source_(source), options_(std::move(options)) {}

  absl::StatusOr<bool> Next(Row* row) override {
    *row = {};
    if (!source_->NextFilled(&row->key)) {
      WINNOW_RETURN_IF_ERROR(source_->status());
      return false;
    }
    if (!options_.format && row->key.find('\t') != std::string_view::npos) {
      return source_->Error(
          "this line has a tab, but the first has none; give --format lines, or choose TSV "
          "columns with --key and --value");
    }
    if (options_.encoding != TextEncoding::kBytes && source_->HasLineBreak(row->key)) {
      return source_->Error(
          "the file mixes CR and LF line endings; --encoding bytes takes the rarer as data");
    }
    if (options_.hex) {
      const absl::Status decoded = DecodeHex(row->key, &key_);
      if (!decoded.ok()) return source_->Error(MessageOf(decoded));
      row->key = key_;
    }
    return true;
  }

 private:
  TextSource* source_;
  RowReadOptions options_;
  std::string key_;
};

}  // namespace

std::unique_ptr<RowReader> NewLinesReader(TextSource* source, const RowReadOptions& options) {
  return std::make_unique<LinesReader>(source, options);
}

}  // namespace winnow::tools
