// What the filter commands share: items from standard input, and filter files and their summaries.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "tools/common/command_line.h"
#include "tools/common/line_reader.h"
#include "winnow/filter.h"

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

// The right to replace a filter file. Commands that change the same file take turns, since each
// would otherwise save a filter that lacks the other's items.
class FilterOutput {
 public:
  // Refuses a file that holds something other than a filter, as a mistyped name would.
  static absl::StatusOr<FilterOutput> Claim(const std::string& path);
  FilterOutput(FilterOutput&& other) noexcept;
  ~FilterOutput();

  // Saves the filter, and prints its summary on one line.
  absl::Status Save(const AnyFilter& filter, bool json) const;

 private:
  FilterOutput(std::string path, int descriptor);

  std::string path_;
  int descriptor_;  // Locked; or -1 if there is no such file yet.
};

// Prints all that is known of a filter. Like Save, it warns if the filter is past its capacity.
void PrintFilterInfo(const std::string& path, const AnyFilter& filter, bool json);

}  // namespace winnow::tools
