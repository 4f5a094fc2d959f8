#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "filter/range/range_filter.h"
#include "filter/table_filter.h"
#include "table/table.h"
#include "util/prefetch.h"

namespace winnow {

// A sample of the lookups that probed a table for a key that it lacks. Old ones fade.
struct alignas(kCacheLineBytes) MissCount {
  std::atomic<uint64_t> samples = 0;
};

enum class Standing : uint8_t {
  kFlushed,      // It is a sorted run by itself, as a flush wrote it.
  kMerged,       // It is in a run that compaction has made.
  kQuarantined,  // It was taken out of its run, because it cannot be read whole.
};

// An open table in its place in a tree, with its filters as that tree has them loaded. Copies share
// only what is immutable, and the count of misses.
struct TableRef {
  const Table* operator->() const { return table.get(); }

  bool is_quarantined() const { return standing == Standing::kQuarantined; }
  int filter_columns() const { return filter == nullptr ? 0 : filter->columns(); }
  size_t filter_bytes() const {
    return filter == nullptr ? 0 : filter_info->MemoryBytes(filter->columns());
  }
  bool has_hints() const { return filter != nullptr && filter->has_hints(); }
  // Hints are loaded with the filter, but count as part of the index.
  size_t hint_bytes() const { return has_hints() ? filter_info->HintBytes() : 0; }
  size_t range_filter_bytes() const {
    return range_filter == nullptr ? 0 : range_filter_info.memory_bytes;
  }
  // With no filter loaded, every probe is a "maybe".
  bool MayContain(uint64_t hash) const { return filter == nullptr || filter->MayContain(hash); }
  double FalsePositiveRate() const {
    return filter_info == nullptr ? 1 : filter_info->FalsePositiveRate(filter_columns());
  }

  std::shared_ptr<const Table> table = nullptr;
  Standing standing = Standing::kFlushed;
  // Null if the table has no filter that can be used.
  std::shared_ptr<const TableFilterInfo> filter_info = nullptr;
  std::shared_ptr<const TableFilter> filter = nullptr;
  // It has no bytes if the table has no range filter that can be used.
  RangeFilterInfo range_filter_info = {};
  std::shared_ptr<const RangeFilter> range_filter = nullptr;
  bool filter_damaged = false;                  // Either of the two.
  std::shared_ptr<MissCount> misses = nullptr;  // Every table of a tree has one.
  // How many times as often as its range would suggest it is missed. None until a tree has judged
  // it.
  std::optional<double> popularity = {};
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
