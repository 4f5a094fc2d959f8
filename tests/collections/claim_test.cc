#include <atomic>

#include "table/table.h"
#include "tests/collections/set_fixture.h"

namespace winnow::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;

class Claims : public EitherSet {
 protected:
  size_t EntriesWithAClaim() const {
    size_t count = 0;
    for (const std::string& name : NamesEndingIn(".sst")) {
      const Table table = Need(Table::Open(*files_, PathOf(name)));
      for (const auto& [claim, entries] : table.properties().claims) count += entries;
    }
    return count;
  }

  const Names items_ = NumberedItems(0, 20'000);
};
INSTANTIATE_TEST_SUITE_P(Set, Claims, testing::Values("", "urls"), KindOfSet);

TEST_P(Claims, ShowInNoReadUntilTheirCommit) {
  Set set = OpenIt();
  Claim claim = set.NewClaim();
  EXPECT_THAT(Need(claim.AddMany(items_)), Each(1));
  for (int round = 0; round < 2; ++round, Need(db_->Compact())) {
    EXPECT_THAT(ItemsOf(set), IsEmpty());
    EXPECT_THAT(Need(set.ContainsMany(items_)), Each(0));
    EXPECT_THAT(Need(set.AddMany(items_)), Each(0));
    EXPECT_FALSE(Need(set.ExportFilter(1e-6)).MayContain(items_[0]));
    EXPECT_EQ(Need(set.Explain(items_[0])).steps.back().outcome, Explanation::Outcome::kClaimed);
    EXPECT_EQ(Scan(), "");
    EXPECT_EQ(Get(items_[0]), kAbsent);
  }
  Need(db_->Checkpoint("/copy"));
  Need(claim.Commit());
  EXPECT_EQ(ItemsOf(set), items_);
  const auto copy = Need(OpenIn(NewEnvironment(), "/copy", {}));
  EXPECT_THAT(Need(Need(Set::Open(*copy, GetParam())).AddMany(items_)), Each(1));
}

TEST_P(Claims, ThatAreReleasedGiveTheirSpaceBack) {
  Set set = OpenIt();
  Claim claim = set.NewClaim();
  Need(claim.AddMany(items_));
  Settle();
  const uint64_t held_bytes = db_->GetStats().table_bytes;
  claim.Release();
  Settle();
  EXPECT_LT(db_->GetStats().table_bytes, held_bytes / 10);
}

TEST_P(Claims, OfADeadProcessGiveTheirSpaceBack) {
  Claim claim = OpenIt().NewClaim();
  Need(claim.AddMany(items_));
  Settle();
  const uint64_t held_bytes = db_->GetStats().table_bytes;
  Kill();
  Open();
  executor_->RunFor(absl::Minutes(1));
  EXPECT_LT(db_->GetStats().table_bytes, held_bytes / 10);
}

TEST_P(Claims, ThatAreCommittedLeaveNoTraceAfterACompaction) {
  Set set = OpenIt();
  for (int first = 0; first < 20'000; first += 100) {
    Claim claim = set.NewClaim();
    Need(claim.AddMany(NumberedItems(first, first + 100)));
    if (first % 1000 == 0) Flush();
    Need(claim.Commit());
  }
  Need(db_->Compact());
  Need(db_->Compact());
  EXPECT_EQ(EntriesWithAClaim(), 0);
  EXPECT_LT(db_->GetStats().table_keys, 20'000 + 10);
  EXPECT_EQ(ItemsOf(set), items_);
}

TEST_P(Claims, ComeAgainIfRepairLosesTheirCommit) {
  OpenWithoutCompaction();
  Claim claim = OpenIt().NewClaim();
  Need(claim.AddMany({"a", "b"}));
  Flush();
  Need(claim.Commit());
  Flush();
  Need(db_->Close());
  files_->Erase(PathOf(NamesEndingIn(".sst").back()));
  Need(RepairIn(NewEnvironment(), kStore));
  Open();
  // A later claim must not be taken for that one.
  Set set = OpenIt();
  for (const std::string& item : NumberedItems(0, 10)) {
    Claim later = set.NewClaim();
    Need(later.Add(item));
    Need(later.Commit());
  }
  EXPECT_EQ(ItemsOf(set), NumberedItems(0, 10));
  EXPECT_THAT(Need(set.AddMany({"a", "b"})), Each(1));
}

TEST_P(Claims, AreCountedOnceIfAPutTakesTheirItem) {
  Set set = OpenIt();
  Claim kept = set.NewClaim();
  Claim released = set.NewClaim();
  Need(kept.Add("a"));
  Need(released.Add("b"));
  const Member members[] = {{"a"}, {"b"}};
  Need(set.Put(members, IfPresent::kReplace));
  released.Release();
  EXPECT_THAT(ItemsOf(set), ElementsAre("a", "b"));
  Need(kept.Commit());
  EXPECT_THAT(ItemsOf(set), ElementsAre("a", "b"));
}

TEST_P(Claims, MayBeCommittedAgainAfterAnError) {
  Set set = OpenIt();
  Claim claim = set.NewClaim();
  Need(claim.Add("a"));
  files_->FailNth(FileCall::kAppend, 1, {ENOSPC}, ".log");
  EXPECT_ERROR(claim.Commit(), kResourceExhausted, "");
  EXPECT_FALSE(Need(set.Contains("a")));
  executor_->RunFor(absl::Seconds(10));
  EXPECT_OK(claim.Commit());
  EXPECT_THAT(ItemsOf(set), ElementsAre("a"));
}

TEST_P(Claims, ConcurrentWorkersEachFinishAnItemOnce) {
  constexpr int kItems = 3000;
  real_threads_ = true;
  options_.write_buffer_size = 16 << 10;
  Open();
  Set set = OpenIt();
  std::vector<std::atomic<int>> finished(kItems);
  RunThreads(4, [&](int thread) {
    SimRandom random(thread);
    for (int round = 0; round < 300; ++round) {
      const int first = static_cast<int>(random.Below(kItems - 20));
      const Names items = NumberedItems(first, first + 20);
      Claim claim = set.NewClaim();
      const Flags is_new = Need(thread == 0 ? set.AddMany(items) : claim.AddMany(items));
      if (thread != 0 && random.OneIn(3)) continue;
      Need(claim.Commit());
      for (int i = 0; i < 20; ++i) finished[first + i] += is_new[i];
      EXPECT_LE(Need(set.Count()), kItems);
    }
  });
  Names wanted;
  for (int i = 0; i < kItems; ++i) wanted.insert(wanted.end(), finished[i], NumberedKey(i));
  EXPECT_EQ(ItemsOf(set), wanted);
}

}  // namespace
}  // namespace winnow::test
