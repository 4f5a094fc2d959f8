// Lets the widths of filters follow the queries.
//
// Until lookups say otherwise, absent keys are taken to be spread like the stored ones. A table's
// popularity is how many times as often as that it is in fact probed for a key that it lacks, and
// the filter budget gives it a column more for each doubling. Readers sample those misses. The
// popularities change only when the last estimate would have saved enough of the false reads since,
// so that neither noise nor a pass through the keys in order reloads anything.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "db/tree/filter_budget.h"
#include "db/tree/version.h"
#include "winnow/options.h"

namespace winnow {

// From each table's samples. Pure.
std::vector<double> EstimatePopularity(std::span<const FilterDemand> demands,
                                       std::span<const uint64_t> samples);

using PopularityEstimate = std::map<uint64_t, double>;  // By the table's number.

// Does nothing until the tables have `samples_per_table` on average. Then it lets the samples fade,
// and renews `estimate` from them. If the widths that follow from the earlier one would have been
// clearly better, it gives the tables their new popularities. Returns whether it did that.
bool RevisePopularity(Version& version, const FilterOptions& options, uint64_t samples_per_table,
                      PopularityEstimate& estimate);

// Gives the new tables of `next` the popularity and samples of their ranges in `previous`.
void InheritPopularity(Version& next, std::span<const SortedRun> previous);

}  // namespace winnow
