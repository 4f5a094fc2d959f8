// Shares filter memory out between tables so that an absent key causes the fewest false reads.
// Pure.
//
// A key probes one filter in each sorted run, so its cost is the sum of their rates. A column
// halves one table's rate for a bit per key, and is worth most in a table that is small and often
// probed. Buying columns in order of worth gives the least sum for the memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "db/tree/version.h"
#include "filter/table_filter.h"
#include "winnow/options.h"

namespace winnow {

struct FilterDemand {
  // Stands for how often it is probed for a key that it lacks.
  double weight() const { return keys_in_range * popularity; }

  const TableFilterInfo* filter = nullptr;  // Null if the table has none.
  uint64_t keys = 0;
  double keys_in_range = 0;  // The store's keys in this table's range.
  int loaded_columns = 0;
  double popularity = 1;  // See popularity.h.
  RangeFilterInfo range_filter = {};
  bool range_filter_loaded = false;
};

// One demand for each table, in the order of Version::Tables.
std::vector<FilterDemand> FilterDemands(const Version& version);

// How many columns of each filter to load. The total keeps within 1% over `bits_per_key`,
// apart from Bloom filters and tiny tables, which cannot shrink; it never exceeds `memory_limit`.
std::vector<int> ChooseFilterColumns(std::span<const FilterDemand> demands,
                                     const FilterOptions& options);

// Which range filters to load beside those columns, within `range_bits_per_key` and what is left of
// `memory_limit`. A range filter cannot shrink, so each is loaded whole or not at all.
std::vector<bool> ChooseRangeFilters(std::span<const FilterDemand> demands,
                                     std::span<const int> columns, const FilterOptions& options);

// Whose hints to load beside all those, within what is still left of `memory_limit`.
std::vector<bool> ChooseHints(std::span<const FilterDemand> demands, std::span<const int> columns,
                              const std::vector<bool>& range_filters, const FilterOptions& options);

// False reads for each absent key that is spread like the stored ones, if the loaded filters had
// `memory_factor` times their memory.
double PredictFalseReads(std::span<const FilterDemand> demands, double memory_factor);

// The fewest false reads for each absent key that any filters could give: 2^(H - bits_per_key).
double FalseReadsBound(std::span<const FilterDemand> demands, double bits_per_key);

}  // namespace winnow
