// Crashes and faults at each file-system call in turn.
#include <functional>

#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

class EveryCall : public FaultFixture {
 protected:
  EveryCall() { tuning_.flushed_runs_to_merge = 2; }

  absl::Status Write(int number, bool sync) {
    const ChangeList changes = {
        {.key = NumberedKey(number % 5), .stored = {std::string(1500, 'v')}},
        {.key = "last", .stored = {Cat(number)}}};
    WriteBatch batch;
    for (const Change& change : changes) batch.Put(change.key, change.stored.value);
    absl::Status status = db_->Write(batch, {.sync = sync});
    status.ok() ? history_.Acknowledge(changes) : history_.Fail(changes);
    if (status.ok() && sync) history_.MarkDurable();
    return status;
  }

  // Creation, rotation, flush, compaction, Close and recovery. It stops at the first error.
  absl::Status LiveALife() {
    StartWithHook();
    for (int number = 0; number < 30; ++number) {
      if (number % 20 == 0) WINNOW_RETURN_IF_ERROR(TryOpen());
      WINNOW_RETURN_IF_ERROR(Write(number, number % 7 == 3));
      if (number % 3 == 0) executor_->RunDue();
    }
    WINNOW_RETURN_IF_ERROR(db_->Compact());
    return db_->Close();
  }

  // Runs `strike` before the nth call from when the hook is set.
  void PlanFor(uint64_t nth, std::function<std::optional<Fault>()> strike) {
    has_struck_ = false;
    hook_ = [this, nth, strike = std::move(strike)](const FileCall&) mutable {
      if (has_struck_ || --nth > 0) return std::optional<Fault>();
      has_struck_ = true;
      return strike();
    };
  }
  void PlanKill(uint64_t nth) {
    PlanFor(nth, [this] {
      files_->Kill();
      return std::nullopt;
    });
  }

  void StartWithHook() {
    StartAfresh();
    history_ = {};
    files_->SetHook(hook_);
  }

  testing::AssertionResult Recovers(bool lost_power) {
    if (const absl::Status status = TryOpen(); !status.ok()) return IsOk(status);
    const auto problem = history_.Recover(Need(ScanAll(*db_)), absl::UnixEpoch(), lost_power);
    return problem ? testing::AssertionFailure() << *problem : testing::AssertionSuccess();
  }

  History history_;
  SimFileSystem::Hook hook_;
  bool has_struck_ = true;
};

TEST_F(EveryCall, PowerLossKeepsEverySyncedWrite) {
  uint64_t nth = 1;
  for (; has_struck_; ++nth) {
    for (uint64_t seed = 0; seed < 4; ++seed) {
      PlanKill(nth);
      ASSERT_TRUE(LiveALife().ok() || has_struck_);
      LosePower(nth * 4 + seed, seed == 0 ? Survival::kNothing : Survival::kRandom);
      ASSERT_TRUE(Recovers(true)) << "call " << nth << ", seed " << seed;
    }
  }
  EXPECT_GT(nth, 100);
}

// The second process can read what the first never synced, and must not take it for durable.
TEST_F(EveryCall, AKillThenASyncWriteThenPowerLossKeepsEverything) {
  for (uint64_t nth = 1; has_struck_; ++nth) {
    SCOPED_TRACE(nth);
    PlanKill(nth);
    ASSERT_TRUE(LiveALife().ok() || has_struck_);
    Kill();
    ASSERT_TRUE(Recovers(false));
    ASSERT_OK(Write(100, true));
    LosePower(nth, Survival::kNothing);
    ASSERT_TRUE(Recovers(false));
  }
}

TEST_F(EveryCall, AFailureThenPowerLossKeepsEverySyncedWrite) {
  for (uint64_t nth = 1; has_struck_; ++nth) {
    for (const int error_number : {EIO, ENOSPC}) {
      SCOPED_TRACE(Cat("call ", nth, ", error ", error_number));
      PlanFor(nth, [=] { return Fault{.error_number = error_number, .bytes_written = 30}; });
      const absl::Status status = LiveALife();
      ASSERT_TRUE(status.ok() || has_struck_);
      if (db_ != nullptr) Write(100, true).IgnoreError();
      LosePower(nth);
      ASSERT_TRUE(Recovers(true));
    }
  }
}

TEST_F(EveryCall, PowerLossDuringRecoveryKeepsEverySyncedWrite) {
  for (uint64_t nth = 1; has_struck_; ++nth) {
    for (uint64_t seed = 0; seed < 8; ++seed) {
      hook_ = nullptr;
      StartWithHook();
      Open();
      for (int number = 0; number < 14; ++number) ASSERT_OK(Write(number, number == 12));
      Kill();
      PlanKill(nth);
      files_->SetHook(hook_);
      ASSERT_TRUE(TryOpen().ok() || has_struck_);
      LosePower(nth * 8 + seed);
      ASSERT_TRUE(Recovers(true)) << "call " << nth << ", seed " << seed;
    }
  }
}

class DirectorySync : public FaultFixture, public testing::WithParamInterface<Survival> {};

TEST_P(DirectorySync, FailingAfterTheManifestsRenameStopsWritesAndLosesNothing) {
  tuning_.automatic_compaction = false;
  Open();
  ASSERT_OK(FillTable(0, 30));
  ASSERT_OK(FillTable(20, 50));
  bool has_new_table = false;
  bool renamed = false;
  int failures = 0;
  files_->SetHook([&](const FileCall& call) -> std::optional<Fault> {
    EXPECT_FALSE(failures > 0 && call.kind == FileCall::kRemove) << call.path;
    has_new_table |= call.kind == FileCall::kCreateFile && call.path.ends_with(".sst");
    renamed |= has_new_table && call.kind == FileCall::kRename;
    if (!renamed || call.kind != FileCall::kSyncDirectory) return std::nullopt;
    ++failures;
    return Fault{};
  });
  EXPECT_ERROR(db_->Compact(), kInternal, kStore);
  executor_->RunFor(absl::Minutes(1));
  EXPECT_FALSE(TryPut("refused", "").ok());
  EXPECT_TRUE(HoldsAcknowledged());
  EXPECT_FALSE(db_->Close().ok());
  db_.reset();
  EXPECT_EQ(failures, 1);

  LosePower(1, GetParam());
  Open();
  EXPECT_EQ(TableCount(*db_), GetParam() == Survival::kEverything ? 1 : 2);
  EXPECT_TRUE(HoldsAcknowledged());
  EXPECT_OK(TryPut("accepted", ""));
}

INSTANTIATE_TEST_SUITE_P(Rename, DirectorySync,
                         testing::Values(Survival::kEverything, Survival::kNothing),
                         [](const auto& info) {
                           return info.param == Survival::kNothing ? "Lost" : "Kept";
                         });

}  // namespace
}  // namespace winnow::test
