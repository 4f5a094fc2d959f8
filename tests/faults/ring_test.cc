// A busy store's rings and its unsynced logs, under crashes, damage and a full disk.
#include <filesystem>

#include "db/format/ring.h"
#include "tests/fixture/store_fixture.h"

namespace winnow::test {
namespace {

class RingFaults : public FaultFixture {
 protected:
  RingFaults() {
    files_->AllowMappings();
    tuning_.busy_log_bytes = 0;
    tuning_.ring_bytes = 4096;
  }

  void TendLogs() {
    while (executor_->RunOne(Executor::Lane::kLog)) {
    }
  }

  // Leaves the store in a log with a ring, and with a spare.
  void OpenBusy() {
    Open();
    for (const char* key : {"direct", "in the ring"}) {
      Put(key, "");
      TendLogs();
    }
    ring_ = NamesEndingIn(".ring").at(0);
    log_ = ring_.substr(0, ring_.size() - 4) + "log";
  }

  // Fills the memtable and goes on a little in the next, with no flush.
  void GoOnInTheNextLog() {
    for (int number = 0; NamesEndingIn(".ring").size() < 3; ++number, TendLogs())
      Need(Fill(number, number + 1, 100));
  }

  std::unique_ptr<DB> OpenReader() {
    return Need(OpenIn(NewEnvironment(), kStore, {.read_only = true}));
  }

