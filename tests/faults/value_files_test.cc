// Value files that are damaged, torn or on a full disk.
#include "db/backup.h"
#include "db/format/manifest.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"
#include "winnow/backup.h"

namespace winnow::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class ValueFileFaults : public FaultFixture {
 protected:
  static constexpr int kKeys = 6;
  static constexpr size_t kValueBytes = 40;

  ValueFileFaults() { options_.large_value_bytes = kValueBytes; }

  // One file whose addresses are in a table, and one whose addresses are in a log.
  void MakeClosedStore() {
    OpenWithoutCompaction();
    ASSERT_OK(Fill(0, kKeys / 2, kValueBytes));
    Flush();
    ASSERT_OK(Fill(kKeys / 2, kKeys, kValueBytes));
    Put("small", "value");
    db_.reset();
    image_ = TakeImage();
    names_ = NamesEndingIn(".val");
    ASSERT_EQ(names_.size(), 2);
  }

  // The keys whose reads fail, which must name the file. All the others must be right.
  std::vector<std::string> UnreadableKeys(const std::string& name) const {
    std::vector<std::string> keys;
    for (const auto& [key, stored] : acknowledged_) {
      EXPECT_TRUE(Need(db_->Contains(key)));
      const DB::GetResult value = db_->Get(key);
      EXPECT_EQ(db_->MultiGet(std::vector{key}).at(0), value);
      if (value.ok()) {
        EXPECT_EQ(*value, stored.value);
        continue;
      }
      EXPECT_ERROR(value, kDataLoss, name);
      keys.push_back(key);
    }
    EXPECT_EQ(ScanAll(*db_).ok(), keys.empty());
    return keys;
  }

  // Returns the keys that are gone. Each must have been reported.
  std::vector<std::string> Repair() {
    db_.reset();
    const RepairReport report = Need(RepairIn(NewEnvironment(), kStore));
    EXPECT_THAT(Need(VerifyIn(NewEnvironment(), kStore)).damage, IsEmpty());
    Open();
    Contents left = acknowledged_;
    std::vector<std::string> gone;
    for (const auto& entry : acknowledged_) {
      const std::string& key = entry.first;
      if (Need(db_->Contains(key))) continue;
      EXPECT_TRUE(std::ranges::any_of(report.lost, [&](const LostRange& lost) {
        return lost.begin <= key && (!lost.end || key < *lost.end);
      })) << key;
      left.erase(key);
      gone.push_back(key);
    }
    EXPECT_TRUE(Holds(*db_, left));
    return gone;
  }

  void ExpectRefusal(const std::string& name) {
    const Image before = TakeImage();
    for (const bool read_only : {true, false}) {
      options_.read_only = read_only;
      EXPECT_ERROR(TryOpen(), kDataLoss, name);
    }
    EXPECT_TRUE(TakeImage() == before);
  }

  Image image_;
  std::vector<std::string> names_;
};

TEST_F(ValueFileFaults, AFlippedBitInAnyByteCostsAtMostOneValue) {
  MakeClosedStore();
  for (const std::string& name : names_) {
    for (size_t offset = 0; offset < image_.at(name).size() && !HasFailure(); ++offset) {
      SCOPED_TRACE(Cat(name, " at offset ", offset));
      Restore(image_);
      FlipBit(name, offset, offset);
      const VerifyReport report = Need(VerifyIn(NewEnvironment(), kStore));
      ASSERT_EQ(report.damage.size(), 1);
      EXPECT_EQ(report.damage[0].file, PathOf(name));
      std::vector<std::string> unreadable;
      if (offset < kFileHeaderBytes) {
        ExpectRefusal(name);
      } else {
        Open();
        unreadable = UnreadableKeys(name);
        EXPECT_EQ(unreadable.size(), 1);
      }
      EXPECT_EQ(Repair(), unreadable);
    }
  }
}

