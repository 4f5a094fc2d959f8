#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/winnow/rows/table/record_parser.h"

namespace winnow::tools {

// Where the keys and values are in a CSV or TSV file. Columns count from 0.
struct TableLayout {
  Dialect dialect = {};
  std::vector<std::string> header = {};  // Empty if there is none.
  std::string header_text = {};
  std::string_view header_line_break = {};
  std::vector<size_t> key_columns = {0};
  bool is_whole_row = false;  // Then any columns after `key_columns` are part of the key too.
  KeyRule rule = {};
  std::optional<size_t> value_column = {};
  std::optional<size_t> expiry_column = {};
};

// Works the layout out from the first lines, and leaves `source` after the header and any title
// above it. Where the file could be read in two ways, the error names the flag that settles it.
absl::StatusOr<TableLayout> DetectLayout(TextSource* source, Format format,
                                         const RowReadOptions& options);

}  // namespace winnow::tools
