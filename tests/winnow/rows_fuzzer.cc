// Feeds each input to every reader of `winnow load`, under several sets of flags. No reader may
// crash, and the input, taken as rows, must come back unchanged from a dump in every format.
#include <cstdint>
#include <cstdlib>

#include "tests/winnow/read_rows.h"

namespace {

using winnow::tools::Format;
using winnow::tools::Quotes;
using winnow::tools::RowReadOptions;
using winnow::tools::TextEncoding;

void ReadInEveryWay(const std::string& text) {
  static const RowReadOptions kWays[] = {
      {},
      {.format = Format::kCsv},
      {.format = Format::kTsv, .encoding = TextEncoding::kBytes},
      {.format = Format::kJsonLines},
      {.format = Format::kLines, .encoding = TextEncoding::kWindows1252, .hex = true},
      {.format = Format::kLdb},
      {.format = Format::kTsv, .header = true, .echo = true},
      {.remembered = {{{"id", "2"}}}, .echo = true},
      {.format = Format::kKeys},
      {.key_columns = {"id", "user.name"}, .skip_bad_rows = true, .echo = true},
      {.format = Format::kCsv, .echo = true},
      {.key_columns = {"id"}, .value_column = "name"},
      {.format = Format::kCsv, .key_columns = {"2"}, .quotes = Quotes::kKeep, .skip_lines = 1},
      {.format = Format::kCsv, .header = true, .max_row_bytes = 64, .spreadsheet = true},
  };
  for (const RowReadOptions& options : kWays) {
    const absl::Status status = winnow::test::ReadRows("input", text, options).status();
    if (!status.ok() && !absl::IsInvalidArgument(status)) std::abort();
  }
}

void CheckRoundTrip(const std::string& text) {
  const size_t split = std::min(text.find('='), text.size());
  const winnow::test::Rows rows = {{text.substr(0, split), text.substr(split)}, {text}};
  for (const auto& style : winnow::test::DumpStyles()) {
    const absl::StatusOr<winnow::test::Rows> read = winnow::test::DumpAndRead(rows, style);
    if (!read.ok() || *read != rows) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(data, data + size);
  ReadInEveryWay(text);
  CheckRoundTrip(text);
  return 0;
}
