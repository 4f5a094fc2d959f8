#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace winnow::tools {

enum class Format { kCsv, kTsv, kJsonLines, kLines, kLdb };
inline constexpr std::string_view kFormatNames[] = {"csv", "tsv", "jsonl", "lines", "ldb"};

enum class TextEncoding {
  kUnicode,  // UTF-8 or UTF-16. Anything else is refused.
  kWindows1252,
  kBytes,
};

// What a quote at the start of a CSV or TSV field means.
enum class Quotes {
  kKeep,
  kStrip,
  // Strip those that a writer had a reason to add, and refuse the others as ambiguous. Some TSV
  // writers quote and some never do.
  kJudge,
};

// What the user has said about a file. Readers work out what is left unset, or refuse to guess.
struct RowReadOptions {
  // Without these, rows are read as `dump` writes them, escapes included.
  bool has_columns() const { return key_column || value_column || header; }

  std::optional<Format> format = {};
  std::optional<std::string> key_column = {};
  std::optional<std::string> value_column = {};
  bool header = false;
  std::optional<char> delimiter = {};
  std::optional<Quotes> quotes = {};
  TextEncoding encoding = TextEncoding::kUnicode;
  uint64_t skip_lines = 0;
  uint64_t max_row_bytes = uint64_t{64} << 20;
  bool hex = false;
  bool spreadsheet = false;  // Undoes the same option of RowWriter.
};

}  // namespace winnow::tools
