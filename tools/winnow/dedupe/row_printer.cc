#include "tools/winnow/dedupe/row_printer.h"

#include "tools/common/json.h"
#include "tools/common/text.h"

namespace winnow::tools {

RowPrinter::RowPrinter(Output& output, const Heading& heading, bool json)
    : output_(output), json_(json), prints_array_(heading.is_array && !json) {
  if (prints_array_) output.Write("[");
  if (heading.columns.empty()) return;
  // Without the mark, Excel would take the output for a legacy code page.
  std::string_view header = heading.header.text;
  if ((json || output.is_terminal()) && header.starts_with(kByteOrderMark))
    header.remove_prefix(kByteOrderMark.size());
  json ? output.Line(Json().Bytes("header", header).Text())
       : EchoLine(header, json, heading.header.line_break, output);
}

void RowPrinter::Print(const SourceText& row) {
  if (prints_array_) {
    output_.Write(Cat(rows_ > 0 ? "," : "", line_break_ = row.line_break));
    output_.Write(output_.is_terminal() ? Escape(row.text) : row.text);
  } else {
    EchoLine(row.text, json_, row.line_break, output_);
  }
  ++rows_;
}

void RowPrinter::End() const {
  if (prints_array_) output_.Write(Cat(line_break_, "]", line_break_));
}

}  // namespace winnow::tools
