// A wall clock that is wrong for a while.
#include "tests/fixture/store_fixture.h"
#include "tests/support/sim_file_system.h"
#include "tests/support/test_util.h"
#include "winnow/backup.h"

namespace winnow::test {
namespace {

class WrongClock : public StoreFixture {
 protected:
  static constexpr absl::Duration kTenYears = absl::Hours(24 * 3650);

  // Whether a key that is due in an hour by the wall clock is there now, and gone after that hour.
  bool KeepsTime() {
    WriteBatch batch;
    batch.PutUntil("due", "1", clock_->Now() + absl::Hours(1));
    Need(db_->Write(batch));
    const bool is_there = Get("due") == "1";
    clock_->Advance(absl::Hours(1));
    return is_there && Get("due") == kAbsent;
  }

  // Leaves "old" with a value under one that has expired only by the wrong clock.
  void ExpireAKeyEarly() {
    OpenWithoutCompaction();
    Put("old", "first");
    Flush();
    Put("old", "second", {.ttl = absl::Hours(24)});
    Put("lasting", "1", {.ttl = 2 * kTenYears});
    clock_->Jump(kTenYears);
    ASSERT_EQ(Get("old"), kAbsent);
    db_.reset();
    clock_->Jump(-kTenYears);
  }
};

TEST_F(WrongClock, LeavesNoTraceWhileNoKeyCanExpire) {
  for (const bool reopen : {false, true}) {
    StartAfresh();
    Open();
    clock_->Jump(kTenYears);
    Put("key", "value");
    const Snapshot snapshot = db_->GetSnapshot();
    Settle();
    EXPECT_EQ(Scan(), "key=value ");
    EXPECT_EQ(db_->GetStats().time, std::nullopt);
    clock_->Jump(-kTenYears);
    if (reopen) Open();
    EXPECT_TRUE(KeepsTime());
  }
}

TEST_F(WrongClock, IsUndoneByRewindingWhichRevivesNoKey) {
  ExpireAKeyEarly();
  Open();
  EXPECT_EQ(db_->GetStats().time, clock_->Now() + kTenYears);
  EXPECT_FALSE(KeepsTime());

  options_.rewind_time = true;
  Open();
  Kill();
  options_.rewind_time = false;
  Open();
  EXPECT_EQ(db_->GetStats().time, clock_->Now());
  EXPECT_EQ(Scan(), "lasting=1 ");
  EXPECT_TRUE(KeepsTime());
}

TEST_F(WrongClock, ARewindMayLosePowerAtAnyCall) {
  ExpireAKeyEarly();
  const Image image = TakeImage();
  for (uint64_t nth = 1, calls = 1; calls >= nth - 1; ++nth) {
    Restore(image);
    calls = 0;
    files_->SetHook([&](const FileCall&) {
      if (++calls == nth) files_->Kill();
      return std::nullopt;
    });
    options_.rewind_time = true;
    TryOpen().IgnoreError();
    LosePower(nth);
    options_.rewind_time = false;
    Open();
    ASSERT_EQ(Scan(), "lasting=1 ") << "call " << nth;
  }
}

TEST_F(WrongClock, CannotBeRewoundByAReader) {
  options_ = {.read_only = true, .rewind_time = true};
  EXPECT_ERROR(TryOpen(), kInvalidArgument, "rewind_time");
}

}  // namespace
}  // namespace winnow::test
