// What the filter commands are given: flags, and items on standard input.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/common/command_line.h"
#include "tools/winnow/input/row_file.h"

namespace winnow::tools {

// Each command declares those that it takes.
struct FilterFlags {
  std::string path;
  std::vector<std::string> inputs;
  std::string kind = "bloom";
  std::optional<uint64_t> items;
  double rate = 0.01;
  uint64_t seed = 0;
  bool absent = false;
  RowReadOptions read = {.format = Format::kLines, .max_row_bytes = kMaxItemBytes, .echo = true};
  bool json = false;
};

// --fp, as 0.01 or 1%.
void AddRateFlag(Command& command, double* rate);
// --items, as 1000000, 1,000,000 or 1e6.
void AddItemsFlag(Command& command, std::optional<uint64_t>* items, const std::string& help);

// --hex, --format and --encoding.
void AddLineFlags(Command& command, RowReadOptions* read);

// Gives `use` every row of standard input, with a progress bar unless `activity` is empty. A file
// can be gone through again. An error gains the line's number.
absl::Status ForEachItem(RowFile& items, const std::string& activity,
                         absl::FunctionRef<absl::Status(const Row&)> use);

}  // namespace winnow::tools
