#include "db/tree/filter_budget.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <utility>

#include "table/table_builder.h"

namespace winnow {
namespace {

// A ribbon's columns take slightly more than a bit per key. Without this slack, a store of one
// table would lose a whole column to that.
constexpr double kBudgetSlack = 1.01;

// A column that is already loaded is worth this much more, so that near ties do not cause reloads.
constexpr double kLoadedColumnBonus = 1.1;

// Such a filter's size is what it is, and it does not compete for bits_per_key.
bool HasFixedSize(const FilterDemand& demand) {
  return demand.filter->kind == TableFilterKind::kBloom || demand.keys < kLeastRibbonKeys;
}

int MostColumns(const FilterDemand& demand, const FilterOptions& options) {
  const int stored = demand.filter->stored_columns;
  return HasFixedSize(demand) ? std::min(stored, static_cast<int>(std::ceil(options.bits_per_key)))
                              : stored;
}

double NextColumnBytes(const FilterDemand& demand, int columns) {
  return static_cast<double>(demand.filter->MemoryBytes(columns + 1) -
                             demand.filter->MemoryBytes(columns));
}

// False reads saved for each byte.
double NextColumnWorth(const FilterDemand& demand, int columns) {
  const double saved = demand.weight() * (demand.filter->FalsePositiveRate(columns) -
                                          demand.filter->FalsePositiveRate(columns + 1));
  return saved / std::max(NextColumnBytes(demand, columns), 1.0) *
         (columns < demand.loaded_columns ? kLoadedColumnBonus : 1);
}

double MemoryLimit(const FilterOptions& options) {
  return options.memory_limit == 0 ? HUGE_VAL : static_cast<double>(options.memory_limit);
}

}  // namespace

std::vector<FilterDemand> FilterDemands(const Version& version) {
  const std::vector<SortedRun> runs = version.AllRuns();
  std::vector<FilterDemand> demands;
  for (const SortedRun own_run : runs) {
    for (const TableRef& table : own_run) {
      double keys_in_range = 0;
      for (const SortedRun run : runs) {
        for (const TableRef& other : Overlapping(run, table->range())) {
          keys_in_range += static_cast<double>(other->properties().keys) *
                           ShareInRange(*other.table, table->range());
        }
      }
      demands.push_back({table.filter_info.get(), table->properties().keys, keys_in_range,
                         table.filter_columns(), table.popularity.value_or(1),
                         table.range_filter_info, table.range_filter != nullptr});
    }
  }
  return demands;
}

std::vector<int> ChooseFilterColumns(std::span<const FilterDemand> demands,
                                     const FilterOptions& options) {
  std::vector<int> columns(demands.size());
  if (options.bits_per_key == 0) return columns;
  double budget_left = 0;
  double limit_left = MemoryLimit(options);
  std::priority_queue<std::pair<double, size_t>> offers;
  for (size_t i = 0; i < demands.size(); ++i) {
    if (demands[i].filter == nullptr) continue;
    offers.emplace(NextColumnWorth(demands[i], 0), i);
    if (HasFixedSize(demands[i])) continue;
    budget_left += static_cast<double>(demands[i].keys) * options.bits_per_key / 8 * kBudgetSlack;
  }
  while (!offers.empty()) {
    const size_t i = offers.top().second;
    offers.pop();
    const double bytes = NextColumnBytes(demands[i], columns[i]);
    const double from_budget = HasFixedSize(demands[i]) ? 0 : bytes;
    if (bytes > limit_left || from_budget > budget_left) continue;
    limit_left -= bytes;
    budget_left -= from_budget;
    if (++columns[i] < MostColumns(demands[i], options)) {
      offers.emplace(NextColumnWorth(demands[i], columns[i]), i);
    }
  }
  return columns;
}

std::vector<bool> ChooseRangeFilters(std::span<const FilterDemand> demands,
                                     std::span<const int> columns, const FilterOptions& options) {
  std::vector<bool> chosen(demands.size());
  if (options.range_bits_per_key == 0) return chosen;
  double budget_left = 0;
  double limit_left = MemoryLimit(options);
  std::priority_queue<std::pair<double, size_t>> offers;
  for (size_t i = 0; i < demands.size(); ++i) {
    const FilterDemand& demand = demands[i];
    if (columns[i] > 0) limit_left -= static_cast<double>(demand.filter->MemoryBytes(columns[i]));
    budget_left += static_cast<double>(demand.keys) * options.range_bits_per_key / 8 * kBudgetSlack;
    if (demand.range_filter.memory_bytes == 0) continue;
    offers.emplace(demand.keys_in_range / static_cast<double>(demand.range_filter.memory_bytes) *
                       (demand.range_filter_loaded ? kLoadedColumnBonus : 1),
                   i);
  }
  for (; !offers.empty(); offers.pop()) {
    const size_t i = offers.top().second;
    const RangeFilterInfo& filter = demands[i].range_filter;
    const auto bytes = static_cast<double>(filter.memory_bytes);
    // What a tiny table's filter takes beyond its bits is not charged to the budget.
    const double from_budget =
        std::min(bytes, static_cast<double>(demands[i].keys) * filter.bits_per_key / 8);
    if (bytes > limit_left || from_budget > budget_left) continue;
    limit_left -= bytes;
    budget_left -= from_budget;
    chosen[i] = true;
  }
  return chosen;
}

// The oldest runs come first, since their tables last longest.
std::vector<bool> ChooseHints(std::span<const FilterDemand> demands, std::span<const int> columns,
                              const std::vector<bool>& range_filters,
                              const FilterOptions& options) {
  double limit_left = MemoryLimit(options);
  for (size_t i = 0; i < demands.size(); ++i) {
    if (columns[i] > 0)
      limit_left -= static_cast<double>(demands[i].filter->MemoryBytes(columns[i]));
    if (range_filters[i]) limit_left -= static_cast<double>(demands[i].range_filter.memory_bytes);
  }
  std::vector<bool> chosen(demands.size());
  for (size_t i = demands.size(); i-- > 0;) {
    const auto bytes = static_cast<double>(columns[i] > 0 ? demands[i].filter->HintBytes() : 0);
    chosen[i] = bytes > 0 && bytes <= limit_left;
    if (chosen[i]) limit_left -= bytes;
  }
  return chosen;
}

double PredictFalseReads(std::span<const FilterDemand> demands, double memory_factor) {
  double keys = 0;
  double ribbon_keys = 0;
  double ribbon_bits = 0;
  for (const FilterDemand& demand : demands) {
    keys += static_cast<double>(demand.keys);
    if (demand.filter == nullptr || demand.filter->kind != TableFilterKind::kRibbon) continue;
    ribbon_keys += static_cast<double>(demand.keys);
    ribbon_bits += static_cast<double>(demand.keys) * demand.loaded_columns;
  }
  // The best widths differ by amounts that do not depend on the budget.
  const double more_columns = (memory_factor - 1) * ribbon_bits / std::max(ribbon_keys, 1.0);
  double false_reads = 0;
  for (const FilterDemand& demand : demands) {
    double rate = 1;
    if (demand.filter != nullptr) {
      rate = demand.filter->FalsePositiveRate(demand.loaded_columns);
      rate = demand.filter->kind == TableFilterKind::kRibbon
                 ? std::min(rate * std::exp2(-more_columns), 1.0)
                 : std::pow(rate, memory_factor);
    }
    false_reads += demand.keys_in_range * rate;
  }
  return keys == 0 ? 0 : false_reads / keys;
}

double FalseReadsBound(std::span<const FilterDemand> demands, double bits_per_key) {
  double keys = 0;
  double entropy = 0;
  for (const FilterDemand& demand : demands) {
    if (demand.keys == 0) continue;
    const auto own = static_cast<double>(demand.keys);
    keys += own;
    entropy += own * std::log2(demand.keys_in_range / own);
  }
  return keys == 0 ? 0 : std::exp2(entropy / keys - bits_per_key);
}

}  // namespace winnow
