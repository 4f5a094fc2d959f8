#pragma once

#include <cstdint>
#include <string_view>

#include "tools/common/output.h"
#include "tools/winnow/rows/row.h"

namespace winnow::tools {

// Prints some of the input's rows as a file of the same kind: under its header, or as an array.
class RowPrinter {
 public:
  // Prints what comes before the rows.
  RowPrinter(Output& output, const Heading& heading, bool json);

  void Print(const SourceText& row);
  // Prints what comes after them.
  void End() const;

  uint64_t rows() const { return rows_; }

 private:
  Output& output_;
  const bool json_;
  const bool prints_array_;
  std::string_view line_break_ = "\n";  // Of the last row.
  uint64_t rows_ = 0;
};

}  // namespace winnow::tools
