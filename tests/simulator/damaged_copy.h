#pragma once

#include "tests/simulator/simulated_store.h"

namespace winnow::test {

// Copies the store's files as a kill would leave them, and flips a bit in a value file or a table
// of the copy. No read of it may then be wrong, and Repair must keep every answer that was right.
// Returns whether there was such a file. Throws Violation.
bool DamageAndRepairACopy(SimulatedStore& store);

}  // namespace winnow::test
