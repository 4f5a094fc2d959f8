#include "tools/winnow/filter/filter_input.h"

#include <cmath>
#include <memory>
#include <utility>

#include "tools/common/output.h"
#include "tools/common/progress.h"
#include "tools/common/text.h"

namespace winnow::tools {

void AddRateFlag(Command& command, double* rate) {
  const auto parse = [rate](std::string_view text) {
    const bool percent = text.ends_with('%');
    const bool ok = ParseArgument(text.substr(0, text.size() - (percent ? 1 : 0)), rate).ok();
    if (percent) *rate /= 100;
    if (ok && *rate > 0 && *rate < 1) return absl::OkStatus();
    return BadInput(Quoted(text), " is not a rate above 0 and below 1, such as 0.01 or 1%");
  };
  command.Custom("--fp RATE", parse, "False-positive rate: 0.01 (default) or 1%");
}

void AddItemsFlag(Command& command, std::optional<uint64_t>* items, const std::string& help) {
  const auto parse = [items](std::string_view text) {
    std::string digits(text);
    // Only commas that part thousands, since "1,5" may mean one and a half.
    for (size_t end = digits.size(); end > 4 && digits[end - 4] == ','; end -= 4) {
      digits.erase(end - 4, 1);
    }
    if (ParseArgument(digits, items).ok()) return absl::OkStatus();
    double number = 0;
    if (text.find_first_of("eE") != std::string_view::npos && ParseArgument(text, &number).ok() &&
        number >= 0 && number < 0x1p64 && number == std::floor(number)) {
      *items = static_cast<uint64_t>(number);
      return absl::OkStatus();
    }
    return BadInput(Quoted(text), " is not a count, such as 1000000 or 1e6");
  };
  command.Custom("--items N", parse, help);
}

void AddLineFlags(Command& command, RowReadOptions* read) {
  command.Flag("--hex", &read->hex, "Lines are in hex");
  const auto choose = [read](size_t place) {
    read->format = place == 0 ? Format::kLines : Format::kBytes;
  };
  command.Custom("--format FORMAT", WordParser{{"lines", "bytes"}, choose},
                 "lines (default), or bytes to keep every byte");
  AddEncodingFlag(command, read);
}

absl::Status ForEachItem(RowFile& items, const std::string& activity,
                         absl::FunctionRef<absl::Status(const Row&)> use) {
  WINNOW_RETURN_IF_ERROR(items.Start());
  const LineReader& lines = items.lines();
  Progress progress(activity, lines.input().size_bytes(), "lines");
  for (Row row; Stdout().good();) {
    WINNOW_ASSIGN_OR_RETURN(const bool more, items.Next(&row));
    if (!more) break;
    if (const absl::Status status = use(row); !status.ok()) return lines.Error(MessageOf(status));
    if (!activity.empty() && lines.line_number() % 4096 == 0)
      progress.Update(lines.bytes_read(), lines.line_number());
  }
  return absl::OkStatus();
}

}  // namespace winnow::tools
