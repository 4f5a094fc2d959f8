#include "tools/winnow/rows/readers.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/winnow/rows/column_names.h"

namespace winnow::tools {
namespace {

// The line that ends `ldb dump`, before the count.
constexpr std::string_view kLdbTrailer = "Keys in range: ";

// The hex of "0x6B ==> 0x76", or of "0x6B : 0x76" from `scan` before RocksDB 8.7.
std::optional<Row> SplitLdbLine(std::string_view line) {
  const size_t space = line.find(' ');
  if (!line.starts_with("0x") || space == std::string_view::npos) return std::nullopt;
  for (const std::string_view arrow : {" ==> 0x", " : 0x"}) {
    if (line.substr(space).starts_with(arrow)) {
      return Row{line.substr(0, space), line.substr(space + arrow.size() - 2)};
    }
  }
  return std::nullopt;
}

// What RocksDB's `ldb dump --hex` and `ldb scan --hex` print.
class LdbReader final : public LineRowReader {
  using LineRowReader::LineRowReader;

  absl::StatusOr<bool> Parse(std::string_view line, Row* row) override {
    if (line.starts_with(kLdbTrailer)) {
      const std::string_view count = line.substr(kLdbTrailer.size());
      if (count != Cat(rows_)) {
        return BadInput("ldb counted ", Quoted(count), " keys, but the dump holds ",
                        FormatCount(rows_), "; remove this line if that is intended");
      }
      rows_ = 0;
      source_->Note(source_->line_number(),
                    "`ldb dump` may stop at damage without saying so; `ldb scan --hex` reports it");
      return false;
    }
    const std::optional<Row> hex = SplitLdbLine(line);
    if (!hex) return BadInput(Quoted(line), " is not a line of `ldb scan --hex`");
    WINNOW_RETURN_IF_ERROR(DecodeHex(hex->key, &key_));
    WINNOW_RETURN_IF_ERROR(DecodeHex(hex->value, &value_));
    ++rows_;
    *row = {key_, value_};
    return true;
  }

  uint64_t rows_ = 0;
};

// Each line is a key, whatever its bytes.
class BytesReader final : public RowReader {
 public:
  explicit BytesReader(TextSource* source) : source_(source) {}

  absl::StatusOr<bool> Next(Row* row) override {
    *row = {};
    if (!source_->Next(&row->key)) return EndOf(*source_);
    row->source = {row->key, "\n"};
    return true;
  }

 private:
  TextSource* source_;
};

// Each line is a key. If the format is only a guess, a tab shows that it was a bad one.
class LinesReader final : public LineRowReader {
  using LineRowReader::LineRowReader;

  absl::StatusOr<bool> Parse(std::string_view line, Row* row) override {
    if (!options_.format && !options_.echo && line.find('\t') != std::string_view::npos) {
      return BadInput(
          "this line has a tab, but the first has none; give --format lines, or choose TSV "
          "columns with --key and --value");
    }
    WINNOW_RETURN_IF_ERROR(source_->Decode(&line, &line_));
    if (options_.hex) WINNOW_RETURN_IF_ERROR(DecodeHex(line, &key_));
    row->key = options_.hex ? key_ : line;
    return true;
  }
};

// Each line is a key, with the escapes of TSV.
class KeysReader final : public LineRowReader {
  using LineRowReader::LineRowReader;

  absl::StatusOr<bool> Parse(std::string_view line, Row* row) override {
    static constexpr std::string_view kHint = "; to take each line as typed, give --format lines";
    if (line.find('\t') != std::string_view::npos) {
      return BadInput("the line has a tab, so it is more than a key", kHint);
    }
    WINNOW_RETURN_IF_ERROR(source_->Decode(&line, &line_));
    if (line == "\"\"") line = "";
    const absl::Status decoded = options_.hex ? DecodeHex(line, &key_) : Unescape(line, &key_);
    if (!decoded.ok()) return BadInput(MessageOf(decoded), options_.hex ? "" : kHint);
    if (!options_.hex && key_ != line && !std::exchange(noted_escapes_, true)) {
      source_->Note(source_->line_number(),
                    Cat("read backslashes as the escapes of `winnow scan`", kHint));
    }
    row->key = key_;
    return true;
  }

