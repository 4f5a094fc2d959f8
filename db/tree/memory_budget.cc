#include "db/tree/memory_budget.h"

#include <algorithm>
#include <utility>

#include "util/status.h"

namespace winnow {
namespace {

constexpr size_t kBudgetPerWriteBuffer = 16;
// Two memtables, and one more for sorting them, a flush's filter and the notes of dead ranges.
constexpr size_t kWriteBuffersInUse = 3;
constexpr size_t kWriteBufferPerDeadRanges = 16;
constexpr size_t kBudgetPerCompactions = 12;
constexpr size_t kBuildingBytesPerKey = 40;
constexpr size_t kBudgetPerRowCache = 16;
constexpr size_t kBudgetPerReadAhead = 32;

size_t WriteBufferBytes(const Options& options) {
  if (options.memory_budget == 0) return options.write_buffer_size;
  // A large memtable takes whole huge pages.
  size_t share = options.memory_budget / kBudgetPerWriteBuffer;
  if (share > kHugePageBytes) share -= share % kHugePageBytes;
  return std::min(options.write_buffer_size, share);
}

}  // namespace

MemoryShares MemoryShares::Of(const Options& options) {
  const size_t buffer = WriteBufferBytes(options);
  MemoryShares shares = {.write_buffer_bytes = buffer,
                         .dead_range_bytes = buffer / kWriteBufferPerDeadRanges,
                         .row_cache_bytes = options.block_cache_size,
                         .most_table_keys = std::max<uint64_t>(4 << 20, buffer / 64),
                         .room_bytes = UINT64_MAX};
  const size_t budget = options.memory_budget;
  if (budget == 0) return shares;

  const size_t compaction_bytes = budget / kBudgetPerCompactions;
  const auto threads = static_cast<size_t>(options.background_threads);
  // A range filter's block is copied as it grows, and again as it is written.
  const size_t bytes_per_key =
      kBuildingBytesPerKey + static_cast<size_t>(3 * options.filter.range_bits_per_key / 8);
  shares.most_table_keys =
      std::min(shares.most_table_keys, compaction_bytes / threads / bytes_per_key);
  shares.row_cache_bytes = std::min(shares.row_cache_bytes, budget / kBudgetPerRowCache);
  shares.read_ahead_bytes = static_cast<int64_t>(budget / kBudgetPerReadAhead);
  shares.room_bytes = budget - shares.row_cache_bytes - budget / kBudgetPerReadAhead;
  if (!options.read_only) shares.room_bytes -= kWriteBuffersInUse * buffer + compaction_bytes;
  return shares;
}

Options SizedForBudget(Options options) {
  options.write_buffer_size = WriteBufferBytes(options);
  return options;
}

MemoryBudget::MemoryBudget(std::string directory, const Options& options)
    : directory_(std::move(directory)),
      budget_bytes_(options.memory_budget),
      room_bytes_(MemoryShares::Of(options).room_bytes),
      filter_(options.filter) {
  if (budget_bytes_ > 0) small_pages_.emplace();
}

FilterOptions MemoryBudget::FilterOptionsBeside(uint64_t index_bytes) const {
  FilterOptions filter = filter_;
  if (budget_bytes_ == 0) return filter;
  // A limit of 0 would be none.
  const uint64_t left =
      std::max<uint64_t>(room_bytes_ - std::min(index_bytes + lent_bytes_, room_bytes_), 1);
  filter.memory_limit = filter.memory_limit == 0 ? left : std::min(filter.memory_limit, left);
  return filter;
}

absl::Status MemoryBudget::TooSmallError() const {
  return absl::ResourceExhaustedError(
      Cat(directory_, ": the store's indexes take ", index_bytes_.load(),
          " bytes, but option memory_budget is ", budget_bytes_, ", which leaves them only ",
          room_bytes_, "; open the store with a larger budget"));
}

}  // namespace winnow
