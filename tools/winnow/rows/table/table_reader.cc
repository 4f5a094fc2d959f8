#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/winnow/rows/column_names.h"
#include "tools/winnow/rows/readers.h"
#include "tools/winnow/rows/table/cell_text.h"
#include "tools/winnow/rows/table/table_layout.h"

namespace winnow::tools {
namespace {

class CellReader final : public RowReader {
 public:
  CellReader(TextSource* source, TableLayout layout, const RowReadOptions& options)
      : source_(source),
        layout_(std::move(layout)),
        options_(options),
        parser_(source, layout_.dialect, options.max_row_bytes),
        most_fields_(layout_.header.size()) {}

  absl::StatusOr<bool> Next(Row* row) override {
    const Record& record = parser_.record();
    do {
      const absl::StatusOr<bool> more = parser_.Next();
      if (!more.ok()) return ParseError(more.status());
      if (!*more) return false;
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

  Heading heading() const override {
    return {Format::kCsv,   layout_.dialect.delimiter,
            layout_.header, {layout_.header_text, layout_.header_line_break},
            false,          layout_.rule};
  }

 private:
  using Fields = std::vector<std::string_view>;

  static constexpr const char* kNotADumpHint =
      ". Unless the file is from `winnow dump`, choose its columns with --key and --value";

  // A stray quote takes in the rows below it, which must not be skipped as if they were one.
  absl::Status ParseError(const absl::Status& error) {
    if (!options_.skip_bad_rows || !source_->status().ok() ||
        source_->line_number() == parser_.record().first_line) {
      return error;
    }
    return source_->Abandon(
        BadInput(MessageOf(error), ". The row cannot be skipped, since its end is not known"));
  }

  // An empty row, or the header again, as in files that were joined. A lone cell may well be data.
  bool IsFiller(const Fields& fields) {
    if (fields.size() == 1 || (parser_.record().source.text != layout_.header_text &&
                               !std::ranges::equal(fields, layout_.header)))
      return std::ranges::all_of(fields, IsBlank);
    if (options_.echo && !std::exchange(noted_header_, true)) {
      source_->Note(parser_.record().first_line, "passed over this line, which repeats the header");
    }
    return true;
  }

  const char* Took() const { return options_.echo ? "took " : "loaded "; }

  // With no header, the first row sets the width. It may also be a header or title after all.
  void LookAtFirstRows(const Record& record) {
    if (rows_ == 2) {
      if (title_line_ > 0 && record.first_line > title_line_ + 1) {
        source_->Note(title_line_,
                      Cat(Took(), "this line as a row; if it is a title, give --skip-lines"));
      }
      return;
    }
    const Fields& fields = record.fields;
    most_fields_ = fields.size();
    if (std::all_of(fields.begin() + 1, fields.end(), IsBlank)) {
      title_line_ = source_->line_number();
    }
    const auto names = [&](std::string_view name) { return !FindName(fields, name).empty(); };
    if (std::ranges::any_of(std::array{"key", "id", "name"}, names)) {
      source_->Note(record.first_line,
                    Cat(Took(), "this line as a row; if it is a header, give --header"));
    }
  }

  void NoteTotals(std::string_view key) {
    const auto is_key = [key](absl::string_view word) {
      return key.size() == word.size() && absl::EqualsIgnoreCase(ToAbsl(key), word);
    };
    if (noted_totals_ || !(is_key("total") || is_key("totals") || is_key("grand total"))) return;
    noted_totals_ = true;
    source_->Note(parser_.record().first_line, Cat(Took(), Quoted(key), " as a key, like any row"));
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

  // A wider row has a stray delimiter, so its cells may have moved. A narrower one has left off
  // empty cells.
  absl::Status CheckWidth(const Fields& fields) const {
    if (fields.size() > most_fields_) {
      return BadInput(DescribeWidth(fields.size()), ", but the ",
                      layout_.header.empty() ? "first row" : "header", " has ", most_fields_);
    }
    size_t last_column = layout_.value_column.value_or(0);
    for (const size_t column : layout_.key_columns) last_column = std::max(last_column, column);
    if (last_column < most_fields_) return absl::OkStatus();
    return BadInput("there is no column ", last_column + 1, ": ", DescribeWidth(fields.size()));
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
    const std::vector<size_t>& keys = layout_.key_columns;
    const auto part = [&](size_t i) { return cell(i < keys.size() ? keys[i] : i); };
    size_t parts = keys.size();
    if (layout_.is_whole_row) {
      // Writers differ in how many empty cells they put at the end of a row.
      for (parts = most_fields_; parts > 1 && part(parts - 1).empty();) --parts;
    }
    const bool joins = (layout_.is_whole_row ? most_fields_ : keys.size()) > 1;
    row->is_blank = options_.has_columns();
    for (size_t i = 0; i < parts; ++i) {
      row->key = part(i);
      row->is_blank = row->is_blank && IsBlankKeyPart(row->key);
      WINNOW_RETURN_IF_ERROR(Decode(&row->key, &key_));
      if (joins) AppendKeyPart(i, row->key, &joined_key_);
    }
    if (joins) row->key = joined_key_;
    row->source = parser_.record().source;
    row->cells = fields;
    row->value = cell(layout_.value_column);
    WINNOW_RETURN_IF_ERROR(Decode(&row->value, &value_));
    return ParseExpiry(cell(layout_.expiry_column), &row->expiry);
  }

  // Points `*text` at the bytes that it stands for, which are put in `*storage` if they differ.
  absl::Status Decode(std::string_view* text, std::string* storage) {
    WINNOW_RETURN_IF_ERROR(source_->Decode(text, storage));
    if (!options_.hex && (options_.has_columns() || text->find('\\') == std::string_view::npos)) {
      return absl::OkStatus();
    }
    if (options_.hex) {
      WINNOW_RETURN_IF_ERROR(DecodeHex(*text, &unescaped_));
    } else if (layout_.dialect.delimiter == '\t') {
      WINNOW_RETURN_IF_ERROR(Unescape(*text, &unescaped_));
      NoteEscapes();
    } else {
      UnescapeCsv(*text, &unescaped_);
    }
    storage->swap(unescaped_);
    *text = *storage;
    return absl::OkStatus();
  }

  TextSource* source_;
  TableLayout layout_;
  RowReadOptions options_;
  RecordParser parser_;
  size_t most_fields_;
  uint64_t rows_ = 0;
  uint64_t title_line_ = 0;
  bool noted_totals_ = false;
  bool noted_escapes_ = false;
  bool noted_header_ = false;
  std::string key_;
  std::string joined_key_;
  std::string value_;
  std::string unescaped_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RowReader>> OpenTableReader(TextSource* source, Format format,
                                                           const RowReadOptions& options) {
  WINNOW_ASSIGN_OR_RETURN(TableLayout layout, DetectLayout(source, format, options));
  return std::make_unique<CellReader>(source, std::move(layout), options);
}

}  // namespace winnow::tools
