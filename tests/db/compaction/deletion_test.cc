// Keys that were deleted or have expired stay so, and their space comes back.
#include <algorithm>

#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

using Deletion = StoreFixture;
using Expiry = StoreFixture;
using Space = StoreFixture;

TEST_F(Deletion, FiftyVersionsUnderSnapshotsSurvivePiecemealCompaction) {
  tuning_ = {.block_bytes = 64, .table_bytes = 200};
  OpenWithoutCompaction();
  std::vector<Snapshot> snapshots;
  for (uint64_t i = 0; i < 50; ++i) {
    Put(Cat("a", i), "before");
    Put("k", Noise(i, 40));
    Put(Cat("z", i), "after");
    snapshots.push_back(db_->GetSnapshot());
    if (i % 7 == 0) Flush();
  }
  ASSERT_OK(db_->Delete("k"));
  for (const char* begin : {"a", "a3", "k", "z", "z4", "k"}) {
    ASSERT_OK(db_->Compact(begin, Cat(begin, "1")));
    EXPECT_EQ(Get("k"), kAbsent);
    for (uint64_t i = 0; i < 50; ++i) ASSERT_EQ(Get("k", &snapshots[i]), Noise(i, 40));
  }
  snapshots.clear();
  ASSERT_OK(db_->Compact("k", "l"));
  EXPECT_EQ(Scan({.prefix = "k"}), "");
}

TEST_F(Deletion, HoldsOverMoreFlushedRunsThanOneCompactionTakes) {
  OpenWithoutCompaction();
  for (int i = 0; i < 10; ++i, Flush()) Put(Cat(i), "1");
  for (int i = 0; i < 10; ++i, Flush()) ASSERT_OK(db_->Delete(Cat(i)));
  tuning_ = {.most_flushed_runs_merged = 3};
  Open();
  while (executor_->RunOne()) ASSERT_EQ(Scan(), "");
  EXPECT_GT(db_->GetStats().compactions, 3);
  ASSERT_OK(db_->Compact());
  EXPECT_EQ(Scan(), "");
  EXPECT_EQ(TableCount(*db_), 0);
}

TEST_F(Deletion, KeepsTombstoneWhileOlderTableHoldsKey) {
  tuning_.slice_bytes = 1000;
  Open();
  FillEven(300, true);
  ASSERT_OK(db_->Compact());
  ASSERT_OK(db_->Delete(NumberKey(100)));
  for (size_t i = 0; i < tuning_.flushed_runs_to_merge; ++i, Flush()) {
    Put(NumberKey(101 + 2 * i), "newer");
  }
  Settle();
  const Stats stats = db_->GetStats();
  ASSERT_EQ(stats.sorted_runs, 2);
  ASSERT_EQ(stats.levels[0].keys, 1 + tuning_.flushed_runs_to_merge);
  ASSERT_EQ(stats.levels[1].keys, 300);
  EXPECT_EQ(Get(NumberKey(100)), kAbsent);
}

TEST_F(Deletion, AdjacentRangesOnEitherSideOfASnapshotStayApart) {
  Open();
  Put("a", "1");
  ASSERT_OK(db_->Compact());
  ASSERT_OK(db_->DeleteRange("b", "c"));
  const Snapshot snapshot = db_->GetSnapshot();
  ASSERT_OK(db_->DeleteRange("a", "b"));
  Flush();
  EXPECT_EQ(Get("a"), kAbsent);
  EXPECT_EQ(Get("a", &snapshot), "1");
  EXPECT_EQ(Scan({.snapshot = &snapshot}), "a=1 ");
}

TEST_F(Deletion, ARangeHoldsThoughItsTablesFilterLacksTheKey) {
  options_.filter.prefix = PrefixRule::FixedLength(1);
  OpenWithoutCompaction();
  Put("m", "1");
  Flush();
  ASSERT_OK(db_->DeleteRange("b", "y"));
  Put("a", "2");
  Flush();
  EXPECT_EQ(Get("m"), kAbsent);
  EXPECT_EQ(*db_->MultiGet({"m"})[0], std::nullopt);
  EXPECT_EQ(Scan({.prefix = "m"}), "");
}

TEST_F(Deletion, ARangeCostsTheSameHoweverManyKeysItHolds) {
  OpenWithoutCompaction();
  FillEven(20000, true);
  Flush();
  const Stats before = db_->GetStats();
  ASSERT_OK(db_->DeleteRange(NumberKey(2), NumberKey(39998)));
  EXPECT_EQ(Get(NumberKey(20000)), kAbsent);
  EXPECT_LT(db_->GetStats().log_bytes_written - before.log_bytes_written, 64);
  EXPECT_EQ(db_->GetStats().block_reads, 0);
  EXPECT_EQ(Scan(), Cat(NumberKey(0), "=", Noise(0, 20), " ", NumberKey(39998), "=",
                        Noise(39998, 20), " "));
  EXPECT_LE(db_->GetStats().block_reads, 4 * TableCount(*db_));
}

