// Flushes and compactions that fail, and disks that fill.
#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

class JobFaults : public FaultFixture {
 protected:
  // Leaves a memtable that waits to be flushed.
  void FillUntilRotation() {
    for (int number = 0; NamesEndingIn(".log").size() < 2; ++number) {
      ASSERT_OK(Fill(number, number + 1, 500));
    }
  }

  // Writes until one fails, and returns its error.
  absl::Status FillUntilError() { return Fill(0, 100'000, 200); }
};

TEST_F(JobFaults, ACompactionThatCannotReadABlockFailsAndKeepsItsInputs) {
  tuning_.automatic_compaction = false;
  tuning_.block_bytes = 200;
  Open();
  for (int table = 0; table < 3; ++table) ASSERT_OK(FillTable(table * 20, table * 20 + 50));
  const std::vector<std::string> inputs = NamesEndingIn(".sst");
  for (const std::string& input : inputs) {
    files_->FailNth(FileCall::kRead, 1, {}, input);
    EXPECT_ERROR(db_->Compact(), kInternal, input);
    executor_->RunDue();
    EXPECT_EQ(NamesEndingIn(".sst"), inputs);
    EXPECT_TRUE(HoldsAcknowledged());
  }
  ASSERT_OK(db_->Compact());
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(JobFaults, AnUnfinishedTableOrManifestIsDiscardedAndTriedAgainWithBackOff) {
  for (const char* file : {".sst", "MANIFEST"}) {
    for (const auto kind : {FileCall::kCreateFile, FileCall::kAppend, FileCall::kSyncFile}) {
      SCOPED_TRACE(Cat("cannot ", NameOf(kind), " ", file));
      StartAfresh();
      Open();
      FillUntilRotation();
      const Image before = TakeImage();
      files_->FailAll(kind, {.bytes_written = 10}, file);
      executor_->RunFor(absl::Minutes(1));
      const std::vector<Event> failures = EventsOf(Event::Kind::kJobFailed);
      ASSERT_GE(failures.size(), 6);
      EXPECT_LE(failures.size(), 100);
      EXPECT_ERROR(failures.back().status, kInternal, file);
      EXPECT_TRUE(TakeImage() == before);

      files_->ClearFaults();
      executor_->RunFor(absl::Seconds(10));
      EXPECT_EQ(TableCount(*db_), 1);
      Put("after", "", {.sync = true});
      LosePower(1);
      Open();
      EXPECT_TRUE(HoldsAcknowledged());
    }
  }
}

TEST_F(JobFaults, AWriterStalledBehindAFailingFlushGetsItsError) {
  Open();
  files_->FailAll(FileCall::kAppend, {}, ".sst");
  EXPECT_ERROR(FillUntilError(), kInternal, ".sst");
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(JobFaults, AWriterStalledBehindAFailingCompactionGetsItsError) {
  tuning_.table_bytes = 1 << 20;  // The first table is too small to move, so the merge needs it.
  Open();
  ASSERT_OK(FillTable(0, 10));
  const std::string first_table = NamesEndingIn(".sst").front();
  files_->FailAll(FileCall::kRead, {ESTALE}, first_table);
  absl::Status status;
  for (int round = 0; status.ok() && round < 1000; ++round) status = Fill(0, 10, 2000);
  EXPECT_ERROR(status, kInternal, first_table);
  files_->ClearFaults();
  executor_->RunFor(absl::Seconds(10));
  EXPECT_OK(Fill(0, 10, 2000));
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(JobFaults, StalledWritersResumeWhenFlushedRunsDrainAndDeeperWorkRemains) {
  // A run that is due to be merged into an older one, in many slices, under too many flushed runs.
  tuning_ = {.table_bytes = 2000};
  options_.write_buffer_size = 1 << 20;
  OpenWithoutCompaction();
  for (const int keys : {3900, 4000}) {
    ASSERT_OK(Fill(0, keys, 100));
    ASSERT_OK(db_->Compact("", NumberedKey(keys == 3900 ? keys : 1)));
  }
  for (int table = 0; table < 4; ++table) ASSERT_OK(FillTable(0, 10));
  tuning_ = {.table_bytes = 2000,
             .slice_bytes = 1000,
             .flushed_runs_to_merge = 2,
             .slowdown_runs = 3,
             .stop_runs = 4};
  int stalls = 0;
  int compactions_since_drained = 0;
  options_.on_event = [&](const Event& event) {
    stalls += event.kind == Event::Kind::kStall ? 1 : 0;
    if (event.kind != Event::Kind::kCompaction) return;
    compactions_since_drained += db_->GetStats().sorted_runs < 6 ? 1 : 0;
  };
  Open();
  for (int number = 0; stalls == 0 && number < 1000; ++number) {
    ASSERT_OK(Fill(number, number + 1, 100));
  }
  EXPECT_EQ(stalls, 1);
  EXPECT_EQ(compactions_since_drained, 1);
  ASSERT_OK(db_->WaitForCompaction());
  EXPECT_GT(compactions_since_drained, 5);
  EXPECT_TRUE(HoldsAcknowledged());
  db_.reset();
}

using FullDisk = JobFaults;

TEST_F(FullDisk, ReadsGoOnRetriesBackOffAndWritesResumeWhenSpaceReturns) {
  for (uint64_t capacity = 1000; capacity < 120'000; capacity += 3571) {
    SCOPED_TRACE(capacity);
    StartAfresh();
    files_->SetCapacity(capacity);
    Open();
    EXPECT_ERROR(FillUntilError(), kResourceExhausted, kStore);
    EXPECT_TRUE(HoldsAcknowledged());
    const uint64_t creations = files_->Count(FileCall::kCreateFile);
    executor_->RunFor(absl::Minutes(1));
    EXPECT_LT(files_->Count(FileCall::kCreateFile) - creations, 300);

    files_->SetCapacity(SimFileSystem::kUnlimited);
    executor_->RunFor(absl::Seconds(10));
    ASSERT_OK(Fill(0, 100, 200));
    Put("after", "", {.sync = true});
    LosePower(capacity);
    Open();
    EXPECT_TRUE(HoldsAcknowledged());
  }
}

TEST_F(FullDisk, TheFirstWritesAfterSpaceReturnsDoNotGetAnOldError) {
  Open();
  FillUntilRotation();
  files_->FailAll(FileCall::kAppend, {ENOSPC}, ".sst");
  EXPECT_ERROR(FillUntilError(), kResourceExhausted, ".sst");
  executor_->RunFor(absl::Minutes(1));
  files_->ClearFaults();
  const absl::Duration before = clock_->Elapsed();
  EXPECT_OK(Fill(0, 500, 200));
  EXPECT_EQ(clock_->Elapsed(), before) << "a writer sat out the back-off";
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(FullDisk, WritesThatKeepFailingLeaveNoPileOfFiles) {
  Open();
  ASSERT_OK(Fill(0, 10));
  files_->SetCapacity(files_->UsedBytes() + 3000);
  for (int attempt = 0; attempt < 200; ++attempt) {
    EXPECT_ERROR(TryPut("large", std::string(4000, 'v')), kResourceExhausted, kStore);
    executor_->RunFor(absl::Milliseconds(100));
  }
  EXPECT_LE(TakeImage().size(), 8);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(FullDisk, OpenServesReadsAndAcceptsWritesOnceThereIsSpace) {
  Open();
  ASSERT_OK(FillTable(0, 50));
  ASSERT_OK(Fill(40, 90));
  Kill();
  files_->SetCapacity(0);
  for (int attempt = 0; attempt < 2; ++attempt) {
    Open();
    EXPECT_TRUE(HoldsAcknowledged());
    EXPECT_ERROR(TryPut("refused", ""), kResourceExhausted, kStore);
  }
  files_->SetCapacity(SimFileSystem::kUnlimited);
  executor_->RunFor(absl::Seconds(10));
  Put("accepted", "", {.sync = true});
  LosePower(1, Survival::kNothing);
  Open();
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(FullDisk, AFailedCheckpointLeavesNothingBehind) {
  Open();
  ASSERT_OK(FillTable(0, 50));
  ASSERT_OK(Fill(40, 90));
  files_->SetCapacity(files_->UsedBytes() + 100);
  EXPECT_ERROR(db_->Checkpoint("/backup"), kResourceExhausted, "/backup");
  EXPECT_THAT(*files_->List("/"), testing::ElementsAre("store"));
}

}  // namespace
}  // namespace winnow::test
