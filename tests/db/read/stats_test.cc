#include <algorithm>
#include <set>

#include "absl/strings/str_split.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/sim_file_system.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

using Estimates = StoreFixture;
using Metrics = StoreFixture;

TEST_F(Estimates, GiveEvenAnEmptyKeyWithAnEmptyValueSomeBytes) {
  Open();
  Put("", "");
  const RangeEstimate estimate = Need(db_->EstimateRange("", "a"));
  EXPECT_EQ(estimate.keys, 1);
  EXPECT_GT(estimate.bytes, 0);
}

TEST_F(Estimates, AreWithinATenthOnLargeRangesAndReadNothing) {
  constexpr uint64_t kKeys = 60'000;
  Open();
  FillEven(kKeys, false);
  ASSERT_OK(db_->WaitForCompaction());
  const auto worst_error = [&] {
    const uint64_t reads = files_->Count(FileCall::kRead);
    double worst = 0;
    for (uint64_t first = 0; first < kKeys; first += 5000) {
      for (const uint64_t count : {kKeys / 10, kKeys / 3}) {
        const std::string begin = NumberKey(2 * first);
        const std::string end = NumberKey(2 * (first + count));
        const auto keys = static_cast<double>(
            std::distance(acknowledged_.lower_bound(begin), acknowledged_.lower_bound(end)));
        const auto estimate = static_cast<double>(Need(db_->EstimateRange(begin, end)).keys);
        worst = std::max(worst, std::abs(estimate - keys) / std::max(keys, 1.0));
      }
    }
    EXPECT_EQ(files_->Count(FileCall::kRead), reads);
    std::cout << "worst error: " << worst << "\n";
    return worst;
  };
  EXPECT_LT(worst_error(), 0.1);
  OpenWithoutCompaction();  // So that the older versions stay.
  for (uint64_t i = 0; i < kKeys; ++i) {
    Put(NumberKey(2 * (Mix(i) % kKeys)), Noise(i, 20));
    if (i % 64 == 0) executor_->RunDue();
  }
  ASSERT_OK(db_->WaitForCompaction());
  EXPECT_GT(db_->GetStats().table_keys, kKeys * 6 / 5);
  EXPECT_LT(worst_error(), 0.1);
  tuning_.automatic_compaction = true;
  Open();
  Settle();  // A table's counts are spread over its range, so none may mix two such phases.
  DeleteRange(NumberKey(21'000), NumberKey(23'000));
  for (uint64_t i = 0; i < kKeys; i += 7) Delete(NumberKey(2 * i));
  Settle();
  EXPECT_LT(worst_error(), 0.1);

  ASSERT_OK(db_->Compact());
  EXPECT_EQ(db_->EstimateRange("", "z")->bytes, db_->GetStats().levels.back().bytes);
  EXPECT_EQ(db_->EstimateRange("y", "z")->keys, 0);
  EXPECT_EQ(db_->EstimateRange(NumberKey(5), NumberKey(5))->bytes, 0);
  EXPECT_ERROR(db_->EstimateRange("z", "a"), kInvalidArgument, "reversed");
}

TEST_F(Metrics, CountEachKindOfCall) {
  Open();
  Put("a", "1", {.sync = true});
  Need(db_->MultiPutIfAbsent({"a", "b", "c"}));
  Need(db_->PutIfAbsent("a", ""));
  Get("absent");
  Scan();
  const Stats stats = db_->GetStats();
  EXPECT_THAT((std::vector{stats.keys_read, stats.keys_found, stats.iterators, stats.writes,
                           stats.changes_written, stats.writes_refused, stats.log_syncs}),
              testing::ElementsAre(5, 2, 1, 2, 3, 1, 1));
}

TEST_F(Metrics, TheBacklogIsWhatCompactionHasYetToMove) {
  OpenWithoutCompaction();
  for (size_t table = 1; table < tuning_.flushed_runs_to_merge; ++table) {
    ASSERT_OK(FillTable(0, 100));
  }
  EXPECT_EQ(db_->GetStats().compaction_backlog_bytes, 0);
  ASSERT_OK(FillTable(0, 100));
  EXPECT_EQ(db_->GetStats().compaction_backlog_bytes, db_->GetStats().table_bytes);
  ASSERT_OK(db_->Compact());
  EXPECT_EQ(db_->GetStats().compaction_backlog_bytes, 0);
}

TEST_F(Metrics, ShowEachRunByItself) {
  OpenWithoutCompaction();
  EXPECT_THAT(db_->GetStats().levels, testing::IsEmpty());
  for (int run = 1; run <= 20; ++run) ASSERT_OK(FillTable(0, run));
  const Stats stats = db_->GetStats();
  ASSERT_EQ(stats.levels.size(), 20);
  for (const LevelStats& run : stats.levels) EXPECT_EQ(run.keys, 20 - run.level);
}

TEST_F(Metrics, ARunKeepsItsCountsWhenItsPlaceChanges) {
  OpenWithoutCompaction();
  ASSERT_OK(FillTable(0, 10));
  ASSERT_OK(FillTable(0, 10));
  ASSERT_OK(FillTable(50, 60));
  for (int i = 0; i < 7; ++i) Get(NumberedKey(55));
  Get(NumberedKey(5));
  ASSERT_OK(FillTable(70, 80));
  EXPECT_EQ(db_->GetStats().levels.at(1).filter_probes, 7);
  ASSERT_OK(db_->Compact(NumberedKey(0), NumberedKey(10)));
  const Stats stats = db_->GetStats();
  ASSERT_EQ(stats.sorted_runs, 3);
  EXPECT_EQ(stats.levels[0].filter_probes, 0);
  EXPECT_EQ(stats.levels[1].filter_probes, 7);
  EXPECT_EQ(stats.filter_probes, 8);
}

TEST_F(Metrics, AreInPrometheussFormat) {
  const std::string text = ToPrometheus(
      {.stall_micros = 1'500'000, .levels = {{.level = 6, .tables = 3}}, .keys_read = UINT64_MAX});
  EXPECT_THAT(
      text,
      testing::HasSubstr(
          "# TYPE winnow_keys_read_total counter\nwinnow_keys_read_total 18446744073709551615\n"));
  EXPECT_THAT(text, testing::HasSubstr("\nwinnow_stall_seconds_total 1.5\n"));
  EXPECT_THAT(text, testing::HasSubstr(
                        "# TYPE winnow_level_tables gauge\nwinnow_level_tables{level=\"6\"} 3\n"));
  std::set<std::string> lines;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    EXPECT_THAT(
        std::string(line),
        testing::MatchesRegex("# HELP winnow_[a-z_]+ .+|# TYPE winnow_[a-z_]+_total counter|# TYPE "
                              "winnow_[a-z_]+ gauge|winnow_[a-z_]+(\\{level=\"6\"\\})? [0-9.]+"));
    EXPECT_TRUE(lines.emplace(line).second) << line;
  }
}

}  // namespace
}  // namespace winnow::test
