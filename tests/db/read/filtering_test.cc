// What the store's filters save, and what they cost.
#include <algorithm>
#include <cmath>
#include <set>

#include "table/table_format.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

using Outcome = Explanation::Outcome;

class Filtering : public StoreFixture {
 protected:
  static constexpr uint64_t kKeys = 60000;

  Filtering() { options_.write_buffer_size = 512 << 10; }

  void ExpectBudgetHolds(uint64_t live_keys = kKeys) {
    Settle();
    const Stats stats = db_->GetStats();
    EXPECT_GE(stats.table_keys, live_keys);
    EXPECT_LE(stats.filter_bits_per_key, 1.02 * options_.filter.bits_per_key);
    EXPECT_GE(stats.filter_bits_per_key, 0.9 * options_.filter.bits_per_key);
    // Tables this small pay more for their fixed parts than real ones do.
    EXPECT_LE(stats.predicted_false_reads, 2 * stats.false_reads_bound);
  }

  void ExpectEveryKeyIsFound() {
    for (uint64_t i = 0; i < kKeys; i += 7) ASSERT_EQ(Get(NumberKey(2 * i)), Noise(2 * i, 20));
  }

  std::string Url(uint64_t host, uint64_t page) { return Cat("https://h", host, ".org/", page); }
};

TEST_F(Filtering, ALookupReadsOnlyTablesWhoseFilterSaidMaybeAndNeverAFilter) {
  options_.filter.bits_per_key = 5;
  OpenWithoutCompaction();
  for (uint64_t table = 0; table < 100; ++table, Flush()) {
    for (uint64_t i = 0; i < 300; ++i) Put(NumberKey(2 * (100 * i + table)), "value");
  }
  Open();
  ASSERT_EQ(TableCount(*db_), 100);
  files_->TraceReads();
  uint64_t reads = 0;
  for (uint64_t number = 20000; number < 20200; ++number) {
    ASSERT_EQ(Get(NumberKey(number)), number % 2 == 0 ? "value" : kAbsent);
    std::multiset<std::string> read;
    for (const TracedRead& each : files_->TakeReads()) {
      read.insert(each.path);
      const std::string file = files_->Contents(each.path);
      const auto sections =
          ParseFooter(file, kFormatVersion, UncheckedFileId(file).identity, file.size());
      ASSERT_LE(each.offset + each.bytes, sections.value().data_end());
    }
    ASSERT_OK_AND_ASSIGN(const Explanation explanation, db_->Explain(NumberKey(number)));
    files_->TakeReads();
    std::multiset<std::string> maybes;
    for (const Explanation::Step& step : explanation.steps) {
      if (step.outcome != Outcome::kFilteredOut) maybes.insert(Cat("/store/", step.name));
    }
    ASSERT_EQ(read, maybes);
    reads += read.size();
  }
  EXPECT_GT(reads, 200);
  EXPECT_LT(reads, 200 * 100 / 5);
}

TEST_F(Filtering, TheBudgetHoldsAfterARandomLoadAndPredictsTheFalseReads) {
  Open();
  FillEven(kKeys, false);
  ExpectBudgetHolds();
  const double predicted = db_->GetStats().predicted_false_reads;
  EXPECT_NEAR(FalseReadsPerAbsentKey(kKeys, 200000), predicted, 0.25 * predicted);
  for (const LevelStats& level : db_->GetStats().levels) {
    EXPECT_NEAR(level.observed_false_positive_rate, level.predicted_false_positive_rate,
                0.3 * level.predicted_false_positive_rate + 1e-4);
  }
}

TEST_F(Filtering, TheBudgetHoldsAfterASequentialLoadThatRewritesNothing) {
  Open();
  FillEven(kKeys, true);
  ExpectBudgetHolds();
  const Stats stats = db_->GetStats();
  EXPECT_EQ(stats.compaction_bytes_written, 0);
  // Nothing overlaps, so the bound is that of a single filter.
  EXPECT_NEAR(stats.false_reads_bound, std::exp2(-std::max(stats.filter_bits_per_key, 10.0)), 1e-6);
}

TEST_F(Filtering, TheBudgetHoldsAfterHeavyOverwritesAndAfterDeletingMostKeys) {
  Open();
  for (int round = 0; round < 3; ++round) FillEven(kKeys, false);
  ExpectBudgetHolds();
  for (uint64_t i = 0; i < kKeys; ++i) {
    if (i % 10 != 0) ASSERT_OK(db_->Delete(NumberKey(2 * Scattered(i, kKeys))));
  }
  ExpectBudgetHolds(kKeys / 10);
  EXPECT_LT(db_->GetStats().table_keys, kKeys / 5);
}

TEST_F(Filtering, AChangedBudgetAppliesAtOpen) {
  Open();
  FillEven(kKeys, false);
  Settle();
  for (const double bits : {5.0, 13.5}) {
    options_.filter.bits_per_key = bits;
    Open();
    ExpectBudgetHolds();
    EXPECT_EQ(db_->GetStats().compaction_bytes_written, 0);
    ExpectEveryKeyIsFound();
  }
}

TEST_F(Filtering, AMemoryLimitHoldsAndAnswersStayRight) {
  options_.filter.memory_limit = kKeys * 10 / 8 / 4;
  for (const FilterKind kind : {FilterKind::kAuto, FilterKind::kBloom}) {
    files_->Erase("/store");
    options_.filter.kind = kind;
    options_.on_event = [&](const Event&) {
      EXPECT_LE(db_->GetStats().filter_memory_bytes, options_.filter.memory_limit);
    };
    Open();
    FillEven(kKeys, false);
    Settle();
    EXPECT_GT(db_->GetStats().filter_memory_bytes, options_.filter.memory_limit / 2);
    ExpectEveryKeyIsFound();
    db_.reset();
  }
}

