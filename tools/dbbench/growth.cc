#include "tools/dbbench/growth.h"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <memory>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "tools/common/progress.h"
#include "tools/common/text.h"
#include "tools/dbbench/random.h"
#include "util/file_system.h"
#include "util/status.h"

namespace winnow::tools::bench {
namespace {

constexpr uint64_t kFirstGrowthSize = 10'000'000;
constexpr uint64_t kGrowthBatchKeys = 1000;
constexpr uint64_t kGrowthLookups = 200'000;
constexpr size_t kAbsentPasses = 5;

// One batch of keys. Stored ids are even and absent ones odd, and Mix scatters them all alike.
class UrlBatch {
 public:
  UrlBatch() {
    static_assert(kStart.size() + kDigits + kEnd.size() == kGrowthKeyBytes);
    for (uint64_t i = 0; i < kGrowthBatchKeys; ++i) {
      bytes_.append(kStart).append(kDigits, '0').append(kEnd);
    }
  }

  // The keys last until the next call.
  std::span<const std::string_view> Make(uint64_t count, absl::FunctionRef<uint64_t()> next_id) {
    for (uint64_t i = 0; i < count; ++i) {
      char* key = &bytes_[i * kGrowthKeyBytes];
      uint64_t hash = Mix(next_id());
      for (size_t digit = 0; digit < kDigits; ++digit, hash >>= 4) {
        key[kStart.size() + digit] = "0123456789abcdef"[hash & 15];
      }
      keys_[i] = {key, kGrowthKeyBytes};
    }
    return {keys_.data(), count};
  }

 private:
  static constexpr std::string_view kStart = "https://www.example.com/articles/";
  static constexpr size_t kDigits = 16;
  static constexpr std::string_view kEnd = "/summary";

