#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "winnow/set.h"

namespace winnow::tools {

enum class Format {
  kCsv,
  kTsv,
  kJsonLines,  // Or any other series of JSON objects.
  kLines,
  kBytes,  // Lines, byte for byte.
  kLdb,
  kKeys,  // What `scan --keys-only` writes. The user does not choose it by name.
};
inline constexpr std::string_view kFormatNames[] = {"csv", "tsv", "jsonl", "lines", "bytes", "ldb"};

enum class TextEncoding {
  kUnicode,  // UTF-8 or UTF-16. Anything else is refused.
  kWindows1252,
  kBytes,
};

// What a quote at the start of a CSV or TSV field means.
enum class Quotes {
  kKeep,
  kStrip,
  // Strip those that a writer may have added. Some TSV writers quote and some never do.
  kJudge,
};

// What the user has said about a file. Readers work out what is left unset, or refuse to guess.
struct RowReadOptions {
  // Without these, rows are read as `dump` writes them, escapes included.
  bool has_columns() const { return !key_columns.empty() || value_column || header || echo; }
  bool has_table_flags() const { return header || no_header || delimiter || quotes || spreadsheet; }

  std::optional<Format> format = {};
  std::vector<std::string> key_columns = {};  // Several make one key, as AppendKeyPart joins them.
  // How the set's keys were made. It orders the columns, and with `echo` stands for what is left
  // out. Keys are normalised and hashed as it says.
  KeyRule remembered = {};
  std::optional<std::string> value_column = {};
  bool header = false;
  bool no_header = false;
  std::optional<char> delimiter = {};
  std::optional<Quotes> quotes = {};
  TextEncoding encoding = TextEncoding::kUnicode;
  uint64_t skip_lines = 0;
  uint64_t max_row_bytes = uint64_t{64} << 20;
  bool hex = false;
  bool spreadsheet = false;  // Undoes the same option of RowWriter.
  bool value_row = false;    // Each row's own text is its value.
  bool skip_bad_rows = false;
  bool has_long_keys = false;  // Whether a key may be as long as an item of a set.
  // The rows are to be printed again, and not stored. They have no value but an id, and without
  // `key_columns` all of a row is its key.
  bool echo = false;
};

}  // namespace winnow::tools