TEST_F(ValueFileFaults, ACutOrMissingFileIsAnErrorAtOpenAndRepairSavesTheRest) {
  MakeClosedStore();
  for (const std::string& name : names_) {
    const std::string& bytes = image_.at(name);
    for (size_t length = 0; length < bytes.size() && !HasFailure(); ++length) {
      SCOPED_TRACE(Cat(name, " cut to ", length));
      Restore(image_);
      files_->SetContents(PathOf(name), bytes.substr(0, length));
      ExpectRefusal(name);
    }
    EXPECT_EQ(Repair().size(), 1);

    Restore(image_);
    files_->Erase(PathOf(name));
    ExpectRefusal(name);
    EXPECT_EQ(Repair().size(), kKeys / 2);
  }
}

TEST_F(ValueFileFaults, FilesWithSwappedNamesAreDetected) {
  MakeClosedStore();
  std::swap(image_.at(names_[0]), image_.at(names_[1]));
  Restore(image_);
  ExpectRefusal(".val");
  EXPECT_THAT(Repair(), IsEmpty());
}

TEST_F(ValueFileFaults, RepairFindsEveryValueWithoutTheManifestOrTheirBlock) {
  MakeClosedStore();
  files_->Erase(PathOf("MANIFEST"));
  EXPECT_THAT(Repair(), IsEmpty());
  Restore(image_);
  FlipBit(NamesEndingIn(".sst").at(0), kFileHeaderBytes);
  EXPECT_THAT(Repair(), IsEmpty());
}

TEST_F(ValueFileFaults, RepairNeverBringsBackADeadValue) {
  OpenWithoutCompaction();
  ASSERT_OK(Fill(0, kKeys, kValueBytes));
  Delete(NumberedKey(1));
  Put(NumberedKey(2), "small");
  Put("last", "");
  Flush();
  db_.reset();
  const Image image = TakeImage();
  const std::string table = NamesEndingIn(".sst").at(0);
  for (const bool is_gone : {false, true}) {
    Restore(image);
    is_gone ? files_->Erase(PathOf(table)) : FlipBit(table, kFileHeaderBytes);
    EXPECT_THAT(Repair(), testing::Contains(NumberedKey(2)));
    EXPECT_EQ(Get(NumberedKey(1)), kAbsent);
  }
}

TEST_F(ValueFileFaults, RepairOfOneValueUncoversNoOlderOneAndKeepsTheRestOfItsBatch) {
  for (const bool is_flushed : {false, true}) {
    StartAfresh();
    OpenWithoutCompaction();
    Put("a", "old"), Put("b", "old");
    Flush();
    WriteBatch batch;
    batch.Put("a", std::string(kValueBytes, 'a'));
    batch.Put("b", acknowledged_["b"].value = "new");
    ASSERT_OK(db_->Write(batch));
    if (is_flushed) Flush();
    db_.reset();
    FlipBit(NamesEndingIn(".val").at(0), kFileHeaderBytes + kValueBytes);
    EXPECT_THAT(Repair(), testing::ElementsAre("a"));
  }
}

TEST_F(ValueFileFaults, AfterAKillABadUnsyncedValueCostsOnlyItsOwnKey) {
  for (const bool is_cut : {false, true}) {
    StartAfresh();
    options_.read_only = false;
    Open();
    ASSERT_OK(Fill(0, 1, kValueBytes));
    ASSERT_OK(Fill(1, 50));
    Kill();
    const std::string name = NamesEndingIn(".val").at(0);
    is_cut ? files_->SetContents(PathOf(name), TakeImage().at(name).substr(0, kFileHeaderBytes))
           : FlipBit(name, kFileHeaderBytes + kValueBytes);
    EXPECT_FALSE(Need(VerifyIn(NewEnvironment(), kStore)).ok());
    for (const bool read_only : {true, false, true}) {
      options_.read_only = read_only;
      Open();
      EXPECT_THAT(UnreadableKeys(".val"), testing::ElementsAre(NumberedKey(0)));
      if (!read_only) LosePower(1, Survival::kNothing);
    }
    EXPECT_THAT(Repair(), testing::ElementsAre(NumberedKey(0)));
  }
}

