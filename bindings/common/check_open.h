#pragma once

#include "absl/status/status.h"
#include "winnow/db.h"

namespace winnow::bindings {

// The error of a store that is closed or inherited, for the calls that have no way to give one,
// such as GetSnapshot and GetStats. It reads nothing, and counts in no statistic.
inline absl::Status CheckOpen(const DB& db) { return db.EstimateRange("", "").status(); }

}  // namespace winnow::bindings
