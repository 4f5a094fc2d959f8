#include "table/sorted_run.h"

#include <algorithm>

namespace winnow {
namespace {

bool BreaksRun(const TableRef& table, const TableRef& next) {
  return next->range().begin < table->range().end;
}

}  // namespace

bool IsSortedRun(std::span<const TableRef> tables) {
  return std::adjacent_find(tables.begin(), tables.end(), BreaksRun) == tables.end();
}

std::vector<SortedRun> SplitIntoRuns(std::span<const TableRef> tables) {
  std::vector<SortedRun> runs;
  while (!tables.empty()) {
    const auto last = std::adjacent_find(tables.begin(), tables.end(), BreaksRun);
    runs.emplace_back(tables.begin(), last == tables.end() ? last : last + 1);
    tables = tables.subspan(runs.back().size());
  }
  return runs;
}

SortedRun Overlapping(SortedRun run, const KeyRange& range) {
  if (range.empty()) return {};
  const auto first = std::partition_point(run.begin(), run.end(), [&](const TableRef& table) {
    return table->range().end <= range.begin;
  });
  return {first, std::partition_point(first, run.end(), [&](const TableRef& table) {
            return table->range().begin < range.end;
          })};
}

uint64_t TotalBytes(std::span<const TableRef> tables) {
  uint64_t bytes = 0;
  for (const TableRef& table : tables) bytes += table->file_bytes();
  return bytes;
}

uint64_t TotalKeys(std::span<const TableRef> tables) {
  uint64_t keys = 0;
  for (const TableRef& table : tables) keys += table->properties().keys;
  return keys;
}

KeyRange TotalRange(std::span<const TableRef> tables) {
  KeyRange range;
  for (const TableRef& table : tables) range.Cover(table->range());
  return range;
}

}  // namespace winnow
