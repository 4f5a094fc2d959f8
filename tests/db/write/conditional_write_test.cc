#include <algorithm>
#include <atomic>
#include <latch>
#include <thread>

#include "tests/fixture/store_fixture.h"
#include "tests/simulator/simulated_store.h"
#include "tests/support/sim_file_system.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

using testing::ElementsAre;
using Conditions = StoreFixture;
using Counters = StoreFixture;
using KeptExpiry = StoreFixture;

TEST_F(Conditions, ABatchIsWrittenWholeIfEveryExpectationHeldBeforeIt) {
  Open();
  Put("a", "1");
  WriteBatch batch;
  batch.Put("b", "2");
  batch.Delete("a");
  batch.Expect("a", "1");
  batch.Expect("b", std::nullopt);
  EXPECT_ERROR(db_->Write(batch), kInvalidArgument, "WriteIf");
  EXPECT_EQ(Scan(), "a=1 ");
  EXPECT_TRUE(*db_->WriteIf(batch));
  EXPECT_FALSE(*db_->WriteIf(batch));
  EXPECT_EQ(Scan(), "b=2 ");
  EXPECT_EQ(db_->GetStats().writes_refused, 1);
  batch.Clear();
  EXPECT_OK(db_->Write(batch));
}

TEST_F(Conditions, OfTwoEqualKeysTheFirstIsPut) {
  Open();
  Put("old", "1");
  Flush();
  EXPECT_THAT(*db_->MultiPutIfAbsent({"new", "old", "new", ""}, "2"), ElementsAre(1, 0, 0, 1));
  EXPECT_EQ(Scan(), "=2 new=2 old=1 ");
  EXPECT_THAT(*db_->MultiContains({"old", "none", "new"}), ElementsAre(1, 0, 1));
  EXPECT_THAT(*db_->MultiPutIfAbsent(std::vector<std::string>()), testing::IsEmpty());
  EXPECT_ERROR(db_->MultiPutIfAbsent({"fine", std::string(kMaxKeyBytes + 1, 'k')}),
               kInvalidArgument, "over the limit");
  EXPECT_EQ(Get("fine"), kAbsent);
}

