#include "db/check_options.h"

#include <cstdint>
#include <string_view>

#include "db/tree/memory_budget.h"
#include "util/status.h"

namespace winnow {
namespace {

template <typename Number>
absl::Status CheckOptionRange(std::string_view name, Number value, Number least, Number most) {
  if (value >= least && value <= most) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Cat("option ", name, " is ", value, ", but must be from ", least, " to ", most));
}

}  // namespace

absl::Status CheckOptions(const Options& options) {
  const FilterOptions& filter = options.filter;
  absl::Status status = CheckOptionRange("write_buffer_size", options.write_buffer_size,
                                         size_t{16} << 10, size_t{4} << 30);
  status.Update(
      CheckOptionRange("block_cache_size", options.block_cache_size, size_t{0}, size_t{1} << 43));
  status.Update(CheckOptionRange("compression", static_cast<int>(options.compression), 0,
                                 static_cast<int>(Compression::kZstd)));
  status.Update(CheckOptionRange("filter.kind", static_cast<int>(filter.kind), 0,
                                 static_cast<int>(FilterKind::kNone)));
  status.Update(CheckOptionRange("filter.bits_per_key", filter.bits_per_key, 0.0, 64.0));
  status.Update(
      CheckOptionRange("filter.range_bits_per_key", filter.range_bits_per_key, 0.0, 64.0));
  status.Update(CheckOptionRange("filter.prefix.kind", static_cast<int>(filter.prefix.kind), 0,
                                 static_cast<int>(PrefixRule::Kind::kDelimited)));
  if (filter.prefix.kind != PrefixRule::Kind::kNone) {
    status.Update(
        CheckOptionRange<size_t>("filter.prefix.count", filter.prefix.count, 1, kMaxKeyBytes));
  }
  status.Update(CheckOptionRange("max_open_files", options.max_open_files, 0, INT32_MAX));
  status.Update(CheckOptionRange("background_threads", options.background_threads, 1, 64));
  if (status.ok() && options.memory_budget != 0 && options.memory_budget < kLeastMemoryBudget) {
    return absl::InvalidArgumentError(Cat("option memory_budget is ", options.memory_budget,
                                          ", but must be 0 or at least ", kLeastMemoryBudget));
  }
  if (status.ok() && options.lock_timeout < absl::ZeroDuration()) {
    return absl::InvalidArgumentError(Cat("option lock_timeout is ",
                                          absl::FormatDuration(options.lock_timeout),
                                          ", but must not be negative"));
  }
  if (status.ok() && options.rewind_time && options.read_only) {
    return absl::InvalidArgumentError(
        "option rewind_time changes the store, so it cannot go with read_only");
  }
  if (status.ok() && options.shared && options.read_only) {
    return absl::InvalidArgumentError(
        "option shared is for writers, so it cannot go with read_only, which works beside them");
  }
  if (status.ok() && options.shared && !options.map_files) {
    return absl::InvalidArgumentError("option shared needs a mapped file, so map_files must be on");
  }
  return status;
}

}  // namespace winnow
