// The rows that `load` reads and `dump` writes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "tools/winnow/rows/read_options.h"
#include "util/status.h"
#include "winnow/options.h"

namespace winnow::tools {

// One line or more as the file has them, but for UTF-16, which has become UTF-8.
struct SourceText {
  std::string_view text = {};
  std::string_view line_break = {};  // The last one, which `text` lacks. It is a literal.
};

struct Row {
  std::string_view key = {};
  std::string_view value = {};
  std::optional<absl::Time> expiry = {};
  SourceText source = {};
  std::span<const std::string_view> cells = {};  // Of a table, in the file's encoding.
  bool is_blank = false;  // Its key's cells or fields are empty, so it has no key.
};

// What a reader has learnt of its file before the first row.
struct Heading {
  Format format = Format::kLines;  // kCsv for any table.
  char delimiter = 0;
  std::vector<std::string> columns = {};  // Empty, as `header` is, if there is no header.
  SourceText header = {};
  bool is_array = false;  // Of JSON.
  KeyRule rule = {};
};

class RowReader {
 public:
  virtual ~RowReader() = default;

  // False at the end. `*row` lasts until the next call. An error names its place.
  virtual absl::StatusOr<bool> Next(Row* row) = 0;
  // It lasts as long as the reader.
  virtual Heading heading() const { return {}; }
};

inline bool IsBlankKeyPart(std::string_view part) {
  return part.find_first_not_of(' ') == std::string_view::npos;
}

// Adds part `index` of a key that has several. Tabs part them, and a tab or a backslash inside one
// has a backslash put before it, so different parts never make the same key.
void AppendKeyPart(size_t index, std::string_view part, std::string* key);

// RFC 3339, as FormatUtc writes it. Empty text is no expiry.
absl::Status ParseExpiry(std::string_view text, std::optional<absl::Time>* expiry);

// An error if a store would refuse the row for its size.
absl::Status CheckRowSize(const Row& row, size_t most_key_bytes = kMaxKeyBytes);

}  // namespace winnow::tools
