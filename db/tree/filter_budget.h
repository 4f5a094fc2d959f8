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
  const TableFilterInfo* filter = nullptr;  // Null if the table has none.
  uint64_t keys = 0;
  // The store's keys in this table's range, which stands for how often it is probed.
  double keys_in_range = 0;
  int loaded_columns = 0;
};

// One demand for each table, in the order of Version::Tables.
std::vector<FilterDemand> FilterDemands(const Version& version);

// How many columns of each filter to load. The total keeps within 1% over `bits_per_key`,
// apart from Bloom filters and tiny tables, which cannot shrink; it never exceeds `memory_limit`.
std::vector<int> ChooseFilterColumns(std::span<const FilterDemand> demands,
                                     const FilterOptions& options);

// The fewest false reads for each absent key that any filters could give: 2^(H - bits_per_key).
double FalseReadsBound(std::span<const FilterDemand> demands, double bits_per_key);

}  // namespace winnow