TEST_F(ValueFileFaults, AFollowerReadsNoValueAndIsNotHeldUpByABadOne) {
  Open();
  const auto follower = Need(OpenIn(NewEnvironment(), kStore, {.read_only = true}));
  ASSERT_OK(Fill(0, kKeys, 1000));
  FlipBit(NamesEndingIn(".val").at(0), kFileHeaderBytes + kValueBytes);
  Put("later", "1");
  files_->TraceReads();
  ASSERT_OK(follower->Refresh());
  for (const TracedRead& read : files_->TakeReads()) {
    EXPECT_FALSE(read.path.ends_with(".val") && read.offset > 0);
  }
  EXPECT_EQ(Need(follower->Get("later")), "1");
  EXPECT_ERROR(follower->Get(NumberedKey(0)), kDataLoss, ".val");
}

TEST_F(ValueFileFaults, AFollowerOnAnotherHostFailsRatherThanStayingBehind) {
  Open();
  Put("first", std::string(kValueBytes, 'f'));
  Manifest manifest = Need(ParseManifest(files_->Contents(PathOf("MANIFEST"))));
  ++manifest.logs.back().boot;
  files_->SetContents(PathOf("MANIFEST"), EncodeManifest(manifest));
  const auto follower = Need(OpenIn(NewEnvironment(), kStore, {.read_only = true}));
  ASSERT_OK(Fill(0, 2, kValueBytes));
  const std::string name = NamesEndingIn(".val").at(0);
  FlipBit(name, files_->Contents(PathOf(name)).size() - 1);
  Put("later", "1");
  EXPECT_ERROR(follower->Refresh(), kDataLoss, ".log");
}

TEST_F(ValueFileFaults, ABadValueThatIsDeadHoldsUpNoBackup) {
  OpenWithoutCompaction();
  ASSERT_OK(Fill(0, kKeys, 1000));
  Flush();
  Put(NumberedKey(0), "small");
  FlipBit(NamesEndingIn(".val").at(0), kFileHeaderBytes + 500);
  ASSERT_OK(Backup(*db_, "/backups"));
  Need(RestoreIn(NewEnvironment(), "/backups", "/restored"));
  ASSERT_OK(CopyStore(*db_, "/copy"));
  for (const char* path : {"/restored", "/copy"}) {
    EXPECT_THAT(Need(VerifyIn(NewEnvironment(), path)).damage, IsEmpty());
    EXPECT_TRUE(Holds(*Need(OpenIn(NewEnvironment(), path, {})), acknowledged_));
  }
}

TEST_F(ValueFileFaults, ABackupBlamesUnreadableValuesAndNotTheQuarantineOfTheirTables) {
  MakeClosedStore();
  OpenWithoutCompaction();
  Flush();
  db_.reset();
  Manifest manifest = Need(ParseManifest(files_->Contents(PathOf("MANIFEST"))));
  for (ListedTable& table : manifest.tables) table.place = {Standing::kQuarantined};
  files_->SetContents(PathOf("MANIFEST"), EncodeManifest(manifest));
  OpenWithoutCompaction();
  files_->FailAll(FileCall::kRead, {EIO}, ".val");
  EXPECT_ERROR(Backup(*db_, "/backups"), kInternal, ".val: cannot read");
  files_->ClearFaults();
  EXPECT_OK(Backup(*db_, "/backups"));
}

TEST_F(ValueFileFaults, ACopySharesNoFileWithItsStoreAndRemovesThoseThatWereKilled) {
  MakeClosedStore();
  Open();
  files_->SetContents("/notes.partial-0123456789abcdef/mine.txt", "");
  files_->SetHook([&](const FileCall& call) {
    if (call.kind == FileCall::kRename) files_->Kill();
    return std::nullopt;
  });
  EXPECT_FALSE(db_->Checkpoint("/monday").ok());
  Kill();
  ASSERT_EQ(Need(files_->List("/")).size(), 3);
  Open();
  ASSERT_OK(CopyStore(*db_, "/tuesday"));
  EXPECT_THAT(Need(files_->List("/")),
              testing::ElementsAre("notes.partial-0123456789abcdef", "store", "tuesday"));
  for (const auto& [name, bytes] : TakeImage()) files_->SetContents(PathOf(name), "");
  EXPECT_TRUE(Holds(*Need(OpenIn(NewEnvironment(), "/tuesday", {})), acknowledged_));
}

