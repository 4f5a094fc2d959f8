#include "db/tree/filter_budget.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

// Runs of 0.25, 0.25, 0.9 and 9 parts, for which the least sum at 10 bits per key is 1.64 in 1,000.
TEST(FilterBudget, ComesCloseToTheBoundForATypicalTree) {
  std::vector<uint64_t> hashes(50000);
  for (size_t i = 0; i < hashes.size(); ++i) hashes[i] = Mix(i);
  const TableFilterInfo info =
      TableFilterInfo::Parse(BuildTableFilter(hashes, {.ribbon_columns = 20}).value()).value();
  constexpr uint64_t kTables = 208;
  std::vector<FilterDemand> demands;
  for (const int run_tables : {5, 5, 18, 180}) {
    demands.insert(demands.end(), run_tables, {&info, 50000, 50000.0 * kTables / run_tables});
  }
  EXPECT_NEAR(FalseReadsBound(demands, 10), 1.64e-3, 0.01e-3);

  const std::vector<int> columns = ChooseFilterColumns(demands, {});
  double false_reads = 0;
  double bytes = 0;
  for (size_t i = 0; i < kTables; ++i) {
    false_reads += info.FalsePositiveRate(columns[i]) * demands[i].keys_in_range / 50000 / kTables;
    bytes += static_cast<double>(info.MemoryBytes(columns[i]));
    demands[i].loaded_columns = columns[i];
  }
  EXPECT_LT(false_reads, 1.1 * 1.64e-3);
  EXPECT_LE(8 * bytes / 50000 / kTables, 10.1);
  EXPECT_EQ(ChooseFilterColumns(demands, {}), columns);
}

}  // namespace
}  // namespace winnow::test
