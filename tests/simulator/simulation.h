// Runs a store through random operations beside a model. One seed picks the options, the
// operations, the order of background jobs, the faults and the crashes, so it replays exactly.
#pragma once

#include <cstdint>
#include <ostream>

#include "absl/status/statusor.h"

namespace winnow::test {

struct SimulationPlan {
  uint64_t seed = 1;
  // The run ends when it has reached both. With no crashes there are no faults either.
  uint64_t steps = 0;
  uint64_t crashes = 0;
  // Gets a line for each operation and each change to the disk.
  std::ostream* trace = nullptr;
};

struct SimulationReport {
  bool operator==(const SimulationReport&) const = default;

  uint64_t steps = 0;
  uint64_t crashes = 0;
  uint64_t crashes_in_open = 0;
  uint64_t failed_calls = 0;
  uint64_t compactions = 0;
  uint64_t most_runs = 0;
  uint64_t memory_faults = 0;  // Among the failed calls.
  uint64_t grouped_writes = 0;
  uint64_t conflicts = 0;
  uint64_t loads = 0;
  uint64_t ring_stores = 0;
  uint64_t commits = 0;  // Of claims.
  uint64_t claims_ended_by_reopening = 0;
  uint64_t tasks_done = 0;
  uint64_t leases_taken_back = 0;
  uint64_t repairs = 0;
  uint64_t full_disks = 0;   // That the store came back from by itself.
  uint64_t value_reads = 0;  // From value files.
  uint64_t range_filter_skips = 0;
  uint64_t remembered_false_positives = 0;
  uint64_t row_cache_hits = 0;
  // Closes of a store that had a quarantined table, and of one whose filters shared a budget.
  uint64_t quarantines = 0;
  uint64_t shared_budgets = 0;
  // Of every file-system call, and of the tables left at the end.
  uint64_t digest = 0;
};

// An error names the seed, the step and the broken promise.
absl::StatusOr<SimulationReport> Simulate(const SimulationPlan& plan);

}  // namespace winnow::test
