// What the filter commands are given: a rate, a count, and items on standard input.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "tools/common/command_line.h"
#include "tools/common/line_reader.h"

namespace winnow::tools {

// --fp, as 0.01 or 1%.
void AddRateFlag(Command& command, double* rate);
// --items, as 1000000, 1,000,000 or 1e6.
Argument AddItemsFlag(Command& command, std::optional<uint64_t>* items, const std::string& help);

// Each line is an item, without its line break.
absl::StatusOr<LineReader> OpenItems();
// Gives `use` every item that is left, with a progress bar. An error gains the line's number.
absl::Status ForEachItem(LineReader& lines, bool hex, const std::string& activity,
                         const std::function<absl::Status(std::string_view)>& use);

}  // namespace winnow::tools
