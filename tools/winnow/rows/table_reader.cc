#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/winnow/rows/cell_text.h"
#include "tools/winnow/rows/column_names.h"
#include "tools/winnow/rows/readers.h"
#include "tools/winnow/rows/table_layout.h"

namespace winnow::tools {
namespace {

class CellReader final : public RowReader {
 public:
  CellReader(TextSource* source, TableLayout layout, const RowReadOptions& options)
      : source_(source),
        layout_(std::move(layout)),
        options_(options),
        parser_(source, layout_.dialect, options.max_row_bytes),
        most_fields_(layout_.header.size()),
        least_fields_(most_fields_) {
    while (least_fields_ > 1 && IsBlank(layout_.header[least_fields_ - 1])) --least_fields_;
  }

  absl::StatusOr<bool> Next(Row* row) override {
    const Record& record = parser_.record();
    do {
      WINNOW_ASSIGN_OR_RETURN(const bool more, parser_.Next());
      if (!more) return false;
    } while (!layout_.header.empty() && IsFiller(record.fields));

    if (++rows_ <= 2 && layout_.header.empty()) LookAtFirstRows(record);
    absl::Status status =
        options_.has_columns() ? CheckWidth(record.fields) : CheckDumpWidth(record.fields);
    if (status.ok()) status = Extract(record.fields, row);
    if (status.ok()) {
      if (!layout_.header.empty()) NoteTotals(row->key);
      return true;
    }
    return source_->ErrorAt(record.first_line,
                            Cat(MessageOf(status), options_.has_columns() ? "" : kNotADumpHint));
  }

 private:
  using Fields = std::vector<std::string_view>;

  static constexpr const char* kNotADumpHint =
      ". Unless the file is from `winnow dump`, choose its columns with --key and --value";

  // An empty row, or the header again, as in files that were joined.
  bool IsFiller(const Fields& fields) const {
    return std::ranges::all_of(fields, IsBlank) || std::ranges::equal(fields, layout_.header);
  }

  // With no header, the first row sets the width. It may also be a header or title after all.
  void LookAtFirstRows(const Record& record) {
    if (rows_ == 2) {
      if (title_line_ > 0 && record.first_line > title_line_ + 1) {
        source_->Note(title_line_,
                      "loaded this line as a row; if it is a title, give --skip-lines");
      }
      return;
    }
    const Fields& fields = record.fields;
    least_fields_ = most_fields_ = fields.size();
    if (std::all_of(fields.begin() + 1, fields.end(), IsBlank)) {
      title_line_ = source_->line_number();
    }
    const auto names = [&](std::string_view name) { return !FindName(fields, name).empty(); };
    if (std::ranges::any_of(std::array{"key", "id", "name"}, names)) {
      source_->Note(record.first_line,
                    "loaded this line as a row; if it is a header, give --header");
    }
  }

  void NoteTotals(std::string_view key) {
    const auto is_key = [key](absl::string_view word) {
      return key.size() == word.size() && absl::EqualsIgnoreCase(ToAbsl(key), word);
    };
    if (noted_totals_ || !(is_key("total") || is_key("totals") || is_key("grand total"))) return;
    noted_totals_ = true;
    source_->Note(parser_.record().first_line,
                  Cat("loaded ", Quoted(key), " as a key, like any row"));
  }

  // C:\temp is a valid escape too, so only the user can tell.
  void NoteEscapes() {
    if (std::exchange(noted_escapes_, true)) return;
    source_->Note(parser_.record().first_line,
                  "read backslashes as the escapes of `winnow dump`; to keep them as typed, give "
                  "--key 1 --value 2");
  }

  std::string DescribeWidth(size_t fields) const {
    return Cat("split at ", Quoted({&layout_.dialect.delimiter, 1}), " the row has ",
               CountOf(fields, "field"));
  }

  // A row of another width has a stray or missing delimiter, so its cells may have moved.
  absl::Status CheckWidth(const Fields& fields) const {
    const size_t last_column = std::max(layout_.key_column, layout_.value_column.value_or(0));
    if (fields.size() < least_fields_ || fields.size() > most_fields_) {
      return BadInput(DescribeWidth(fields.size()), ", but the ",
                      layout_.header.empty() ? "first row" : "header", " has ", most_fields_);
    }
    if (last_column >= fields.size()) {
      return BadInput("there is no column ", last_column + 1, ": ", DescribeWidth(fields.size()));
    }
    if (!layout_.header.empty() && fields[layout_.key_column].empty()) {
      return BadInput("the key, in column ", Quoted(layout_.header[layout_.key_column]),
                      ", is empty");
    }
    return absl::OkStatus();
  }

  absl::Status CheckDumpWidth(const Fields& fields) const {
    size_t width = fields.size();
    while (width > 3 && fields[width - 1].empty()) --width;
    if (width == 2 || width == 3) return absl::OkStatus();
    return BadInput(DescribeWidth(width), ", not a key, a value and perhaps an expiry");
  }

  absl::Status Extract(const Fields& fields, Row* row) {
    const auto cell = [&](std::optional<size_t> column) {
      const std::string_view text = column && *column < fields.size() ? fields[*column] : "";
      return options_.spreadsheet ? WithoutApostrophe(text) : text;
    };
    row->key = cell(layout_.key_column);
    row->value = cell(layout_.value_column);
    WINNOW_RETURN_IF_ERROR(Decode(&row->key, &key_));
    WINNOW_RETURN_IF_ERROR(Decode(&row->value, &value_));
    return ParseExpiry(cell(layout_.expiry_column), &row->expiry);
  }

  // Points `*text` at the bytes that it stands for, which are put in `*storage` if they differ.
  absl::Status Decode(std::string_view* text, std::string* storage) {
    if (options_.hex) {
      WINNOW_RETURN_IF_ERROR(DecodeHex(*text, storage));
    } else if (options_.has_columns() || text->find('\\') == std::string_view::npos) {
      return absl::OkStatus();
    } else if (layout_.dialect.delimiter == '\t') {
      WINNOW_RETURN_IF_ERROR(Unescape(*text, storage));
      NoteEscapes();
    } else {
      UnescapeCsv(*text, storage);
    }
    *text = *storage;
    return absl::OkStatus();
  }

  TextSource* source_;
  TableLayout layout_;
  RowReadOptions options_;
  RecordParser parser_;
  size_t most_fields_;
  size_t least_fields_;
  uint64_t rows_ = 0;
  uint64_t title_line_ = 0;
  bool noted_totals_ = false;
  bool noted_escapes_ = false;
  std::string key_;
  std::string value_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RowReader>> OpenTableReader(TextSource* source, Format format,
                                                           const RowReadOptions& options) {
  WINNOW_ASSIGN_OR_RETURN(TableLayout layout, DetectLayout(source, format, options));
  return std::make_unique<CellReader>(source, std::move(layout), options);
}

}  // namespace winnow::tools