  std::string bytes_;
  std::array<std::string_view, kGrowthBatchKeys> keys_;
};

double CpuSeconds(clockid_t clock) {
  timespec time = {};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

uint64_t LookupsInPass(const Step& step) {
  return step.reads.value_or(std::min(kGrowthLookups, step.grows_to));
}

absl::Status PutUrls(const Step& step, Engine& engine, Figures& figures) {
  const uint64_t added = step.grows_to - step.grows_from;
  GrowthFigures& growth = figures.growth.emplace();
  Progress progress(step.label, added, "keys");
  UrlBatch batch;
  std::vector<Change> changes;
  std::unique_ptr<Session> session = engine.NewSession({.sync = step.sync});
  const std::optional<uint64_t> written_before = BytesWritten();
  const Stopwatch::time_point start = Stopwatch::now();
  double excluded_cpu_seconds = CpuSeconds(CLOCK_PROCESS_CPUTIME_ID);
  uint64_t next = step.grows_from;
  const auto make_batch = [&]() -> std::span<const Change> {
    excluded_cpu_seconds -= CpuSeconds(CLOCK_THREAD_CPUTIME_ID);
    const uint64_t count = std::min(kGrowthBatchKeys, step.grows_to - next);
    changes.clear();
    for (const std::string_view key : batch.Make(count, [&] { return 2 * next++; })) {
      changes.push_back({key, ""});
    }
    progress.Update(next - step.grows_from, next - step.grows_from);
    excluded_cpu_seconds += CpuSeconds(CLOCK_THREAD_CPUTIME_ID);
    return changes;
  };
  if (step.benchmark->growth == Benchmark::Growth::kByLoad)
    WINNOW_RETURN_IF_ERROR(session->Load(make_batch));
  while (!make_batch().empty()) {
    const Stopwatch::time_point batch_start = Stopwatch::now();
    WINNOW_RETURN_IF_ERROR(session->Write(changes));
    growth.slowest_batch_seconds =
        std::max(growth.slowest_batch_seconds, SecondsBetween(batch_start, Stopwatch::now()));
  }
  session.reset();
  WINNOW_RETURN_IF_ERROR(engine.Settle());
  growth.cpu_nanos_per_key =
      Ratio(1e9 * (CpuSeconds(CLOCK_PROCESS_CPUTIME_ID) - excluded_cpu_seconds), added);
  figures.seconds = SecondsBetween(start, Stopwatch::now());
  figures.tally = {.operations = added, .bytes_written = added * kGrowthKeyBytes};
  if (written_before) {
    figures.write_amplification =
        Ratio(BytesWritten().value_or(0) - *written_before, figures.tally.bytes_written);
  }
  return absl::OkStatus();
}

// Returns the nanoseconds for each lookup, without the making of its key.
absl::StatusOr<double> LookUpUrls(Session& session, uint64_t lookups, bool stored,
                                  absl::FunctionRef<uint64_t()> next_index) {
  UrlBatch batch;
  double seconds = 0;
  for (uint64_t done = 0; done < lookups; done += kGrowthBatchKeys) {
    const std::span<const std::string_view> keys =
        batch.Make(std::min(kGrowthBatchKeys, lookups - done),
                   [&] { return 2 * next_index() + (stored ? 0 : 1); });
    const Stopwatch::time_point start = Stopwatch::now();
    for (const std::string_view key : keys) {
      Found found;
      WINNOW_RETURN_IF_ERROR(session.Get(key, found));
      if (found == (stored ? Found("") : std::nullopt)) continue;
      return WrongLookup(key, stored, found.has_value());
    }
    seconds += SecondsBetween(start, Stopwatch::now());
  }
  return Ratio(1e9 * seconds, lookups);
}

absl::Status TimeAbsentUrls(const Step& step, const EngineType& type, Engine& engine,
                            GrowthFigures& growth) {
  const uint64_t lookups = LookupsInPass(step);
  uint64_t next = Mix(step.grows_to);  // No key is asked for twice.
  const auto pass = [&](bool count) {
    return LookUpUrls(*engine.NewSession({.count = count}), lookups, false, [&] { return next++; });
  };
  const std::optional<ReadCounts> before = engine.Counts();
  std::array<double, kAbsentPasses> nanos = {};
  for (double& each : nanos) {
    WINNOW_ASSIGN_OR_RETURN(each, pass(false));
  }
  std::sort(nanos.begin(), nanos.end());
  growth.absent_nanos = nanos[kAbsentPasses / 2];
  if (!before) return absl::OkStatus();
  if (type.counts_slow_reads) WINNOW_RETURN_IF_ERROR(pass(true).status());
  const uint64_t false_reads = engine.Counts().value_or(*before).false_reads - before->false_reads;
  growth.false_reads =
      Ratio(1000 * false_reads, type.counts_slow_reads ? lookups : kAbsentPasses * lookups);
  return absl::OkStatus();
}

}  // namespace

std::vector<uint64_t> GrowthSizes(uint64_t keys) {
  std::vector<uint64_t> sizes;
  for (uint64_t size = kFirstGrowthSize; size < keys / 2; size *= 2) sizes.push_back(size);
  // The first ten million are the measure of all the rest, so no row cuts them in two.
  const uint64_t half = keys < kFirstGrowthSize ? keys / 2 : std::max(keys / 2, kFirstGrowthSize);
  if (half > 0 && half < keys) sizes.push_back(half);
  sizes.push_back(keys);
  return sizes;
}

absl::Status LimitDescriptors() {
  rlimit limit = {};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return ErrnoError("the limit on descriptors");
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, kGrowthDescriptors);
  return setrlimit(RLIMIT_NOFILE, &limit) == 0 ? absl::OkStatus()
                                               : ErrnoError("the limit on descriptors");
}

absl::Status Grow(const Step& step, const EngineType& type, Engine& engine, Figures& figures) {
  WINNOW_RETURN_IF_ERROR(PutUrls(step, engine, figures));
  if (type.writes_by_mapping) figures.write_amplification.reset();
  figures.growth->tables = engine.Tables();
  return TimeAbsentUrls(step, type, engine, *figures.growth);
}

absl::Status CheckGrownKeys(const Step& step, uint64_t seed, Engine& engine, Figures& figures) {
  Random random(seed);
  WINNOW_ASSIGN_OR_RETURN(figures.growth->present_nanos,
                          LookUpUrls(*engine.NewSession({}), LookupsInPass(step), true,
                                     [&] { return random.Below(step.grows_to); }));
  return absl::OkStatus();
}

}  // namespace winnow::tools::bench
