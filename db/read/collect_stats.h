#pragma once

#include "db/read/reader.h"
#include "winnow/stats.h"

namespace winnow {

// Adds up every thread's counters, and describes the current view. It waits for no I/O.
Stats CollectStats(Reader& reader);

}  // namespace winnow
