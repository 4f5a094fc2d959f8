// Divides Options::memory_budget. Write buffers, the building of tables, the row
// cache and the reading ahead of iterators get fixed shares. Indexes take what they need of the
// rest, then point filters, then range filters, and the block cache has what is left.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "table/block_cache.h"
#include "util/page_buffer.h"
#include "winnow/options.h"

namespace winnow {

inline constexpr size_t kLeastMemoryBudget = size_t{1} << 20;

// The fixed shares. This is the one place that decides them, with or without a budget.
struct MemoryShares {
  static MemoryShares Of(const Options& options);

  size_t write_buffer_bytes = 0;
  size_t dead_range_bytes = 0;
  size_t row_cache_bytes = 0;
  int64_t read_ahead_bytes = INT64_MAX;  // Of all iterators together.
  uint64_t most_table_keys = 0;  // In a compaction, since building a filter takes memory for each.
  uint64_t room_bytes = 0;       // For indexes, filters and the block cache.
};

// `options`, with a write buffer and a block cache that are no larger than their budget allows.
Options SizedForBudget(Options options);

// The part that changes as the store grows. Thread-safe.
class MemoryBudget {
 public:
  // `options` are sized for their budget. `cache` may be null, and must outlive this.
  MemoryBudget(std::string directory, const Options& options, BlockCache* cache);

  const FilterOptions& filter_options() const { return filter_; }
  // The store's filter options, with a limit that leaves room for indexes of this size.
  FilterOptions FilterOptionsBeside(uint64_t index_bytes) const;
  // Notes what the tables now take, and gives the block cache the rest.
  void SetTableBytes(uint64_t index_bytes, uint64_t filter_bytes);

  // ResourceExhausted if the indexes alone take more than their room.
  absl::Status CheckIndexesFit() const {
    return index_bytes_.load(std::memory_order_relaxed) <= room_bytes_ ? absl::OkStatus()
                                                                       : TooSmallError();
  }

 private:
  absl::Status TooSmallError() const;

  const std::string directory_;
  const size_t budget_bytes_;
  const uint64_t room_bytes_;  // For indexes, filters and the cache.
  const FilterOptions filter_;
  const size_t most_cache_bytes_;
  BlockCache* const cache_;
  std::atomic<uint64_t> index_bytes_ = 0;
  std::optional<SmallPageScope> small_pages_;
};

}  // namespace winnow
