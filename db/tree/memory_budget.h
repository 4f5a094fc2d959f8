// Divides Options::memory_budget. Write buffers, the building of tables, the row
// cache and the reading ahead of iterators get fixed shares. Indexes take what they need of the
// rest, then point filters, then range filters, and then the hints that find a key's cell.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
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
  uint64_t room_bytes = 0;       // For indexes, filters and hints.
};

// `options`, with a write buffer that is no larger than their budget allows.
Options SizedForBudget(Options options);

// The part that changes as the store grows. Thread-safe.
class MemoryBudget {
 public:
  // `options` are sized for their budget.
  MemoryBudget(std::string directory, const Options& options);

  const FilterOptions& filter_options() const { return filter_; }
  // The store's filter options, with a limit that leaves room for indexes of this size.
  FilterOptions FilterOptionsBeside(uint64_t index_bytes) const;
  // Takes the memory for a load out of the filters' room. Returns whether there is a budget.
  bool Lend(uint64_t bytes) {
    lent_bytes_ += bytes;
    return budget_bytes_ > 0;
  }
  void TakeBack(uint64_t bytes) { lent_bytes_ -= bytes; }
  // Notes what the tables' indexes now take.
  void SetIndexBytes(uint64_t bytes) { index_bytes_.store(bytes, std::memory_order_relaxed); }

  // ResourceExhausted if the indexes alone take more than their room.
  absl::Status CheckIndexesFit() const {
    return index_bytes_.load(std::memory_order_relaxed) <= room_bytes_ ? absl::OkStatus()
                                                                       : TooSmallError();
  }

 private:
  absl::Status TooSmallError() const;

  const std::string directory_;
  const size_t budget_bytes_;
  const uint64_t room_bytes_;
  const FilterOptions filter_;
  std::atomic<uint64_t> index_bytes_ = 0;
  std::atomic<uint64_t> lent_bytes_ = 0;
  std::optional<SmallPageScope> small_pages_;
};

}  // namespace winnow