TEST_F(ValueFileFaults, CollectionGoesRoundADamagedValueAndKeepsItsFile) {
  MakeClosedStore();
  const size_t last_byte = image_.at(names_[0]).size() - 1;
  FlipBit(names_[0], last_byte);
  tuning_.automatic_compaction = true;
  Open();
  Delete(NumberedKey(0));
  ASSERT_OK(db_->Compact());
  executor_->RunFor(absl::Minutes(1));
  ASSERT_EQ(EventsOf(Event::Kind::kDamage).size(), 1);
  EXPECT_ERROR(EventsOf(Event::Kind::kDamage)[0].status, kDataLoss, names_[0]);
  EXPECT_EQ(db_->GetStats().quarantined_tables, 0);
  EXPECT_EQ(UnreadableKeys(names_[0]).size(), 1);
  EXPECT_ERROR(Backup(*db_, "/backups"), kDataLoss, names_[0]);

  FlipBit(names_[0], last_byte);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(ValueFileFaults, AfterAPowerLossAnUnsyncedAddressWithNoValueIsATornTail) {
  Open();
  ASSERT_OK(Fill(0, 2, kValueBytes, {.sync = true}));
  const std::string name = NamesEndingIn(".val").at(0);
  const Contents synced = acknowledged_;
  const size_t synced_bytes = files_->Contents(PathOf(name)).size();
  ASSERT_OK(Fill(2, 3, kValueBytes));
  Put("later", "small");
  LosePower(1, Survival::kEverything);
  const Image image = TakeImage();
  for (size_t length = synced_bytes; length < image.at(name).size(); ++length) {
    Restore(image);
    files_->SetContents(PathOf(name), image.at(name).substr(0, length));
    EXPECT_THAT(Need(VerifyIn(NewEnvironment(), kStore)).damage, IsEmpty());
    Open();
    ASSERT_TRUE(Holds(*db_, synced)) << length;
  }
  Restore(image);
  files_->SetContents(PathOf(name), image.at(name).substr(0, synced_bytes - 1));
  ExpectRefusal(name);
}

TEST_F(ValueFileFaults, OnAFullDiskReadsGoOnAndWritesAndCollectionResume) {
  for (uint64_t capacity = 1000; capacity < 60'000 && !HasFailure(); capacity += 1789) {
    SCOPED_TRACE(capacity);
    StartAfresh();
    files_->SetCapacity(capacity);
    Open();
    absl::Status status;
    for (int i = 0; status.ok(); ++i) status = Fill(i * 2 / 3, i * 2 / 3 + 1, 700);
    EXPECT_ERROR(status, kResourceExhausted, kStore);
    for (int attempt = 0; attempt < 30; ++attempt) {
      Fill(0, 1, 700).IgnoreError();
      executor_->RunFor(absl::Seconds(1));
    }
    EXPECT_LE(TakeImage().size(), 30);
    EXPECT_TRUE(HoldsAcknowledged());

    files_->SetCapacity(SimFileSystem::kUnlimited);
    executor_->RunFor(absl::Seconds(10));
    ASSERT_OK(Fill(0, 30, 700));
    Put("after", "", {.sync = true});
    LosePower(capacity);
    Open();
    ASSERT_OK(db_->Compact());
    EXPECT_EQ(db_->GetStats().value_file_dead_bytes, 0);
    EXPECT_TRUE(HoldsAcknowledged());
  }
}

}  // namespace
}  // namespace winnow::test