TEST_F(Filtering, OldFiltersStillSkipTablesUnderOtherOptions) {
  options_.filter = {.kind = FilterKind::kBloom, .prefix = PrefixRule::FixedLength(9)};
  Open();
  FillEven(kKeys, false);
  Settle();
  const std::string expected = Scan({.prefix = "0000000123"});
  ASSERT_FALSE(expected.empty());
  for (const FilterOptions& filter :
       {FilterOptions{.kind = FilterKind::kRibbon, .prefix = PrefixRule::FixedLength(10)},
        FilterOptions{.bits_per_key = 4, .prefix = PrefixRule::Delimited('1')},
        FilterOptions{.kind = FilterKind::kNone}}) {
    options_.filter = filter;
    Open();
    ExpectEveryKeyIsFound();
    EXPECT_EQ(Scan({.prefix = "0000000123"}), expected);
    EXPECT_LT(FalseReadsPerAbsentKey(kKeys, 5000), 0.08);
  }
}

TEST_F(Filtering, CompactGivesFiltersToAStoreWrittenWithoutThem) {
  options_.filter.kind = FilterKind::kNone;
  Open();
  FillEven(kKeys, true);
  Settle();
  options_.filter = {};
  Open();
  EXPECT_GT(FalseReadsPerAbsentKey(kKeys, 1000), 0.99);
  ASSERT_OK(db_->Compact());
  EXPECT_LT(FalseReadsPerAbsentKey(kKeys, 20000), 0.004);
}

TEST_F(Filtering, ScansForAbsentPrefixesReadAtMostTwoPercentOfTheBlocks) {
  constexpr uint64_t kHosts = 3000;
  const auto blocks_read = [&](PrefixRule rule) {
    db_.reset();
    files_->Erase("/store");
    options_.filter.prefix = rule;
    Open();
    for (uint64_t i = 0; i < kKeys; ++i) Put(Url(2 * Scattered(i, kHosts), i / kHosts), "page");
    Settle();
    for (uint64_t host = 0; host < kHosts; ++host) {
      EXPECT_EQ(Scan({.prefix = Cat("https://h", 2 * host + 1, ".org/")}), "");
    }
    return db_->GetStats().block_reads;
  };
  const uint64_t without = blocks_read({});
  const uint64_t with = blocks_read(PrefixRule::Delimited('/', 3));
  RecordProperty("blocks", Cat(with, " of ", without));
  EXPECT_LE(with * 50, without);
  EXPECT_EQ(Scan({.prefix = Url(10, 19)}), Cat(Url(10, 19), "=page "));
  EXPECT_NE(Scan({.prefix = "https://h100"}), "");
}

TEST_F(Filtering, ExplainTellsWhatEachRunAnswered) {
  options_.block_cache_size = 1 << 20;
  OpenWithoutCompaction();
  for (const char* keys : {"m", "az", "xy"}) {
    for (const char* key = keys; *key != 0; ++key) Put({key, 1}, "1");
    Flush();
  }
  const auto outcomes = [&] {
    const Explanation explanation = *db_->Explain("m");
    std::vector<Outcome> all;
    for (const Explanation::Step& step : explanation.steps) all.push_back(step.outcome);
    return all;
  };
  EXPECT_EQ(db_->Explain("m")->steps.back().source, Explanation::Source::kDisk);
  EXPECT_EQ(db_->Explain("m")->steps.back().source, Explanation::Source::kCache);
  EXPECT_THAT(outcomes(), testing::ElementsAre(Outcome::kFilteredOut, Outcome::kOutOfRange,
                                               Outcome::kFilteredOut, Outcome::kFound));
  ASSERT_OK(db_->Delete("m"));
  EXPECT_THAT(outcomes(), testing::ElementsAre(Outcome::kDeleted));
}

TEST_F(Filtering, ExplainShowsAReadOnlyStoresLogOnlyIfItHoldsSomething) {
  for (const bool flushed : {false, true}) {
    options_.read_only = false;
    Open();
    Put("key", "1");
    if (flushed) Flush();
    options_.read_only = true;
    Open();
    const std::vector<Explanation::Step> steps = db_->Explain("key")->steps;
    ASSERT_EQ(steps.size(), 2);
    EXPECT_EQ(steps.back().name == "sealed memtable", !flushed);
  }
}

TEST_F(Filtering, MultiGetReadsEachBlockOnce) {
  OpenWithoutCompaction();
  for (uint64_t table = 0; table < 2; ++table, Flush()) {
    for (uint64_t i = 0; i < 20; ++i) Put(NumberKey(2 * i + table), "1");
  }
  std::vector<std::string> keys;
  keys.reserve(40);
  for (uint64_t i = 0; i < 40; ++i) keys.push_back(NumberKey(Scattered(i, 40)));
  for (const DB::GetResult& result : db_->MultiGet(keys)) EXPECT_EQ(*result, "1");
  EXPECT_EQ(db_->GetStats().block_reads, 2);
}

TEST_F(Filtering, PutIfAbsentSettlesNewKeysByTheFiltersAlone) {
  Open();
  FillEven(kKeys, false);
  for (uint64_t i = 0; i < 5000; ++i) ASSERT_TRUE(*db_->PutIfAbsent(NumberKey(22 * i + 1), "new"));
  EXPECT_LT(db_->GetStats().block_reads, 50);
}

}  // namespace
}  // namespace winnow::test
