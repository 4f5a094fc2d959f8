#pragma once

#include "db/tree/read_view.h"
#include "winnow/stats.h"

namespace winnow {

// From the tables' indexes and a sample of the memtables, so with no I/O.
RangeEstimate EstimateRangeIn(const ReadView& view, const KeyRange& range);

}  // namespace winnow
