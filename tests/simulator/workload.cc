#include "tests/simulator/workload.h"

#include <algorithm>
#include <utility>

#include "db/format/key_space.h"
#include "util/status.h"

namespace winnow::test {

Workload::Workload(uint64_t seed)
    : random_(seed),
      in_order_(random_.OneIn(4)),
      value_bytes_(random_.Pick<uint64_t>({8, 60, 300, 1500})),
      delete_percent_(random_.Pick<uint64_t>({0, 10, 25, 45})),
      range_delete_percent_(random_.Pick<uint64_t>({0, 1, 4, 15})),
      ttl_percent_(random_.Pick<uint64_t>({0, 5, 30, 80})) {
  std::vector<std::string> stems = {"", "a/", "a/b/", std::string(9, '\xff'), std::string(9, '\0')};
  stems.emplace_back(ReservedPrefix(ReservedPrefix::kUsual).bytes());
  stems.push_back(Cat("a/", std::string(random_.Pick<size_t>({5, 6, 14, 200}), 'p')));
  if (random_.OneIn(3)) stems = {stems[random_.Below(stems.size())]};
  if (random_.OneIn(2)) keys_.emplace_back();
  has_longest_key_ = random_.OneIn(100);
  if (has_longest_key_) keys_.emplace_back(kMaxKeyBytes, 'b');
  const auto count = random_.Pick<size_t>({4, 20, 60, 60, 200, 600});
  while (keys_.size() < count) keys_.push_back(NewKey(stems));
  if (random_.OneIn(6)) {
    for (int number = 0; number < 4000; ++number) keys_.push_back(Cat("a/", number));
  }
  std::sort(keys_.begin(), keys_.end());
}

std::string Workload::NewKey(const std::vector<std::string>& stems) {
  std::string key = stems[random_.Below(stems.size())];
  for (auto length = random_.Pick({0, 1, 2, 3, 4, 5, 12}); length > 0; --length) {
    key += random_.Pick({'\0', '\x01', '/', 'a', 'b', '\x7f', '\x80', '\xff'});
  }
  return key;
}

std::string Workload::Key() {
  cursor_ = in_order_ && !random_.OneIn(20) ? cursor_ + 1 : random_.Below(keys_.size());
  return keys_[cursor_ % keys_.size()];
}

std::string Workload::Probe() {
  std::string key = keys_[random_.Below(keys_.size())];
  if (random_.OneIn(8)) key.resize(random_.Between(0, key.size()));
  if (random_.OneIn(8) && key.size() < kMaxKeyBytes) key += random_.Pick({'\0', 'a', '\xff'});
  return key;
}

std::string Workload::CounterKey() {
  return random_.OneIn(5) ? Key() : Cat("a/count", random_.Below(3));
}

std::vector<std::string> Workload::ManyKeys() {
  const size_t count = std::min<size_t>(keys_.size(), random_.Between(1200, 2400));
  const auto first =
      keys_.begin() + static_cast<ptrdiff_t>(random_.Between(0, keys_.size() - count));
  return {first, first + static_cast<ptrdiff_t>(count)};
}

int64_t Workload::Delta() {
  return random_.OneIn(20) ? random_.Pick({INT64_MIN, INT64_MAX})
                           : random_.Pick({-3, 0, 1, 1, 1000});
}

std::string Workload::Value() {
  if (random_.OneIn(20)) return "";
  if (random_.OneIn(8)) return Cat(++values_);
  std::string value = Cat("v", ++values_);
  const uint64_t padding = random_.Below(random_.OneIn(300) ? 40'000 : value_bytes_);
  if (random_.OneIn(2)) return value.append(padding, random_.Pick({'\0', 'x'}));
  for (uint64_t bytes = 0; bytes < padding; bytes += sizeof(uint64_t)) {
    const uint64_t noise = random_.Next();
    value.append(reinterpret_cast<const char*>(&noise), sizeof(noise));
  }
  return value;
}

std::optional<absl::Duration> Workload::Ttl() {
  if (random_.Below(100) >= ttl_percent_) return std::nullopt;
  return Pause();
}

// Few distinct values, so that the clock often lands exactly on an expiry.
absl::Duration Workload::Pause() {
  return absl::Microseconds(random_.Pick({1, 2, 500'000, 1'000'000, 1'000'000, 4'000'000}));
}

Change Workload::AnyChange() {
  const uint64_t percent = random_.Below(100);
  if (percent < delete_percent_) return {.kind = Change::Kind::kDelete, .key = Key()};
  if (percent >= delete_percent_ + range_delete_percent_) {
    return {.key = Key(), .stored = {.value = Value()}};
  }
  Change range = {.kind = Change::Kind::kDeleteRange, .key = Probe(), .end = Probe()};
  if (!random_.OneIn(4)) {
    const auto first = std::lower_bound(keys_.begin(), keys_.end(), range.key) - keys_.begin();
    range.end = keys_[std::min(static_cast<size_t>(first) + random_.Below(6), keys_.size() - 1)];
  }
  if (range.end < range.key) std::swap(range.key, range.end);
  return range;
}

Options Workload::StoreOptions() {
  Options options;
  options.write_buffer_size = random_.Pick<size_t>({16 << 10, 16 << 10, 16 << 10, 64 << 10});
  options.block_cache_size = random_.Pick<size_t>({0, 2 << 10, 64 << 10, 1 << 20});
  options.compression =
      random_.Pick({Compression::kNone, Compression::kSnappy, Compression::kSnappy,
                    Compression::kLz4, Compression::kLz4, Compression::kZstd});
  options.filter.kind =
      random_.Pick({FilterKind::kAuto, FilterKind::kBloom, FilterKind::kRibbon, FilterKind::kNone});
  options.filter.bits_per_key = random_.Pick({0.0, 1.0, 3.5, 10.0, 10.0, 24.0, 64.0});
  options.filter.memory_limit = random_.Pick<size_t>({0, 0, 0, 1, 300, 4000});
  if (has_many_keys() && !random_.OneIn(4)) options.filter = {.bits_per_key = 10};
  options.filter.prefix = random_.Pick(
      {PrefixRule{}, PrefixRule::FixedLength(1), PrefixRule::FixedLength(3),
       PrefixRule::Delimited('/'), PrefixRule::Delimited('/', 2), PrefixRule::Delimited('\0')});
  options.filter.range_bits_per_key = random_.Pick({0.0, 0.0, 1.0, 12.0, 12.0, 64.0});
  // A few tables that end in the longest key have indexes too large for the least budget.
  options.memory_budget = random_.Pick<size_t>({0, 0, has_longest_key_ ? 0u : 1u << 20});
  options.max_open_files = random_.Pick({0, 0, 1, 3});
  options.background_threads = random_.Pick({1, 2, 4});
  options.large_value_bytes = random_.Pick<size_t>({0, 4096, 4096, 1, value_bytes_ / 2});
  options.map_files = !random_.OneIn(3);
  return options;
}

Tuning Workload::StoreTuning() {
  Tuning tuning;
  tuning.block_bytes = random_.Pick<size_t>({1, 64, 300, 2048});
  tuning.table_bytes = std::max(value_bytes_, keys_.size()) * random_.Pick<uint64_t>({2, 8, 40});
  if (has_many_keys()) tuning.table_bytes = keys_.size() * random_.Pick<uint64_t>({8, 40, 40});
  tuning.tables_per_run = random_.Pick<uint64_t>({4, 128, 128});
  tuning.slice_bytes = random_.Pick<uint64_t>({0, 50, 500, 5000});
  tuning.busy_log_bytes = random_.Pick<uint64_t>({0, 0, 300, 1 << 20});
  tuning.ring_bytes = random_.Pick<uint64_t>({0, 1 << 10, 4 << 10, 16 << 10});
  tuning.least_piece_bytes = random_.Pick<uint64_t>({1, 4 << 20});
  tuning.burst_changes = random_.Pick<uint64_t>({20, 2000, 500'000});
  tuning.least_load_gap = random_.Pick<uint64_t>({1, 1 << 22});
  tuning.flushed_runs_to_merge = random_.Between(1, 4);
  tuning.slowdown_runs = tuning.flushed_runs_to_merge + random_.Between(1, 3);
  tuning.stop_runs = tuning.slowdown_runs + random_.Between(1, 3);
  tuning.most_flushed_runs_merged = random_.Pick<size_t>({1, 2, 24});
  tuning.automatic_compaction = !random_.OneIn(10);
  tuning.least_keys_for_symbols = random_.Pick<uint64_t>({8, 100, 8192});
  tuning.least_disk_time = absl::InfiniteDuration() * (random_.OneIn(3) ? -1 : 1);
  tuning.versions_before_seek = random_.Pick<size_t>({1, 2, 16});
  tuning.skips_before_note = random_.Pick<size_t>({1, 1, 3, 16});
  tuning.dead_range_bytes = random_.Pick<size_t>({0, 1 << 20, 1 << 20});
  tuning.value_file_bytes = value_bytes_ * random_.Pick<uint64_t>({4, 50, 5000});
  tuning.false_reads_per_revision = random_.Pick<int64_t>({1, 10, 256});
  tuning.samples_per_revised_table = random_.Pick<uint64_t>({0, 0, 16});
  tuning.least_surplus_seeks = random_.Pick<uint64_t>({20, 50'000, 50'000});
  return tuning;
}

IteratorOptions Workload::Limits() {
  IteratorOptions limits = {.keys_only = random_.OneIn(6)};
  if (random_.OneIn(3)) limits.lower_bound = Probe();
  if (random_.OneIn(3)) limits.upper_bound = Probe();
  if (limits.lower_bound && limits.upper_bound && *limits.upper_bound < *limits.lower_bound) {
    std::swap(limits.lower_bound, limits.upper_bound);
  }
  // A narrow range is one that a range filter may rule out.
  if (limits.lower_bound && random_.OneIn(3)) {
    limits.upper_bound = Cat(*limits.lower_bound, random_.Pick<std::string>({{'\0'}, "a", "\xff"}));
  }
  if (random_.OneIn(3)) {
    limits.prefix = Probe();
    if (!random_.OneIn(4)) limits.prefix->resize(std::min(limits.prefix->size(), random_.Below(6)));
  }
  return limits;
}

}  // namespace winnow::test
