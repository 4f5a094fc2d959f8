// Backups under crashes, failed calls and damage.
#include <functional>
#include <set>

#include "tests/db/backup/backup_fixture.h"

namespace winnow::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;

enum class Mishap { kPowerLoss, kKill, kIoError, kFullDisk };

class BackupAtEveryCall : public BackupFixture, public testing::WithParamInterface<Mishap> {
 protected:
  // For each file-system call of `act` in turn, and then for none: starts from MakeTwoBackups and
  // `prepare`, lets the mishap strike at that call, and tells `check` whether `act` succeeded.
  void StrikeEachCall(const std::function<void()>& prepare,
                      const std::function<absl::Status()>& act,
                      const std::function<void(bool)>& check) {
    const uint64_t seeds = GetParam() == Mishap::kPowerLoss ? 4 : 1;
    uint64_t nth = 1;
    for (bool struck = true; struck && !HasFailure(); ++nth) {
      for (uint64_t seed = 0; seed < seeds; ++seed) {
        SCOPED_TRACE(Cat("call ", nth, ", seed ", seed));
        MakeTwoBackups();
        prepare();
        uint64_t calls = 0;
        files_->SetHook([&](const FileCall&) { return ++calls == nth ? Strike() : std::nullopt; });
        const absl::Status status = act();
        files_->ClearFaults();
        struck = calls >= nth;
        EXPECT_TRUE(status.ok() || (struck && !absl::IsDataLoss(status))) << status;
        seed_of_loss_ = nth * seeds + seed;
        if (GetParam() == Mishap::kKill) Kill();
        if (GetParam() == Mishap::kPowerLoss) {
          LosePower(seed_of_loss_, seed == 0 ? Survival::kNothing : Survival::kRandom);
        }
        check(status.ok());
      }
    }
    EXPECT_GT(nth, 20);
  }

  uint64_t seed_of_loss_ = 0;

 private:
  std::optional<Fault> Strike() {
    if (GetParam() == Mishap::kIoError) return Fault{EIO, 30, /*renames_anyway=*/true};
    if (GetParam() == Mishap::kFullDisk) return Fault{ENOSPC, 30};
    files_->Kill();
    return std::nullopt;
  }
};

TEST_P(BackupAtEveryCall, TheFirstBackupIsWholeOrMissing) {
  StrikeEachCall([&] { files_->Erase("/disk"); },
                 [&] { return Backup(*db_, kRepository).status(); },
                 [&](bool succeeded) {
                   backed_up_[1] = acknowledged_;
                   if (succeeded || files_->Exists(InRepository("000001.backup"))) {
                     EXPECT_TRUE(Restores(1));
                   }
                   Open();
                   const uint64_t id = BackUp().backup.id;
                   EXPECT_THAT(Leftovers(), IsEmpty());
                   LosePower(seed_of_loss_, Survival::kNothing);
                   EXPECT_TRUE(Restores(id));
                 });
}

TEST_P(BackupAtEveryCall, ALaterBackupLeavesTheOthersWhole) {
  StrikeEachCall([&] { backed_up_[3] = acknowledged_; },
                 [&] { return Backup(*db_, kRepository).status(); },
                 [&](bool succeeded) {
                   EXPECT_THAT(Ids(), IsSupersetOf({1, 2}));
                   EXPECT_TRUE(!succeeded || Ids().back() == 3);
                   EXPECT_TRUE(AllRestore());
                   ASSERT_OK(Prune(3));
                   EXPECT_THAT(Leftovers(), IsEmpty());
                 });
}

TEST_P(BackupAtEveryCall, APruneLeavesWholeBackups) {
  StrikeEachCall([&] { BackUp(); }, [&] { return Prune(1).status(); },
                 [&](bool succeeded) {
                   // What this one removes must be safe even if the last was not synced.
                   ASSERT_OK(Prune(3));
                   EXPECT_THAT(Leftovers(), IsEmpty());
                   LosePower(seed_of_loss_);
                   EXPECT_THAT(Ids(), Contains(3));
                   EXPECT_TRUE(!succeeded || Ids().size() == 1);
                   EXPECT_TRUE(AllRestore());
                 });
}

TEST_P(BackupAtEveryCall, ABackupAfterAnUnfinishedPruneLeavesWholeBackups) {
  const auto remove_unsynced = [&] {
    backed_up_[3] = acknowledged_;
    Need(files_->Remove(InRepository("000001.backup")));
  };
  StrikeEachCall(
      remove_unsynced, [&] { return Backup(*db_, kRepository).status(); },
      [&](bool) { EXPECT_TRUE(AllRestore()); });
}

TEST_P(BackupAtEveryCall, ARestoreIsWholeOrCanBeRepeated) {
  const auto leave_a_restore_unfinished = [&] {
    files_->SetContents(PathIn(kTarget, "restore.tmp/000002.sst"), "half");
    files_->SetContents(PathIn(kTarget, "000099.sst"), "of another backup");
  };
  const auto check = [&](bool succeeded) {
    if (!succeeded && !files_->Exists(PathIn(kTarget, "MANIFEST"))) {
      EXPECT_FALSE(OpenIn(NewEnvironment(), kTarget, {.read_only = true}).ok());
      ASSERT_OK(TryRestore());
      EXPECT_EQ(NamesIn(kTarget).size(), TablesOf(2).size() + 1);
    }
    EXPECT_TRUE(TargetHolds(backed_up_[2]));
  };
  StrikeEachCall([] {}, [&] { return TryRestore().status(); }, check);
  StrikeEachCall(
      leave_a_restore_unfinished, [&] { return TryRestore().status(); }, check);
}

