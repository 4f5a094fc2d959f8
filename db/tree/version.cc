#include "db/tree/version.h"

#include <algorithm>
#include <string>
#include <utility>

namespace winnow {

std::vector<SortedRun> Version::Runs() const {
  std::vector<SortedRun> runs;
  for (const TableRef& table : levels[0]) runs.emplace_back(&table, 1);
  for (size_t level = 1; level < kLevelCount; ++level) {
    if (!levels[level].empty()) runs.emplace_back(levels[level]);
  }
  for (const TableRef& table : levels[kQuarantine]) runs.emplace_back(&table, 1);
  return runs;
}

std::vector<TableRef> Version::Tables() const {
  std::vector<TableRef> tables;
  for (const std::vector<TableRef>& level : levels) {
    tables.insert(tables.end(), level.begin(), level.end());
  }
  return tables;
}

std::vector<ListedTable> Version::ListTables() const {
  std::vector<ListedTable> listed;
  for (const std::vector<TableRef>& level : levels) {
    for (const TableRef& table : level) listed.push_back(ListingOf(table));
  }
  return listed;
}

uint64_t Version::KeyCount() const {
  uint64_t keys = 0;
  for (const std::vector<TableRef>& level : levels) {
    for (const TableRef& table : level) keys += table->properties().keys;
  }
  return keys;
}

ListedTable ListingOf(const TableRef& table) {
  return {table.level, table->id().number, table->id().identity, table->file_bytes(),
          table->range()};
}

double ShareInRange(const Table& table, const KeyRange& range) {
  if (!range.Overlaps(table.range())) return 0;
  const PrefixCodedKeys& limits = table.index().limits;
  if (limits.size() == 0) return 1;
  // An edge inside the table counts as the middle of its block.
  const auto blocks = static_cast<double>(limits.size());
  const auto position = [&](const std::string& key) {
    if (key <= table.range().begin) return 0.0;
    if (key >= table.range().end) return blocks;
    return std::min(static_cast<double>(limits.LowerBound(key)) + 0.5, blocks);
  };
  return (position(range.end) - position(range.begin)) / blocks;
}

}  // namespace winnow
