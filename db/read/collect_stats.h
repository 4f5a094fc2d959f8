#pragma once

#include "db/base/store_counters.h"
#include "db/tree/view_publisher.h"
#include "winnow/stats.h"

namespace winnow {

// Adds up every thread's counters, and describes the current view. It waits for no I/O.
Stats CollectStats(const ViewPublisher& views, const StoreCounters& counters, double bits_per_key);

}  // namespace winnow
