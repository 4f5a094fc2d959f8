#include "db/base/snapshot_list.h"
#include "db/format/file_names.h"
#include "db/format/manifest.h"
#include "table/file_header.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"
#include "winnow/backup.h"

namespace winnow::test {
namespace {

class LogFaults : public FaultFixture {
 protected:
  struct Moment {
    size_t log_bytes;
    Contents contents;
  };

  // Writes five records and kills the process. Returns the state before each, and after the last.
  std::vector<Moment> WriteRecordsAndDie(const WriteOptions& options) {
    EXPECT_OK(TryOpen());
    std::vector<Moment> moments = {{kFileHeaderBytes, {}}};
    for (int number = 0; number < 5; ++number) {
      EXPECT_OK(Fill(number, number + 1, 20, options));
      log_ = NamesEndingIn(".log").at(0);
      moments.push_back({files_->Contents(PathOf(log_)).size(), acknowledged_});
    }
    Kill();
    return moments;
  }

  std::string log_;
};

TEST_F(LogFaults, WritesGoOnInANewLogAfterAnAppendIsCutShort) {
  for (uint64_t written = 0; written < 80; ++written) {
    SCOPED_TRACE(written);
    StartAfresh();
    Open();
    Put("before", "1");
    const std::string log = NamesEndingIn(".log").back();
    files_->FailNth(FileCall::kAppend, 1, {.bytes_written = written}, ".log");
    EXPECT_ERROR(TryPut("cut short", "2"), kInternal, log);
    Put("after", "3", {.sync = true});
    EXPECT_NE(NamesEndingIn(".log").back(), log);
    ASSERT_TRUE(HoldsAcknowledged());
    LosePower(written);
    Open();
    ASSERT_TRUE(HoldsAcknowledged());
  }
}

TEST_F(LogFaults, AFailedSyncIsNeverRetriedAndStopsWritesAndDeletionsUntilReopening) {
  tuning_.flushed_runs_to_merge = 2;
  Open();
  ASSERT_OK(FillTable(0, 20));
  ASSERT_OK(FillTable(0, 20));
  const std::string log = NamesEndingIn(".log").back();
  files_->FailNth(FileCall::kSyncFile, 1, {}, ".log");
  EXPECT_ERROR(TryPut("doubtful", "", {.sync = true}), kInternal, log);

  const Image before = TakeImage();
  files_->SetHook([&](const FileCall& call) {
    EXPECT_FALSE(call.kind == FileCall::kSyncFile && call.path.ends_with(log));
    return std::nullopt;
  });
  executor_->RunFor(absl::Minutes(1));
  EXPECT_FALSE(TryPut("refused", "").ok());
  EXPECT_FALSE(TryPut("refused", "", {.sync = true}).ok());
  EXPECT_FALSE(db_->Compact().ok());
  EXPECT_TRUE(HoldsAcknowledged());
  EXPECT_FALSE(db_->Close().ok());
  for (const auto& [name, bytes] : before) {
    EXPECT_TRUE(name == "LOCK" || files_->Exists(PathOf(name))) << name;
  }

  // The doubtful record can be read back but is not on disk, so what follows must not rest on it.
  files_->ClearFaults();
  Open();
  ASSERT_OK_AND_ASSIGN(acknowledged_, ScanAll(*db_));
  EXPECT_GE(acknowledged_.size(), 20);
  Put("after", "", {.sync = true});
  LosePower(1);
  Open();
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(LogFaults, AWriteAfterATornTailSurvivesTheNextCrash) {
  const std::vector<Moment> moments = WriteRecordsAndDie({});
  const Image image = TakeImage();
  size_t whole = 0;
  for (size_t length = moments.front().log_bytes; length <= moments.back().log_bytes; ++length) {
    SCOPED_TRACE(length);
    if (whole + 1 < moments.size() && moments[whole + 1].log_bytes == length) ++whole;
    Restore(image);
    files_->SetContents(PathOf(log_), image.at(log_).substr(0, length));
    Open();
    acknowledged_ = moments[whole].contents;
    Put("after", "", {.sync = true});
    LosePower(length);
    Open();
    ASSERT_TRUE(HoldsAcknowledged());
    EXPECT_THAT(NamesEndingIn(".damaged"), testing::IsEmpty());
  }
}

TEST_F(LogFaults, DamageToTheOlderOfTwoLogsIsAnErrorAndNeverAHole) {
  Open();
  for (int number = 0; NamesEndingIn(".log").size() < 2; ++number) {
    ASSERT_OK(Fill(number, number + 1, 500));
  }
  Kill();
  const Image image = TakeImage();
  const std::string older = NamesEndingIn(".log").front();
  for (size_t offset = kFileHeaderBytes; offset < image.at(older).size(); offset += 37) {
    Restore(image);
    FlipBit(older, offset, offset);
    const absl::Status status = TryOpen();
    EXPECT_ERROR(status, kDataLoss, older);
    EXPECT_ERROR(status, kDataLoss, "offset");
  }
}

TEST_F(LogFaults, DamageBeforeARecordedSyncIsAnErrorThatNamesTheOffset) {
  const std::vector<Moment> moments = WriteRecordsAndDie({.sync = true});
  const Image image = TakeImage();
  // No record follows the last to say that it was synced.
  for (size_t record = 0; record < 4; ++record) {
    const size_t start = moments[record].log_bytes;
    for (size_t offset = start; offset < moments[record + 1].log_bytes; ++offset) {
      Restore(image);
      FlipBit(log_, offset, offset);
      const Image damaged = TakeImage();
      const absl::Status status = TryOpen();
      EXPECT_ERROR(status, kDataLoss, log_);
      EXPECT_ERROR(status, kDataLoss, Cat("offset ", start));
      ASSERT_TRUE(TakeImage() == damaged);
    }
  }
}

TEST_F(LogFaults, DamageToUnsyncedRecordsIsAnErrorIfThePowerStayedOn) {
  const std::vector<Moment> moments = WriteRecordsAndDie({});
  FlipBit(log_, moments[2].log_bytes);
  for (const bool read_only : {true, false}) {
    options_.read_only = read_only;
    EXPECT_ERROR(TryOpen(), kDataLoss, log_);
  }
  Need(RepairIn(NewEnvironment(), kStore));
  Open();
  acknowledged_.erase(NumberedKey(2));
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(LogFaults, AfterAPowerLossItGivesThePrefixAndKeepsAndReportsTheRest) {
  const std::vector<Moment> moments = WriteRecordsAndDie({});
  LosePower(1, Survival::kEverything);
  const Image image = TakeImage();
  for (size_t offset = moments[2].log_bytes; offset < moments[3].log_bytes; ++offset) {
    SCOPED_TRACE(offset);
    Restore(image);
    FlipBit(log_, offset, offset);
    const std::string damaged = files_->Contents(PathOf(log_));
    Open();
    EXPECT_TRUE(Holds(*db_, moments[2].contents));
    const std::vector<Event> losses = EventsOf(Event::Kind::kRecoveryLoss);
    ASSERT_EQ(losses.size(), 1);
    EXPECT_ERROR(losses[0].status, kDataLoss, log_);
    Open();
    EXPECT_EQ(files_->Contents(PathOf(log_ + ".damaged")), damaged);
  }
}

// A forked child of release 1 leaves such manifests.
TEST_F(LogFaults, RecordsPastTheNewestLogsRecordedLengthAreRecovered) {
  const std::vector<Moment> moments = WriteRecordsAndDie({.sync = true});
  Manifest manifest = Need(ParseManifest(files_->Contents(PathOf("MANIFEST"))));
  manifest.logs.back().closed_bytes = moments[1].log_bytes;
  files_->SetContents(PathOf("MANIFEST"), EncodeManifest(manifest));
  EXPECT_EQ(Need(VerifyIn(NewEnvironment(), kStore)).entries, 5);
  Open();
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(LogFaults, RecordsPastAnOlderLogsRecordedLengthAreReportedAndKept) {
  const std::vector<Moment> moments = WriteRecordsAndDie({.sync = true});
  Manifest manifest = Need(ParseManifest(files_->Contents(PathOf("MANIFEST"))));
  manifest.logs.back().closed_bytes = moments[1].log_bytes;
  const FileId next = {manifest.store_id, manifest.next_file_number++, 7};
  manifest.logs.push_back({next.number, next.identity});
  files_->SetContents(PathOf(LogName(next.number)), EncodeFileHeader(FileType::kLog, next));
  files_->SetContents(PathOf("MANIFEST"), EncodeManifest(manifest));
  const Image image = TakeImage();

  EXPECT_THAT(Need(VerifyIn(NewEnvironment(), kStore)).damage.at(0).message,
              testing::HasSubstr("4 intact records past"));
  Open();
  EXPECT_ERROR(EventsOf(Event::Kind::kRecoveryLoss).at(0).status, kDataLoss, log_);
  EXPECT_EQ(files_->Contents(PathOf(log_ + ".damaged")), image.at(log_));

  Restore(image);
  ASSERT_OK(RepairIn(NewEnvironment(), kStore));
  Open();
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(LogFaults, AValueThatHoldsALogIsNotMistakenForRecords) {
  WriteRecordsAndDie({.sync = true});
  const std::string other_log = files_->Contents(PathOf(log_));
  StartAfresh();
  Open();
  ASSERT_OK(db_->Put("backup", other_log));
  Kill();
  FlipBit(NamesEndingIn(".log").at(0), kFileHeaderBytes);
  Open();
  EXPECT_TRUE(Holds(*db_, {}));
}

}  // namespace
}  // namespace winnow::test