std::string NameOfMishap(const testing::TestParamInfo<Mishap>& info) {
  constexpr const char* kNames[] = {"PowerLoss", "Kill", "IoError", "FullDisk"};
  return kNames[static_cast<size_t>(info.param)];
}

INSTANTIATE_TEST_SUITE_P(Mishaps, BackupAtEveryCall,
                         testing::Values(Mishap::kPowerLoss, Mishap::kKill, Mishap::kIoError,
                                         Mishap::kFullDisk),
                         NameOfMishap);

class BackupDamage : public BackupFixture {
 protected:
  void FlipInRepository(const std::string& name, size_t offset) {
    std::string bytes = files_->Contents(InRepository(name));
    bytes.at(offset) = static_cast<char>(bytes.at(offset) ^ (1 << (offset % 8)));
    files_->SetContents(InRepository(name), bytes);
  }
};

TEST_F(BackupDamage, SlowAFlippedBitInAnyByteFailsJustTheRestoresThatNeedIt) {
  MakeTwoBackups();
  std::set<std::string> needed = TablesOf(2);
  needed.insert("000002.backup");
  for (const auto& [name, bytes] : RepositoryImage()) {
    const size_t step = needed.contains(name) ? 1 : 100;
    for (size_t offset = 0; offset < bytes.size(); offset += step) {
      SCOPED_TRACE(Cat(name, " at ", offset));
      FlipInRepository(name, offset);
      files_->Erase(kTarget);
      if (needed.contains(name)) {
        EXPECT_ERROR(TryRestore(), kDataLoss, InRepository(name));
        ASSERT_TRUE(!files_->Exists(kTarget) || NamesIn(kTarget).empty());
      } else {
        ASSERT_TRUE(Restores(2));
      }
      FlipInRepository(name, offset);
    }
  }
}

TEST_F(BackupDamage, TheNextBackupReplacesADamagedMissingOrSwappedTable) {
  MakeTwoBackups();
  const std::string name = *TablesOf(1).begin();
  const std::string sound = files_->Contents(InRepository(name));
  const auto expect_replaced = [&] {
    EXPECT_EQ(BackUp().tables_replaced, 1);
    EXPECT_EQ(files_->Contents(InRepository(name)), sound);
  };
  files_->Erase(InRepository(name));
  EXPECT_ERROR(TryRestore(1), kDataLoss, "is missing");
  expect_replaced();
  for (const std::string& wrong : {std::string(), sound.substr(0, 100),
                                   files_->Contents(InRepository(*TablesOf(1).rbegin()))}) {
    files_->SetContents(InRepository(name), wrong);
    EXPECT_ERROR(TryRestore(1), kDataLoss, name);
    expect_replaced();
  }
  EXPECT_TRUE(AllRestore());
  for (size_t offset = 0; offset < sound.size(); ++offset) {
    SCOPED_TRACE(offset);
    FlipInRepository(name, offset);
    expect_replaced();
    ASSERT_OK(Prune(1));
  }
}

TEST_F(BackupDamage, SlowAFlippedBitInAnyByteOfANewTableFailsTheBackup) {
  MakeTwoBackups();
  const Image before = RepositoryImage();
  const std::string name = NamesEndingIn(".sst").back();
  for (size_t offset = 0; offset < files_->Contents(PathOf(name)).size(); ++offset) {
    FlipBit(name, offset, offset);
    EXPECT_ERROR(Backup(*db_, kRepository), kDataLoss, PathOf(name)) << offset;
    ASSERT_EQ(RepositoryImage(), before);
    FlipBit(name, offset, offset);
  }
  EXPECT_FALSE(EventsOf(Event::Kind::kDamage).empty());
}

TEST_F(BackupDamage, ASoundCopyServesThoughTheStoresTableHasSinceBeenDamaged) {
  MakeTwoBackups();
  FlipBit(NamesEndingIn(".sst").front(), 60);
  BackUp();
  EXPECT_TRUE(Restores(3));
}

TEST_F(BackupDamage, ADamagedManifestIsListedAndNeverTakesThePlaceOfASoundBackup) {
  MakeTwoBackups();
  const std::set<std::string> tables = TablesOf(2);
  FlipInRepository("000002.backup", 60);
  const std::vector<BackupInfo> backups = Need(ListBackupsIn(NewEnvironment(), kRepository));
  EXPECT_OK(backups.at(0).status);
  EXPECT_ERROR(backups.at(1).status, kDataLoss, "000002.backup");
  EXPECT_THAT(Need(Prune(1)), IsEmpty());
  EXPECT_THAT(NamesIn(kRepository), IsSupersetOf(tables));
  EXPECT_TRUE(Restores(1));

  EXPECT_EQ(BackUp().backup.id, 3);
  EXPECT_THAT(Need(Prune(1)), ElementsAre(1, 2));
  EXPECT_THAT(Leftovers(), IsEmpty());
  EXPECT_TRUE(Restores(3));
}

TEST_F(BackupDamage, ABackupThatFailedLateLeavesItsCopiesForTheNext) {
  MakeTwoBackups();
  files_->FailAll(FileCall::kRename, {ENOSPC}, "000003.backup");
  EXPECT_ERROR(Backup(*db_, kRepository), kResourceExhausted, kRepository);
  files_->ClearFaults();
  EXPECT_EQ(BackUp().tables_copied, 1);  // The memtable's.
  EXPECT_THAT(Leftovers(), IsEmpty());
  EXPECT_TRUE(Restores(3));
}

}  // namespace
}  // namespace winnow::test
