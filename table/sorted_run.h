#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "filter/table_filter.h"
#include "table/table.h"

namespace winnow {

// An open table in its place in a tree, with its filter as that tree has it loaded. Copies share
// only what is immutable.
struct TableRef {
  const Table* operator->() const { return table.get(); }

  int filter_columns() const { return filter == nullptr ? 0 : filter->columns(); }
  // With no filter loaded, every probe is a "maybe".
  bool MayContain(uint64_t hash) const { return filter == nullptr || filter->MayContain(hash); }
  double FalsePositiveRate() const {
    return filter_info == nullptr ? 1 : filter_info->FalsePositiveRate(filter_columns());
  }

  std::shared_ptr<const Table> table = nullptr;
  size_t level = 0;
  // Null if the table has no filter that can be used.
  std::shared_ptr<const TableFilterInfo> filter_info = nullptr;
  std::shared_ptr<const TableFilter> filter = nullptr;
  bool filter_damaged = false;
  // Roughly how many bytes of tables its range tombstones delete. None until a tree has judged it.
  std::optional<uint64_t> range_deleted_bytes = {};
};

// Tables in key order that do not overlap.
using SortedRun = std::span<const TableRef>;

bool IsSortedRun(std::span<const TableRef> tables);
// Cuts `tables` into the fewest sorted runs that keep their order.
std::vector<SortedRun> SplitIntoRuns(std::span<const TableRef> tables);
// The part of `run` that overlaps `range`.
SortedRun Overlapping(SortedRun run, const KeyRange& range);

uint64_t TotalBytes(std::span<const TableRef> tables);
uint64_t TotalKeys(std::span<const TableRef> tables);
KeyRange TotalRange(std::span<const TableRef> tables);

}  // namespace winnow