  std::string ring_;
  std::string log_;
};

TEST_F(RingFaults, AFollowerSeesEachWriteThatHasReturnedAndReadsLittle) {
  OpenBusy();
  const auto reader = OpenReader();
  for (int number = 0; number < 600; ++number) {
    Need(Fill(number % 50, number % 50 + 1, number % 97 == 0 ? 1000 : 60));
    if (number % 40 == 0) executor_->RunDue();
    ASSERT_OK(reader->Refresh());
    ASSERT_TRUE(Holds(*reader, acknowledged_)) << number;
  }
  Flush();
  executor_->RunDue();
  ASSERT_OK(reader->Refresh());
  Put("one more", "");
  files_->TraceReads();
  ASSERT_OK(reader->Refresh());
  for (const TracedRead& read : files_->TakeReads()) EXPECT_LT(read.bytes, 200) << read.path;
}

TEST_F(RingFaults, AFollowerThatIsLappedReadsFromTheLog) {
  options_.write_buffer_size = 1 << 20;
  OpenBusy();
  Need(Fill(0, 20));
  const Contents before = acknowledged_;
  bool has_lapped = false;
  files_->SetHook([&](const FileCall& call) {
    const bool reads_records = call.kind == FileCall::kRead && call.path.ends_with(ring_) &&
                               call.offset >= kRingHeaderBytes;
    if (reads_records && !std::exchange(has_lapped, true)) Need(Fill(0, 300));
    return std::nullopt;
  });
  const auto reader = OpenReader();
  files_->ClearFaults();
  EXPECT_TRUE(has_lapped);
  EXPECT_GT(Need(ScanAll(*reader)).size(), before.size());
  ASSERT_OK(reader->Refresh());
  EXPECT_TRUE(Holds(*reader, acknowledged_));
}

TEST_F(RingFaults, WhatAFullDiskKeepsInTheRingOutlivesCloseAndAPowerLoss) {
  OpenBusy();
  files_->FailAll(FileCall::kAppend, {.error_number = ENOSPC, .bytes_written = 7}, ".log");
  absl::Status status;
  for (int number = 0; status.ok(); ++number, TendLogs()) status = Fill(number, number + 1);
  EXPECT_EQ(CauseOf(status), Cause::kDiskFull);
  EXPECT_GT(acknowledged_.size(), 20);
  ASSERT_OK(db_->Close());
  LosePower(1, Survival::kNothing);
  EXPECT_TRUE(Need(VerifyIn(NewEnvironment(), kStore)).ok());
  Open();
  EXPECT_TRUE(HoldsAcknowledged());
  EXPECT_THAT(NamesEndingIn(".ring"), testing::IsEmpty());
}

TEST_F(RingFaults, ABusyStoreWithNoReserveSeesTheDiskFillAndKeepsRoomForDeletes) {
  files_->SetCapacity(1 << 30);
  OpenBusy();
  for (int number = 0; number < 20; ++number, TendLogs()) Need(Fill(number, number + 1, 1000));
  files_->SetCapacity(files_->UsedBytes() + 60'000);
  absl::Status status;
  for (int number = 20; status.ok(); ++number, TendLogs()) status = Fill(number, number + 1, 1000);
  EXPECT_EQ(CauseOf(status), Cause::kDiskFull);
  EXPECT_THAT(status.message(), testing::Not(testing::HasSubstr(".log")));  // It was foreseen.
  files_->SetCapacity(files_->UsedBytes());
  EXPECT_OK(db_->DeleteRange("", "z"));
}

TEST_F(RingFaults, WritesGoOnInANewLogAfterADrainHasFailed) {
  OpenBusy();
  files_->FailNth(FileCall::kAppend, 1, {.bytes_written = 100}, log_);
  for (int number = 0; number < 100; ++number, TendLogs()) Need(Fill(number, number + 1));
  Put("synced", "", {.sync = true});
  LosePower(1, Survival::kNothing);
  Open();
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(RingFaults, AFaultInTheMappingLosesNothing) {
  for (uint64_t nth = 1; nth < 8; ++nth) {
    StartAfresh();
    OpenBusy();
    files_->FailNth(FileCall::kStore, nth, {.bytes_written = 9});
    Need(Fill(0, 10));
    Kill();
    Open();
    ASSERT_TRUE(HoldsAcknowledged()) << nth;
  }
}

TEST_F(RingFaults, ARecordThatTheRingHasLostStopsWrites) {
  OpenBusy();
  FlipBit(ring_, kRingHeaderBytes + kFileHeaderBytes + 15);
  EXPECT_ERROR(TryPut("synced", "", {.sync = true}), kDataLoss, ring_);
  EXPECT_ERROR(TryPut("refused", ""), kDataLoss, "until it is reopened");
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(RingFaults, DamageAfterAKillIsAnErrorAndRepairSavesTheRest) {
  OpenBusy();
  Need(Fill(0, 10));
  Kill();
  const Image image = TakeImage();
  const std::string path = PathOf(ring_);
  const std::pair<std::function<void()>, size_t> kinds[] = {
      {[&] { FlipBit(ring_, kRingHeaderBytes + kFileHeaderBytes + 15); }, 11},
      {[&] { FlipBit(ring_, kFileHeaderBytes + 1); }, 12},
      {[&] { files_->SetContents(path, image.at(ring_).substr(0, 3000)); }, 12},
      {[&] { files_->Erase(path); }, 1},
      {[&] { files_->Erase(PathOf("MANIFEST")); }, 12}};
  for (const auto& [damage, saved_keys] : kinds) {
    Restore(image);
    damage();
    EXPECT_ERROR(TryOpen(), kDataLoss, kStore);
    EXPECT_FALSE(Need(VerifyIn(NewEnvironment(), kStore)).ok());
    EXPECT_FALSE(Need(RepairIn(NewEnvironment(), kStore)).lost.empty());
    Open();
    EXPECT_EQ(Need(ScanAll(*db_)).size(), saved_keys);
  }
}

TEST_F(RingFaults, ALogThatAPowerLossCutsTakesTheNextWithIt) {
  OpenBusy();
  GoOnInTheNextLog();
  LosePower(1, Survival::kEverything);
  files_->SetContents(PathOf(ring_), "");
  files_->SetContents(PathOf(log_), files_->Contents(PathOf(log_)).substr(0, kFileHeaderBytes));
  Open();
  EXPECT_TRUE(Holds(*db_, {{"direct", {}}}));
  EXPECT_EQ(EventsOf(Event::Kind::kRecoveryLoss).size(), 1);
  EXPECT_EQ(NamesEndingIn(".damaged").size(), 2);
}

TEST_F(RingFaults, SuchALogIsDamagedIfTheNextWasSyncedOrThePowerStayedOn) {
  for (const bool is_synced : {true, false}) {
    StartAfresh();
    OpenBusy();
    const std::string empty_ring = files_->Contents(PathOf(ring_));
    GoOnInTheNextLog();
    Put("synced", "", {.sync = is_synced});
    Put("says so", "");
    is_synced ? LosePower(1, Survival::kEverything) : Kill();
    files_->SetContents(PathOf(ring_), empty_ring);
    files_->SetContents(PathOf(log_), files_->Contents(PathOf(log_)).substr(0, kFileHeaderBytes));
    EXPECT_ERROR(TryOpen(), kDataLoss, log_);
    EXPECT_FALSE(Need(RepairIn(NewEnvironment(), kStore)).lost.empty());
    Open();
    EXPECT_EQ(Get("says so"), "");
  }
}

TEST_F(RingFaults, ASyncMakesTheEndedLogsDurableToo) {
  options_.large_value_bytes = 90;
  Open();
  for (int number = 0; NamesEndingIn(".log").size() < 4; ++number, TendLogs())
    Need(Fill(number, number + 1, 100));
  Put("synced", "", {.sync = true});
  LosePower(1, Survival::kNothing);
  Open();
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST(RealRing, ThatIsCutUnderItsWriterGivesAnErrorAndNoSignal) {
  const TempDirectory directory;
  const auto db = Need(OpenIn({.tuning = {.busy_log_bytes = 0}}, directory.path(), {}));
  std::vector<std::filesystem::path> rings;
  for (int i = 0; rings.size() < 2 && i < 100'000; ++i) {
    Need(db->Put("key", "value"));
    rings.clear();
    for (const auto& file : std::filesystem::directory_iterator(directory.path())) {
      if (file.path().extension() == ".ring") rings.push_back(file.path());
    }
  }
  if (rings.size() < 2) GTEST_SKIP() << "this file system gets no ring";
  Need(db->Put("in the ring", ""));
  std::filesystem::resize_file(std::ranges::min(rings), 0);
  EXPECT_ERROR(db->Put("next", ""), kDataLoss, ".ring");
  EXPECT_TRUE(Need(db->Contains("in the ring")));
}

}  // namespace
}  // namespace winnow::test
