// Items, and filters of any kind filled with them.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "tests/support/test_util.h"
#include "util/coding.h"
#include "util/hash.h"
#include "winnow/filter.h"

namespace winnow::test {

using AllFilters = testing::Types<BloomFilter, BlockedBloomFilter, CountingBloomFilter,
                                  ScalableBloomFilter, CuckooFilter, RibbonFilter>;

inline std::string Item(uint64_t number) { return Cat("item-", number); }

inline std::vector<std::string> Items(uint64_t first, uint64_t count) {
  std::vector<std::string> items;
  items.reserve(count);
  while (items.size() < count) items.push_back(Item(first++));
  return items;
}

template <typename Filter>
absl::StatusOr<Filter> FilterOf(const std::vector<std::string>& items, double rate,
                                uint64_t seed = 0) {
  if constexpr (std::is_same_v<Filter, RibbonFilter>) {
    return RibbonFilter::Build(items, rate, seed);
  } else {
    const size_t expected = items.size() / (std::is_same_v<Filter, ScalableBloomFilter> ? 10 : 1);
    WINNOW_ASSIGN_OR_RETURN(Filter filter, Filter::Create(expected, rate, seed));
    for (const std::string& item : items) {
      if constexpr (std::is_void_v<decltype(filter.Add(item))>) {
        filter.Add(item);
      } else {
        WINNOW_RETURN_IF_ERROR(filter.Add(item));
      }
    }
    return filter;
  }
}

template <typename Filter>
size_t CountFound(const Filter& filter, const std::vector<std::string>& items) {
  size_t found = 0;
  for (const std::string& item : items) found += filter.MayContain(item) ? 1 : 0;
  return found;
}

// The share of "maybe" among items that no test adds.
template <typename Filter>
double MeasuredRate(const Filter& filter, uint64_t trials) {
  char item[9] = {'\xff'};
  uint64_t maybes = 0;
  for (uint64_t trial = 0; trial < trials; ++trial) {
    StoreFixed(item + 1, trial);
    maybes += filter.MayContain({item, sizeof item}) ? 1 : 0;
  }
  return static_cast<double>(maybes) / static_cast<double>(trials);
}

// How far a measured rate may stray: `slack` of itself, and five standard errors.
inline double Tolerance(double rate, uint64_t trials, double slack = 0.01) {
  return slack * rate +
         (5 * std::sqrt(rate * static_cast<double>(trials)) + 3) / static_cast<double>(trials);
}

// A filter file whose bytes were changed, with its checksum made right again.
inline std::string Resealed(std::string file) {
  const size_t end = file.size() - sizeof(uint64_t);
  StoreFixed(&file[end], HashKey({file.data(), end}));
  return file;
}

}  // namespace winnow::test