TEST_F(Deletion, ABoundedSeekBesideManyDeletedKeysVisitsOnlyItsOwnRange) {
  options_.filter.kind = FilterKind::kNone;  // A filter would show that the deletes are needless.
  options_.write_buffer_size = 8 << 20;
  OpenWithoutCompaction();
  Put("", "1");
  Put("z", "1");
  Flush();
  for (uint64_t i = 0; i < 100000; ++i) ASSERT_OK(db_->Delete(NumberKey(i)));
  Flush();
  ASSERT_GT(db_->GetStats().table_keys, 100000);
  EXPECT_EQ(Scan({.lower_bound = NumberKey(50000), .upper_bound = NumberKey(50010)}), "");
  EXPECT_LE(db_->GetStats().block_reads, 5);
}

TEST_F(Expiry, NeverUncoversAnOlderValue) {
  OpenWithoutCompaction();
  Put("k", "first");
  Flush();
  Put("k", "second", {.ttl = absl::Seconds(10)});
  std::optional<Snapshot> snapshot = db_->GetSnapshot();
  clock_->Advance(absl::Seconds(10));
  EXPECT_EQ(Get("k"), kAbsent);
  clock_->Jump(-absl::Hours(1));
  EXPECT_EQ(Get("k"), kAbsent);
  ASSERT_OK(db_->Compact());
  EXPECT_EQ(Get("k"), kAbsent);
  EXPECT_EQ(Get("k", &*snapshot), "second");
  snapshot.reset();
  Open();
  EXPECT_EQ(Get("k"), kAbsent);
  ASSERT_OK(db_->Compact());
  EXPECT_EQ(Scan(), "");
  EXPECT_EQ(TableCount(*db_), 0);
}

TEST_F(Expiry, ABatchsOwnTtlOverridesTheWrites) {
  Open();
  WriteBatch batch;
  batch.Put("default", "1");
  batch.Put("own", "2", absl::Seconds(1));
  batch.Put("forever", "3", absl::InfiniteDuration());
  batch.PutUntil("past", "4", absl::InfinitePast());
  ASSERT_OK(db_->Write(batch, {.ttl = absl::Seconds(5)}));
  const auto iterator = db_->NewIterator();
  iterator->SeekToFirst();
  EXPECT_EQ(iterator->expiry(), clock_->Now() + absl::Seconds(5));
  clock_->Advance(absl::Seconds(1));
  EXPECT_EQ(Scan(), "default=1 forever=3 ");
  clock_->Advance(absl::Seconds(4));
  EXPECT_TRUE(*db_->PutIfAbsent("default", "again"));
}

TEST_F(Space, ComesBackAfterARangeDeleteWithNoFurtherCall) {
  Open();
  FillEven(20000, false);
  const uint64_t full = files_->UsedBytes();
  DeleteRange(NumberKey(4000), "z");
  executor_->RunFor(absl::Seconds(5));
  EXPECT_LT(files_->UsedBytes(), full / 5);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(Space, ComesBackAfterPointDeletesWithNoFurtherCall) {
  Open();
  FillEven(3000, false, 500);
  const uint64_t full = files_->UsedBytes();
  for (uint64_t i = 0; i < 3000; ++i) {
    if (i % 10 != 0) Delete(NumberKey(2 * i));
  }
  executor_->RunFor(absl::Seconds(5));
  EXPECT_LT(files_->UsedBytes(), full / 5);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(Space, ComesBackAfterExpiryOnceNoSnapshotNeedsIt) {
  Open();
  for (uint64_t i = 0; i < 3000; ++i) {
    Put(NumberKey(Scattered(i, 3000)), Noise(i, 500), {.ttl = absl::Seconds(30)});
  }
  Put("lasting", "1");
  Put("later", "2", {.ttl = absl::Hours(1)});
  const std::string all = Scan();
  std::optional<Snapshot> snapshot = db_->GetSnapshot();
  executor_->RunFor(absl::Seconds(60));
  EXPECT_GT(files_->UsedBytes(), 3000 * 400);
  EXPECT_TRUE(Scan({.snapshot = &*snapshot}) == all);
  snapshot.reset();
  executor_->RunFor(absl::Seconds(5));
  EXPECT_LT(files_->UsedBytes(), 1000);
  EXPECT_EQ(Scan(), "lasting=1 later=2 ");
}

TEST_F(Space, AQueueStopsGrowing) {
  constexpr uint64_t kLive = 10000;
  Open();
  uint64_t early_peak = 0;
  uint64_t late_peak = 0;
  for (uint64_t i = 0; i < 12 * kLive; ++i) {
    Put(NumberKey(i), Noise(i, 40));
    if (i >= kLive) Delete(NumberKey(i - kLive));
    if (i % 500 != 0) continue;
    executor_->RunDue();
    uint64_t& peak = i < 4 * kLive ? early_peak : late_peak;
    peak = std::max(peak, files_->UsedBytes());
  }
  EXPECT_LT(late_peak, early_peak * 5 / 4);
  EXPECT_LT(late_peak, 3 * kLive * 52);
  EXPECT_TRUE(HoldsAcknowledged());
}

}  // namespace
}  // namespace winnow::test
