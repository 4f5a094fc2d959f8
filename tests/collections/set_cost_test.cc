// Counting, committing and dropping do the same work for a set of n items and one of 10n.
#include <functional>
#include <memory>

#include "tests/collections/set_fixture.h"
#include "tests/support/allocation_faults.h"

namespace winnow::test {
namespace {

class SetCost : public EitherSet {
 protected:
  // `prepare` gets an empty set and its size to be, and returns the call whose work is counted.
  using Call = std::function<void()>;
  void ExpectSameWork(const std::function<Call(Set&, int)>& prepare) {
    struct Work {
      uint64_t keys_read, iterators, changes, blocks, allocations;
    };
    const auto totals = [&] {
      const uint64_t allocations = AllocationsOfThisThread();
      const Stats stats = db_->GetStats();
      return Work{stats.keys_read, stats.iterators, stats.changes_written, stats.block_reads,
                  allocations};
    };
    Work work[2];
    for (const int tenfold : {0, 1}) {
      StartAfresh();
      Open();
      Set set = OpenIt();
      const Call call = prepare(set, tenfold ? 50'000 : 5'000);
      Settle();
      const Work before = totals();
      call();
      const Work after = totals();
      work[tenfold] = {after.keys_read - before.keys_read, after.iterators - before.iterators,
                       after.changes - before.changes, after.blocks - before.blocks,
                       after.allocations - before.allocations};
      EXPECT_EQ(work[tenfold].iterators, 0);
      EXPECT_LE(work[tenfold].blocks, 4);
      EXPECT_LT(work[tenfold].allocations, 200);
    }
    EXPECT_EQ(work[0].keys_read, work[1].keys_read);
    EXPECT_EQ(work[0].changes, work[1].changes);
  }
};
INSTANTIATE_TEST_SUITE_P(Set, SetCost, testing::Values("", "urls"), KindOfSet);

TEST_P(SetCost, OfARepeatIsOneLookupAndNoAllocation) {
  Open();
  Set set = OpenIt();
  const auto lookups_of_add = [&](bool is_new) {
    const uint64_t before = db_->GetStats().keys_read;
    const uint64_t allocations = AllocationsOfThisThread();
    EXPECT_EQ(Need(set.Add("https://example.com/a/page")), is_new);
    EXPECT_TRUE(is_new || AllocationsOfThisThread() == allocations);
    return db_->GetStats().keys_read - before;
  };
  EXPECT_EQ(lookups_of_add(/*is_new=*/true), 2);  // The item, and the set's count.
  EXPECT_EQ(lookups_of_add(/*is_new=*/false), 1);
}

TEST_P(SetCost, OfCounting) {
  ExpectSameWork([](Set& set, int size) -> Call {
    Need(set.AddMany(NumberedItems(0, size)));
    return [&set, size] { EXPECT_EQ(Need(set.Count()), size); };
  });
}

TEST_P(SetCost, OfCountingOnceNothingCanExpireAnyMore) {
  ExpectSameWork([&](Set& set, int size) -> Call {
    Need(set.AddMany(NumberedItems(0, size)));
    Need(set.Add("brief", {absl::Seconds(1)}));
    clock_->Advance(absl::Seconds(1));
    Need(db_->Compact());
    Open();
    set = OpenIt();
    Need(set.Count());
    return [&set, size] { EXPECT_EQ(Need(set.Count()), size); };
  });
}

TEST_P(SetCost, OfCommitting) {
  ExpectSameWork([](Set& set, int size) -> Call {
    const auto claim = std::make_shared<Claim>(set.NewClaim());
    Need(claim->AddMany(NumberedItems(0, size)));
    return [claim, &set, size] {
      Need(claim->Commit());
      EXPECT_EQ(Need(set.Count()), size);
    };
  });
}

TEST_P(SetCost, OfDropping) {
  ExpectSameWork([&](Set& set, int size) -> Call {
    Need(set.AddMany(NumberedItems(0, size)));
    return [&] { EXPECT_TRUE(Need(Set::Drop(*db_, GetParam()))); };
  });
  Settle();
  EXPECT_LT(db_->GetStats().table_bytes, 2000);
}

}  // namespace
}  // namespace winnow::test