TEST_F(Conditions, EachKeyOfALargeCallIsLookedUpOnce) {
  Open();
  for (const uint64_t count : {1000, 10'000}) {
    std::vector<std::string> keys(count);
    for (uint64_t i = 0; i < count; ++i) keys[i] = Cat(count, "/", i / 2);
    const uint64_t before = db_->GetStats().keys_read;
    EXPECT_EQ(std::ranges::count(Need(db_->MultiPutIfAbsent(keys)), 1), count / 2);
    EXPECT_EQ(db_->GetStats().keys_read - before, count / 2);
  }
}

TEST_F(Conditions, APrefixMayBeEmptyOrEndInTheLastByte) {
  Open();
  const std::string longest(kMaxKeyBytes, '\xff');
  const auto delete_prefix = [&](std::string_view prefix) {
    WriteBatch batch;
    batch.DeletePrefix(prefix);
    Need(db_->Write(batch));
    return Need(db_->MultiContains({"", "a", "a\xff", "a\xff\xff", "b", "\xff", longest}));
  };
  Need(db_->MultiPutIfAbsent({"", "a", "a\xff", "a\xff\xff", "b", "\xff", longest}));
  Flush();
  EXPECT_THAT(delete_prefix(longest + "x"), ElementsAre(1, 1, 1, 1, 1, 1, 1));
  EXPECT_THAT(delete_prefix("a\xff"), ElementsAre(1, 1, 0, 0, 1, 1, 1));
  EXPECT_THAT(delete_prefix("\xff\xff"), ElementsAre(1, 1, 0, 0, 1, 1, 0));
  EXPECT_THAT(delete_prefix(""), testing::Each(0));
}

// The flush of a write that came after the read leaves the memtables unable to tell what changed.
TEST_F(Conditions, AWriteThatFlushesKeepOvertakingStillEnds) {
  OpenWithoutCompaction();
  Put("counter", "1");
  Flush();
  int reads = 0;
  bool is_nested = false;
  files_->SetHook([&, table = NamesEndingIn(".sst").at(0)](const FileCall& call) {
    if (call.kind != FileCall::kRead || !call.path.ends_with(table) ||
        std::exchange(is_nested, true))
      return std::nullopt;
    if (++reads <= 3) Put("other", ""), Flush();
    is_nested = false;
    return std::nullopt;
  });
  EXPECT_EQ(*db_->Increment("counter"), 2);
  EXPECT_EQ(reads, 4);
  files_->ClearFaults();
}

TEST_F(Counters, AreDecimalTextAndSeeTheirOwnBatch) {
  Open();
  EXPECT_EQ(*db_->Increment("a", -5), -5);
  WriteBatch batch;
  batch.Add("a", 2);
  batch.Add("a", 10);
  batch.Put("b", "40");
  batch.Add("b", 2);
  batch.Add("c", 1);
  batch.DeletePrefix("c");
  batch.Add("c", 3);
  ASSERT_OK(db_->Write(batch));
  EXPECT_EQ(Scan(), "a=7 b=42 c=3 ");
}

TEST_F(Counters, ASumThatCannotBeMadeRefusesItsWholeBatch) {
  Open();
  WriteBatch batch;
  batch.Put("other", "1");
  batch.Add("counter", 1);
  for (const char* value : {"", "ten", "1.5", " 1", "1 ", "+1", "9223372036854775808"}) {
    Put("counter", value);
    EXPECT_ERROR(db_->Write(batch), kFailedPrecondition,
                 Cat("key \"counter\": its value \"", value, "\" is not"));
  }
  Put("counter", Cat(INT64_MAX));
  EXPECT_ERROR(db_->Write(batch), kOutOfRange, "overflow");
  EXPECT_EQ(*db_->Increment("counter", INT64_MIN), -1);
  EXPECT_ERROR(db_->Increment("counter", INT64_MIN), kOutOfRange, "overflow");
  EXPECT_EQ(Scan(), "counter=-1 ");
}

TEST_F(Counters, KeepTheExpiryThatTheyWereMadeWith) {
  Open();
  const WriteOptions a_minute = {.ttl = absl::Minutes(1)};
  EXPECT_EQ(*db_->Increment("rate", 1, a_minute), 1);
  clock_->Advance(absl::Seconds(59));
  EXPECT_EQ(*db_->Increment("rate", 1, a_minute), 2);
  clock_->Advance(absl::Seconds(1));
  EXPECT_EQ(*db_->Increment("rate", 1, a_minute), 1);
}

TEST_F(KeptExpiry, CanBeReadChangedAndRemoved) {
  Open();
  EXPECT_EQ(*db_->GetExpiry("k"), std::nullopt);
  EXPECT_FALSE(*db_->SetExpiry("k", absl::Hours(1)));
  Put("k", "value");
  Flush();
  EXPECT_EQ(*db_->GetExpiry("k"), absl::InfiniteFuture());
  EXPECT_TRUE(*db_->SetExpiry("k", absl::Hours(1)));
  EXPECT_EQ(*db_->GetExpiry("k"), clock_->Now() + absl::Hours(1));
  EXPECT_ERROR(db_->SetExpiry("k", absl::ZeroDuration()), kInvalidArgument, "TTL must be positive");
  EXPECT_TRUE(*db_->SetExpiry("k", std::nullopt));
  clock_->Advance(absl::Hours(2));
  EXPECT_EQ(Get("k"), "value");
}

TEST_F(KeptExpiry, AnOverwriteDropsItUnlessAskedToKeepIt) {
  Open();
  Put("k", "1", {.ttl = absl::Hours(1)});
  const absl::Time expiry = clock_->Now() + absl::Hours(1);
  Put("k", "2", {.ttl = absl::Hours(5), .keep_ttl = true});
  EXPECT_TRUE(*db_->CompareAndSwap("k", "2", "3", {.keep_ttl = true}));
  EXPECT_EQ(*db_->GetExpiry("k"), expiry);
  EXPECT_TRUE(*db_->CompareAndSwap("k", "3", "4"));
  EXPECT_EQ(*db_->GetExpiry("k"), absl::InfiniteFuture());
}

// The first sync lasts until all the other writers are in line.
TEST(ConcurrentConditions, ShareASyncAndSeeEachOthersChanges) {
  constexpr int kFollowers = 7;
  const auto files = std::make_shared<SimFileSystem>();
  const auto clock = std::make_shared<SteppedClock>();
  const auto db = Need(OpenIn({files, clock}, "/store", {}));
  Need(db->Put("first", ""));
  std::latch syncing(1);
  files->SetHook([&](const FileCall& call) {
    if (call.kind == FileCall::kSyncFile && !syncing.try_wait()) {
      syncing.count_down();
      while (clock->waits() < kFollowers) std::this_thread::yield();
    }
    return std::nullopt;
  });
  std::atomic<int> winners = 0;
  RunThreads(1 + kFollowers, [&](int thread) {
    if (thread == 0) return Need(db->Put("second", "", {.sync = true}));
    syncing.wait();
    if (thread <= 4) winners += Need(db->PutIfAbsent("contested", "", {.sync = true}));
    if (thread > 4) Need(db->Increment("counter", 1, {.sync = true}));
  });
  files->ClearFaults();
  EXPECT_EQ(winners, 1);
  EXPECT_EQ(Need(db->Get("counter")), "3");
  EXPECT_EQ(db->GetStats().log_syncs, 2);
}

}  // namespace
}  // namespace winnow::test