  bool noted_escapes_ = false;
};

std::optional<Format> FormatByName(std::string_view name) {
  for (const char* suffix : {".gz", ".zst", ".xz", ".bz2", ".lz4"}) {
    if (absl::EndsWithIgnoreCase(ToAbsl(name), suffix)) name = name.substr(0, name.rfind('.'));
  }
  constexpr std::pair<const char*, Format> kExtensions[] = {
      {".csv", Format::kCsv},         {".tsv", Format::kTsv},
      {".jsonl", Format::kJsonLines}, {".ndjson", Format::kJsonLines},
      {".json", Format::kJsonLines},
  };
  for (const auto& [extension, format] : kExtensions) {
    if (absl::EndsWithIgnoreCase(ToAbsl(name), extension)) return format;
  }
  return std::nullopt;
}

// Whether a file's first line shows a table, and not a plain list of those columns' values.
bool MayHaveColumns(std::string_view line, const std::vector<std::string>& columns) {
  const std::string bare = absl::StrReplaceAll(ToAbsl(line), {{"\"", ""}});
  const std::vector<std::string> cells = absl::StrSplit(bare, absl::ByAnyChar(",;|\t"));
  const std::vector<std::string_view> names(cells.begin(), cells.end());
  const ColumnChoice first(columns.front());
  return first.number ? cells.size() > columns.size() : !FindName(names, first.name).empty();
}

absl::StatusOr<Format> FormatByContent(TextSource* source, const RowReadOptions& options) {
  const bool is_table =
      !options.key_columns.empty() || options.value_column || options.has_table_flags();
  const std::vector<std::string> usual =
      options.remembered.columns.value_or(std::vector<std::string>());
  source->StartSample();
  std::string_view line;
  if (!is_table && options.echo && usual.empty()) return Format::kLines;
  if (!source->NextFilled(&line)) return is_table || options.echo ? Format::kCsv : Format::kTsv;

  // A dump in TSV has a tab on every line, whatever its keys look like.
  const bool has_tab = line.find('\t') != std::string_view::npos;
  if (!has_tab && absl::StartsWith(absl::StripAsciiWhitespace(ToAbsl(line)), "{"))
    return Format::kJsonLines;
  if (is_table) return Format::kCsv;  // Which tries tabs too.
  if (options.echo) return MayHaveColumns(line, usual) ? Format::kCsv : Format::kLines;
  if (has_tab) return Format::kTsv;
  if (line.starts_with(kLdbTrailer) || SplitLdbLine(line)) return Format::kLdb;
  if (line.find(" ==> ") != std::string_view::npos) {
    return source->Error(
        "this looks like `ldb` output without --hex, which cannot be read safely; "
        "run that again with --hex, or give --format lines");
  }
  do {
    if (line.find_first_of(",;") != std::string_view::npos) {
      return source->Error("this may be CSV or a plain line; give --format csv or --format lines");
    }
  } while (source->NextFilled(&line));
  return Format::kLines;
}

// Text that has a NUL on its first line has nothing that could be taken for a header or a row.
absl::Status CheckStart(TextSource* source) {
  std::string_view start =
      source->lines().Peek([](std::string_view text) { return !text.empty(); });
  WINNOW_RETURN_IF_ERROR(source->status());
  start = start.substr(0, start.find_first_of("\r\n"));
  std::string unused;
  if (start.find('\0') == std::string_view::npos) return absl::OkStatus();
  const absl::Status status = source->Decode(&start, &unused);
  return status.ok() ? status
                     : source->ErrorAt(source->lines().line_number() + 1, MessageOf(status));
}

}  // namespace

absl::StatusOr<bool> LineRowReader::Next(Row* row) {
  for (std::string_view line; source_->NextFilled(&line);) {
    *row = {};
    const absl::StatusOr<bool> is_row = Parse(line, row);
    if (!is_row.ok()) return source_->Error(MessageOf(is_row.status()));
    row->source = {line, source_->line_break()};
    if (*is_row) return true;
  }
  return EndOf(*source_);
}

absl::StatusOr<std::unique_ptr<RowReader>> OpenRowReader(TextSource* source,
                                                         RowReadOptions options) {
  source->Consume(options.skip_lines);
  if (options.format == Format::kBytes) return std::make_unique<BytesReader>(source);
  const JsonLayout json_layout = PeekJsonLayout(source);
  // Input that cannot be read at all fails here, before the caller creates a store for it.
  WINNOW_RETURN_IF_ERROR(CheckStart(source));

  const std::optional<Format> named = FormatByName(source->lines().input().name());
  std::optional<Format> format = options.format ? options.format : named;
  if (!format && json_layout != JsonLayout::kLines) format = Format::kJsonLines;
  if (!format) {
    WINNOW_ASSIGN_OR_RETURN(format, FormatByContent(source, options));
    source->Consume();
  }
  if (options.echo && options.key_columns.empty() && format <= Format::kJsonLines) {
    const KeyRule& rule = options.remembered;
    if (rule.columns && !rule.has_all_columns) options.key_columns = *rule.columns;
    options.header |= format != Format::kJsonLines && options.key_columns.empty() &&
                      !options.no_header &&
                      (rule.has_all_columns || named == Format::kCsv || named == Format::kTsv);
  }
  if (format == Format::kCsv || format == Format::kTsv) {
    return OpenTableReader(source, *format, options);
  }
  const bool names_fields = !options.key_columns.empty() || options.value_column;
  if (options.has_table_flags() || (names_fields && format != Format::kJsonLines)) {
    return BadInput(
        "--header, --delimiter, --quotes and --spreadsheet are for CSV and TSV, and --key and "
        "--value for those and JSON Lines; give the right --format");
  }
  if (format == Format::kJsonLines) return NewJsonReader(source, json_layout, options);
  if (format == Format::kLdb) return std::make_unique<LdbReader>(source, options);
  if (format == Format::kKeys) return std::make_unique<KeysReader>(source, options);
  return std::make_unique<LinesReader>(source, options);
}

}  // namespace winnow::tools
