// The standalone filters: their speed on made-up keys, and their size and rate on real words.
#include <fstream>
#include <type_traits>

#include "tools/benchmarks/microbench/workload.h"
#include "winnow/filter.h"

namespace winnow::microbench {
namespace {

constexpr double kOnePercent = 0.01;

// `keys` is a Keys or a vector of strings. A scalable filter starts at a hundredth of their number.
template <typename Filter, typename KeyList>
absl::StatusOr<Filter> FilterOf(const KeyList& keys, double rate) {
  if constexpr (std::is_same_v<Filter, RibbonFilter>) {
    WINNOW_ASSIGN_OR_RETURN(auto builder, RibbonFilter::Builder::Create(rate));
    for (size_t i = 0; i < keys.size(); ++i) builder.Add(keys[i]);
    return builder.Build();
  } else {
    const size_t expected = keys.size() / (std::is_same_v<Filter, ScalableBloomFilter> ? 100 : 1);
    WINNOW_ASSIGN_OR_RETURN(Filter filter, Filter::Create(expected, rate));
    for (size_t i = 0; i < keys.size(); ++i) {
      if constexpr (std::is_void_v<decltype(filter.Add(keys[i]))>) {
        filter.Add(keys[i]);
      } else {
        WINNOW_RETURN_IF_ERROR(filter.Add(keys[i]));
      }
    }
    return filter;
  }
}

template <typename Filter>
void Build(benchmark::State& state) {
  const Keys keys(0, static_cast<size_t>(state.range(0)));
  for ([[maybe_unused]] auto iteration : state) {
    if (!Require(state, FilterOf<Filter>(keys, kOnePercent).status())) return;
  }
  ReportTimeEach(state, "per_key", keys.size());
}

template <typename Filter>
void QueryAbsent(benchmark::State& state) {
  const auto count = static_cast<size_t>(state.range(0));
  const absl::StatusOr<Filter> filter = FilterOf<Filter>(Keys(0, count), kOnePercent);
  if (!Require(state, filter.status())) return;
  const Keys absent(count, count);
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(CountMaybes(*filter, absent));
  }
  ReportTimeEach(state, "per_key", count);
}

std::vector<std::string> ReadWords() {
  std::ifstream file("/usr/share/dict/american-english-insane");
  std::vector<std::string> words;
  for (std::string word; std::getline(file, word);) words.push_back(word);
  return words;
}

// The argument is the inverse of the rate. No word has a digit, so a word with a number is absent.
template <typename Filter>
void Words(benchmark::State& state) {
  constexpr size_t kAbsentKeys = 10'000'000;
  const double rate = 1 / static_cast<double>(state.range(0));
  const std::vector<std::string> words = ReadWords();
  if (!Require(state, !words.empty(), "needs Debian's package wamerican-insane")) return;
  const absl::StatusOr<Filter> filter = FilterOf<Filter>(words, rate);
  if (!Require(state, filter.status())) return;
  uint64_t found = 0;
  uint64_t maybes = 0;
  for ([[maybe_unused]] auto iteration : state) {
    for (const std::string& word : words) found += filter->MayContain(word);
    for (size_t i = 0; i < kAbsentKeys; ++i) {
      maybes += filter->MayContain(Cat(words[i % words.size()], i / words.size()));
    }
  }
  state.counters["bits_per_key"] = 8 * Ratio(filter->memory_bytes(), words.size());
  state.counters["maybe_percent"] = 100 * Ratio(maybes, kAbsentKeys);
  Require(state, found == words.size(), "a false negative");
  Require(state, Ratio(maybes, kAbsentKeys) <= 1.1 * rate, "too many false positives");
}

#define WINNOW_BENCHMARK_FILTER(Filter)                                   \
  BENCHMARK_TEMPLATE(Build, Filter)->Arg(100'000)->Arg(10'000'000);       \
  BENCHMARK_TEMPLATE(QueryAbsent, Filter)->Arg(100'000)->Arg(10'000'000); \
  BENCHMARK_TEMPLATE(Words, Filter)->ArgName("one_in")->Arg(100)->Arg(1000)->Iterations(1)

WINNOW_BENCHMARK_FILTER(BloomFilter);
WINNOW_BENCHMARK_FILTER(BlockedBloomFilter);
WINNOW_BENCHMARK_FILTER(CountingBloomFilter);
WINNOW_BENCHMARK_FILTER(ScalableBloomFilter);
WINNOW_BENCHMARK_FILTER(CuckooFilter);
WINNOW_BENCHMARK_FILTER(RibbonFilter);

}  // namespace

void BillionKeys(benchmark::State& state) {
  constexpr uint64_t kKeys = 1'000'000'000;
  constexpr size_t kKeysAtOnce = 100'000;
  absl::StatusOr<BloomFilter> filter = BloomFilter::Create(kKeys, kOnePercent);
  if (!Require(state, filter.status())) return;
  for ([[maybe_unused]] auto iteration : state) {
    for (uint64_t first = 0; first < kKeys; first += kKeysAtOnce) {
      Keys(first, kKeysAtOnce).ForEachBatch([&](auto batch) { filter->AddBatch(batch); });
    }
  }
  uint64_t found = 0;
  for (uint64_t first = 0; first < kKeys; first += kKeysAtOnce) {
    found += CountMaybesInBatches(*filter, Keys(first, kKeysAtOnce));
  }
  Require(state, found == kKeys, "a false negative");
  const Keys absent(kKeys, 10'000'000);
  ReportTimeEach(state, "per_add", kKeys);
  state.counters["bytes"] = static_cast<double>(filter->memory_bytes());
  state.counters["estimated_items"] = static_cast<double>(filter->EstimatedItems());
  state.counters["maybe_percent"] = 100 * Ratio(CountMaybes(*filter, absent), absent.size());
}

}  // namespace winnow::microbench
