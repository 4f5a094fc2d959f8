#include "db/tree/popularity.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace winnow {
namespace {

// A table that nobody asks about keeps this much, which bounds the cost when somebody does.
constexpr double kLeastPopularity = 1.0 / 16;
// New widths must leave at most this share of the false reads.
constexpr double kWorthReloading = 0.9;
// After a revision, the samples are scaled down to this share of what the next one needs.
constexpr double kKeptSamples = 0.25;

uint64_t SamplesOf(const TableRef& table) {
  return table.misses->samples.load(std::memory_order_relaxed);
}

bool AreWorthReloading(std::span<const FilterDemand> demands, std::span<const int> columns) {
  double now = 0;
  double then = 0;
  for (size_t i = 0; i < demands.size(); ++i) {
    const FilterDemand& demand = demands[i];
    if (demand.filter == nullptr) continue;
    now += demand.weight() * demand.filter->FalsePositiveRate(demand.loaded_columns);
    then += demand.weight() * demand.filter->FalsePositiveRate(columns[i]);
  }
  return then < kWorthReloading * now;
}

}  // namespace

std::vector<double> EstimatePopularity(std::span<const FilterDemand> demands,
                                       std::span<const uint64_t> samples) {
  double all_keys_in_range = 0;
  for (const FilterDemand& demand : demands) all_keys_in_range += demand.keys_in_range;
  const auto all_samples = static_cast<double>(std::reduce(samples.begin(), samples.end()));
  std::vector<double> popularity(demands.size(), 1);
  for (size_t i = 0; i < demands.size(); ++i) {
    if (demands[i].keys_in_range == 0 || all_samples == 0) continue;
    const double expected = all_samples * demands[i].keys_in_range / all_keys_in_range;
    // One standard deviation of the difference is put down to chance.
    const auto seen = static_cast<double>(samples[i]);
    const double believed = seen - std::clamp(seen - expected, -std::sqrt(expected),
                                              std::sqrt(std::max(seen, expected)));
    popularity[i] = std::max(believed / expected, kLeastPopularity);
  }
  return popularity;
}

bool RevisePopularity(Version& version, const FilterOptions& options, uint64_t samples_per_table,
                      PopularityEstimate& estimate) {
  const std::vector<TableRef*> tables = version.MutableTables();
  std::vector<uint64_t> samples(tables.size());
  for (size_t i = 0; i < tables.size(); ++i) samples[i] = SamplesOf(*tables[i]);
  const uint64_t total = std::reduce(samples.begin(), samples.end());
  const uint64_t needed = samples_per_table * tables.size();
  if (total == 0 || total < needed) return false;

  const double faded = 1 - kKeptSamples * static_cast<double>(needed) / static_cast<double>(total);
  for (size_t i = 0; i < tables.size(); ++i) {
    if (samples[i] == 0) continue;
    tables[i]->misses->samples -= std::llround(faded * static_cast<double>(samples[i]));
  }

  std::vector<FilterDemand> demands = FilterDemands(version);
  const std::vector<double> popularity = EstimatePopularity(demands, samples);
  const PopularityEstimate earlier = std::exchange(estimate, {});
  std::vector<FilterDemand> foreseen = demands;
  for (size_t i = 0; i < tables.size(); ++i) {
    const uint64_t number = (*tables[i])->id().number;
    if (const auto found = earlier.find(number); found != earlier.end())
      foreseen[i].popularity = found->second;
    estimate[number] = demands[i].popularity = popularity[i];
  }
  if (!AreWorthReloading(demands, ChooseFilterColumns(foreseen, options))) return false;
  for (size_t i = 0; i < tables.size(); ++i) tables[i]->popularity = popularity[i];
  return true;
}

void InheritPopularity(Version& next, std::span<const SortedRun> previous) {
  for (TableRef* table : next.MutableTables()) {
    if (table->popularity) continue;
    // A lookup in the range that misses one run mostly misses them all. So each run gives an
    // estimate, which counts by the keys that the run has there.
    double keys = 0;
    double popularity = 0;
    double samples = 0;
    for (const SortedRun run : previous) {
      double run_keys = 0;
      double run_samples = 0;
      for (const TableRef& old : Overlapping(run, (*table)->range())) {
        const double share = ShareInRange(*old.table, (*table)->range());
        const double old_keys = share * static_cast<double>(old->properties().keys);
        run_keys += old_keys;
        run_samples += share * static_cast<double>(SamplesOf(old));
        popularity += old_keys * old.popularity.value_or(1);
      }
      keys += run_keys;
      samples += run_keys * run_samples;
    }
    table->popularity = keys == 0 ? 1 : popularity / keys;
    if (keys > 0) table->misses->samples = std::llround(samples / keys);
  }
}

}  // namespace winnow
