#include <algorithm>
#include <iostream>

#include "tests/simulator/simulation.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

constexpr uint64_t kStepsPerSeed = 1500;
constexpr uint64_t kCrashesPerSeed = 25;
constexpr int kMostFailuresShown = 10;

// Runs `seeds` seeds in a row, or as many as $WINNOW_RUNS says, and adds up their reports.
SimulationReport RunSeeds(SimulationPlan plan, uint64_t first_seed, uint64_t seeds) {
  if (NumberFromEnvironment("WINNOW_TRACE", 0) != 0) plan.trace = &std::cout;
  plan.seed = TestSeed(first_seed);
  SimulationReport total;
  int failures = 0;
  for (uint64_t left = NumberFromEnvironment("WINNOW_RUNS", seeds); left > 0; --left, ++plan.seed) {
    const absl::StatusOr<SimulationReport> report = Simulate(plan);
    if (!report.ok()) {
      ADD_FAILURE() << report.status().message() << "\nReplay it with WINNOW_SEED=" << plan.seed
                    << " WINNOW_RUNS=1 WINNOW_TRACE=1";
      if (++failures == kMostFailuresShown) break;
      continue;
    }
    total.steps += report->steps;
    total.crashes += report->crashes;
    total.crashes_in_open += report->crashes_in_open;
    total.failed_calls += report->failed_calls;
    total.compactions += report->compactions;
    total.memory_faults += report->memory_faults;
    total.grouped_writes += report->grouped_writes;
    total.conflicts += report->conflicts;
    total.loads += report->loads;
    total.ring_stores += report->ring_stores;
    total.commits += report->commits;
    total.claims_ended_by_reopening += report->claims_ended_by_reopening;
    total.tasks_done += report->tasks_done;
    total.leases_taken_back += report->leases_taken_back;
    total.repairs += report->repairs;
    total.full_disks += report->full_disks;
    total.value_reads += report->value_reads;
    total.range_filter_skips += report->range_filter_skips;
    total.remembered_false_positives += report->remembered_false_positives;
    total.row_cache_hits += report->row_cache_hits;
    total.quarantines += report->quarantines;
    total.shared_budgets += report->shared_budgets;
    total.most_runs = std::max(total.most_runs, report->most_runs);
  }
  std::cout << total.steps << " steps, " << total.crashes << " crashes (" << total.crashes_in_open
            << " in Open), " << total.failed_calls << " failed calls, " << total.compactions
            << " compactions, up to " << total.most_runs << " sorted runs, " << total.memory_faults
            << " failed allocations, " << total.grouped_writes << " writes in groups, "
            << total.conflicts << " conflicts, " << total.loads << " loads, " << total.ring_stores
            << " stores to rings, " << total.commits << " claims committed and "
            << total.claims_ended_by_reopening << " ended by reopening, " << total.tasks_done
            << " tasks done, " << total.leases_taken_back << " leases taken back, "
            << total.quarantines << " quarantines, " << total.repairs << " repairs, "
            << total.full_disks << " full disks, " << total.shared_budgets
            << " shared filter budgets, " << total.value_reads << " reads of value files, "
            << total.range_filter_skips << " skips by range filters, "
            << total.remembered_false_positives << " remembered false positives, "
            << total.row_cache_hits << " hits in the row cache\n";
  return total;
}

TEST(Model, AgreesWithTheStoreOnRandomOperations) { RunSeeds({.steps = kStepsPerSeed}, 1, 6); }

TEST(Model, SlowAgreesWithTheStoreOverManySeeds) {
  const SimulationReport total = RunSeeds({.steps = kStepsPerSeed}, 1000, 30);
  if (NumberFromEnvironment("WINNOW_RUNS", 0) != 0) return;
  EXPECT_GT(total.compactions, 1000);
  EXPECT_GE(total.most_runs, 4);
  EXPECT_GT(total.conflicts, 20);
  EXPECT_GT(total.loads, 100);
  EXPECT_GT(total.commits, 500);
  EXPECT_GT(total.tasks_done, 200);
  EXPECT_GT(total.leases_taken_back, 100);
  EXPECT_GT(total.value_reads, 10'000);
  EXPECT_GT(total.range_filter_skips, 100);
  EXPECT_GT(total.remembered_false_positives, 100);
  EXPECT_GT(total.row_cache_hits, 100);
}

TEST(Crashes, LeaveAPrefixThatHoldsEverySyncedWrite) {
  RunSeeds({.crashes = kCrashesPerSeed}, 1, 8);
}

TEST(Crashes, SlowLeaveSuchAPrefixOverManySeeds) {
  const SimulationReport total = RunSeeds({.crashes = kCrashesPerSeed}, 1000, 60);
  if (NumberFromEnvironment("WINNOW_RUNS", 0) != 0) return;
  EXPECT_GT(total.crashes_in_open, 50);
  EXPECT_GT(total.failed_calls, 500);
  EXPECT_GT(total.memory_faults, 100);
  EXPECT_GT(total.grouped_writes, 500);
  EXPECT_GT(total.loads, 50);
  EXPECT_GT(total.ring_stores, 3000);
  EXPECT_GT(total.commits, 500);
  EXPECT_GT(total.tasks_done, 200);
  EXPECT_GT(total.leases_taken_back, 100);
  EXPECT_GT(total.claims_ended_by_reopening, 200);
  EXPECT_GT(total.quarantines, 20);
  EXPECT_GT(total.repairs, 100);
  EXPECT_GT(total.full_disks, 20);
  EXPECT_GT(total.shared_budgets, 0);
  EXPECT_GT(total.value_reads, 10'000);
  EXPECT_GT(total.range_filter_skips, 100);
  EXPECT_GT(total.remembered_false_positives, 100);
  EXPECT_GT(total.row_cache_hits, 100);
}

TEST(Crashes, ReplayExactlyFromTheirSeed) {
  uint64_t last_digest = 0;
  for (const uint64_t seed : {11, 12, 13}) {
    ASSERT_OK_AND_ASSIGN(const SimulationReport first, Simulate({.seed = seed, .crashes = 20}));
    ASSERT_OK_AND_ASSIGN(const SimulationReport again, Simulate({.seed = seed, .crashes = 20}));
    EXPECT_EQ(first, again) << "seed " << seed;
    EXPECT_NE(first.digest, std::exchange(last_digest, first.digest));
  }
}

}  // namespace
}  // namespace winnow::test
