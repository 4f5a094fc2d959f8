#include "tools/winnow/rows/readers.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace winnow::tools {
namespace {

std::optional<Format> FormatByName(std::string_view name) {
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

absl::StatusOr<Format> FormatByContent(TextSource* source, const RowReadOptions& options) {
  const bool is_table = options.has_columns() || options.delimiter || options.spreadsheet;
  source->StartSample();
  std::string_view line;
  if (!source->NextFilled(&line)) return is_table ? Format::kCsv : Format::kTsv;

  // A dump in TSV has a tab on every line, whatever its keys look like.
  const bool has_tab = line.find('\t') != std::string_view::npos;
  const absl::string_view trimmed = absl::StripAsciiWhitespace(ToAbsl(line));
  if (!has_tab &&
      (absl::StartsWith(trimmed, "{") || absl::StartsWith(trimmed, "[{") || trimmed == "[")) {
    return Format::kJsonLines;
  }
  if (is_table) return Format::kCsv;  // Which tries tabs too.
  if (has_tab) return Format::kTsv;
  if (LooksLikeLdb(line)) return Format::kLdb;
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

}  // namespace

absl::StatusOr<std::unique_ptr<RowReader>> OpenRowReader(TextSource* source,
                                                         const RowReadOptions& options) {
  source->Consume(options.skip_lines);
  // Input that cannot be read at all fails here, before the caller creates a store for it.
  source->StartSample();
  if (std::string_view line; !source->Next(&line)) WINNOW_RETURN_IF_ERROR(source->status());
  source->Consume();

  std::optional<Format> format = options.format ? options.format : FormatByName(source->name());
  if (!format) {
    WINNOW_ASSIGN_OR_RETURN(format, FormatByContent(source, options));
    source->Consume();
  }
  if (format == Format::kCsv || format == Format::kTsv) {
    return OpenTableReader(source, *format, options);
  }
  const bool names_fields = options.key_column || options.value_column;
  if (options.header || options.delimiter || options.quotes || options.spreadsheet ||
      (names_fields && format != Format::kJsonLines)) {
    return absl::InvalidArgumentError(
        "--header, --delimiter, --quotes and --spreadsheet are for CSV and TSV, and --key and "
        "--value for those and JSON Lines; give the right --format");
  }
  if (format == Format::kJsonLines) return NewJsonLinesReader(source, options);
  return format == Format::kLdb ? NewLdbReader(source) : NewLinesReader(source, options);
}

}  // namespace winnow::tools
