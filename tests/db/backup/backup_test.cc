// Backups in ordinary use, and bad input.
#include "winnow/backup.h"

#include <atomic>
#include <filesystem>
#include <iostream>

#include "tests/db/backup/backup_fixture.h"

namespace winnow::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Backups : public BackupFixture {
 protected:
  // Runs `act` once, before the next call of that kind whose path holds `path_part`.
  void Interrupt(FileCall::Kind kind, std::string_view path_part,
                 const std::function<void()>& act) {
    interrupted_ = false;
    files_->SetHook([=, this](const FileCall& call) {
      if (call.kind == kind && call.path.find(path_part) != std::string_view::npos &&
          !std::exchange(interrupted_, true)) {
        act();
      }
      return std::nullopt;
    });
  }

  bool interrupted_ = false;
};

TEST_F(Backups, EachRestoresItsOwnMomentAndTheDefaultIsTheLatest) {
  MakeTwoBackups();
  DeleteRange(NumberedKey(2), NumberedKey(7));
  clock_->Advance(absl::Hours(1));
  const BackupInfo third = BackUp().backup;
  EXPECT_THAT(Ids(), ElementsAre(1, 2, 3));
  EXPECT_TRUE(AllRestore());

  files_->Erase(kTarget);
  ASSERT_OK_AND_ASSIGN(const BackupInfo restored, TryRestore());
  EXPECT_EQ(restored.id, 3);
  EXPECT_EQ(restored.time, clock_->Now());
  EXPECT_EQ(NamesIn(kTarget).size(), third.tables + 1);
  uint64_t bytes = 0;
  for (const auto& [name, contents] : files_->ContentsOfDirectory(kTarget)) {
    if (name != "MANIFEST") bytes += contents.size();
  }
  EXPECT_EQ(bytes, third.bytes);
  EXPECT_EQ(files_->Count(FileCall::kLink), 0);
}

TEST_F(Backups, OfAnEmptyStoreRestoreAnEmptyStore) {
  Open();
  EXPECT_EQ(BackUp().tables_copied, 0);
  EXPECT_TRUE(Restores(1));
}

TEST_F(Backups, CopyLittleAfterOnePercentWasAppended) {
  constexpr int kKeys = 20'000;
  options_.write_buffer_size = 128 << 10;
  Open();
  FillEven(kKeys, false, 100);
  Settle();
  const BackupReport first = BackUp();
  EXPECT_EQ(first.bytes_copied, first.backup.bytes);
  for (int i = 0; i < kKeys / 100; ++i) Put(NumberKey(2 * (kKeys + i)), Noise(i, 100));
  Settle();

  uint64_t written = 0;
  files_->SetHook([&](const FileCall& call) {
    if (call.kind == FileCall::kAppend) written += call.bytes;
    return std::nullopt;
  });
  const BackupReport second = BackUp();
  files_->ClearFaults();
  std::cout << "wrote " << written << " bytes for a store of " << second.backup.bytes << "\n";
  EXPECT_LT(written, second.backup.bytes / 20);
  EXPECT_EQ(written, second.bytes_copied + RepositoryImage().at("000002.backup").size());
  EXPECT_EQ(BackUp().tables_copied, 0);
  EXPECT_TRUE(Restores(2));
}

TEST_F(Backups, ReuseATableThatIsReadInSeveralPieces) {
  options_.write_buffer_size = 4 << 20;
  Open();
  ASSERT_OK(Fill(0, 250, 10'000));
  Flush();
  ASSERT_GT(BackUp().bytes_copied, 2 << 20);
  EXPECT_EQ(BackUp().tables_copied, 0);
  const std::string path = InRepository(*TablesOf(1).begin());
  std::string bytes = files_->Contents(path);
  bytes[bytes.size() - 20'000] ^= 1;
  files_->SetContents(path, bytes);
  EXPECT_EQ(BackUp().tables_replaced, 1);
  EXPECT_TRUE(Restores(1));
}

TEST_F(Backups, HoldOneMomentThoughTheStoreIsRewrittenMeanwhile) {
  MakeTwoBackups();
  backed_up_[3] = acknowledged_;
  Interrupt(FileCall::kCreateDirectory, "backup.tmp", [&] {
    Need(Fill(0, 20));
    Need(db_->Compact());
  });
  ASSERT_OK(Backup(*db_, kRepository));
  EXPECT_TRUE(interrupted_);
  EXPECT_TRUE(Restores(3));
}

TEST_F(Backups, OfAReadOnlyStoreHoldItsMomentAfterTheWriterRemovedItsTables) {
  MakeTwoBackups();
  const auto reader = Need(OpenIn(NewEnvironment(), kStore, {.read_only = true}));
  backed_up_[3] = acknowledged_;
  ASSERT_OK(Fill(0, 20));
  ASSERT_OK(db_->Compact());
  const Image before = TakeImage();
  ASSERT_OK(Backup(*reader, kRepository));
  EXPECT_EQ(TakeImage(), before);
  BackUp();
  EXPECT_TRUE(AllRestore());
}

TEST_F(Backups, OfARestoredStoreShareTheRepositoryThoughFileNumbersRepeat) {
  MakeTwoBackups();
  ASSERT_OK(FillTable(0, 3));
  BackUp();
  ASSERT_TRUE(Restores(1));
  Restore(files_->ContentsOfDirectory(kTarget));
  acknowledged_ = backed_up_[1];
  Open();
  for (int i = 20; i < 28; i += 2) ASSERT_OK(FillTable(i, i + 2));
  EXPECT_EQ(BackUp().tables_copied, 4);

  std::set<std::string> numbers;
  size_t tables = 0;
  for (const std::string& name : NamesIn(kRepository)) {
    if (!name.ends_with(".sst")) continue;
    numbers.insert(name.substr(0, 6));
    ++tables;
  }
  EXPECT_LT(numbers.size(), tables);
  EXPECT_TRUE(AllRestore());
}

TEST_F(Backups, PruningKeepsTheNewestAndOnlyTheirTables) {
  MakeTwoBackups();
  ASSERT_OK(db_->Compact());
  BackUp();
  EXPECT_THAT(Need(Prune(5)), IsEmpty());
  EXPECT_THAT(Need(Prune(2)), ElementsAre(1));
  EXPECT_TRUE(AllRestore());
  EXPECT_THAT(Need(Prune(1)), ElementsAre(2));
  EXPECT_THAT(Leftovers(), IsEmpty());
  BackUp();
  EXPECT_THAT(Ids(), ElementsAre(3, 4));
  EXPECT_TRUE(AllRestore());
}

TEST_F(Backups, ExcludeOtherBackupsAndPrunesButNotRestores) {
  MakeTwoBackups();
  Interrupt(FileCall::kRename, "000003.backup", [&] {
    EXPECT_ERROR(Backup(*db_, kRepository), kFailedPrecondition, "locked by another backup");
    EXPECT_ERROR(Prune(1), kFailedPrecondition, "locked by another backup");
    EXPECT_THAT(Ids(), ElementsAre(1, 2));
    EXPECT_TRUE(AllRestore());
  });
  BackUp();
  EXPECT_TRUE(interrupted_);
  EXPECT_TRUE(Restores(3));
}

TEST_F(Backups, APruneThatOvertakesARestoreOrAListingIsNotTakenForDamage) {
  MakeTwoBackups();
  Interrupt(FileCall::kCreateDirectory, "restore.tmp", [&] { Need(Prune(1)); });
  EXPECT_ERROR(TryRestore(1), kNotFound, "was pruned during the restore");
  EXPECT_THAT(NamesIn(kTarget), IsEmpty());
  BackUp();
  Interrupt(FileCall::kOpenFile, "000002.backup", [&] { Need(Prune(1)); });
  EXPECT_THAT(Ids(), ElementsAre(3));
}

TEST_F(Backups, ARestoreExcludesWritersAndOtherRestoresFromItsFolder) {
  MakeTwoBackups();
  Interrupt(FileCall::kRename, kTarget, [&] {
    EXPECT_ERROR(TryRestore(1), kFailedPrecondition, "is locked");
    EXPECT_FALSE(OpenIn(NewEnvironment(), kTarget, {}).ok());
  });
  EXPECT_TRUE(Restores(2));
  EXPECT_TRUE(interrupted_);
}

TEST_F(Backups, RestoreRefusesAFolderThatIsNotEmpty) {
  MakeTwoBackups();
  const Image store = TakeImage();
  EXPECT_ERROR(RestoreIn(NewEnvironment(), kRepository, kStore), kAlreadyExists, "is not empty");
  EXPECT_EQ(TakeImage(), store);
  for (const Image& image : {Image{{"notes", "x"}}, Image{{"000004.sst", "x"}},
                             Image{{"MANIFEST", "x"}, {"restore.tmp/000004.sst", "x"}}}) {
    files_->Erase(kTarget);
    for (const auto& [name, bytes] : image) files_->SetContents(PathIn(kTarget, name), bytes);
    EXPECT_ERROR(TryRestore(), kAlreadyExists, "is not empty");
    EXPECT_EQ(NamesIn(kTarget).size(), image.size());
  }
}

TEST_F(Backups, RefuseTheRepositoryOfAnotherStore) {
  MakeTwoBackups();
  const Image before = RepositoryImage();
  StartAfresh();
  Open();
  EXPECT_ERROR(Backup(*db_, kRepository), kFailedPrecondition, "another store");
  EXPECT_EQ(RepositoryImage(), before);
}

TEST_F(Backups, RefuseWhatIsNoRepository) {
  Open();
  files_->SetContents("/home/notes", "x");
  files_->SetContents("/home/000001.backup", "some other program's");
  const Image store = TakeImage();
  for (const std::string_view path : {"/home", "/home/notes", "/store"}) {
    constexpr std::string_view kWords = "is not a backup repository";
    EXPECT_ERROR(Backup(*db_, path), kFailedPrecondition, kWords);
    EXPECT_ERROR(ListBackupsIn(NewEnvironment(), path), kFailedPrecondition, kWords);
    EXPECT_ERROR(PruneBackupsIn(NewEnvironment(), path, 1), kFailedPrecondition, kWords);
    EXPECT_ERROR(RestoreIn(NewEnvironment(), path, kTarget), kFailedPrecondition, kWords);
  }
  EXPECT_ERROR(Prune(1), kNotFound, "no backup repository");
  EXPECT_ERROR(TryRestore(), kNotFound, "no backup repository");
  EXPECT_ERROR(Backup(*db_, ""), kInvalidArgument, "must not be empty");
  EXPECT_THAT(NamesIn("/"), ElementsAre("home", "store"));
  EXPECT_THAT(NamesIn("/home"), ElementsAre("000001.backup", "notes"));
  EXPECT_EQ(TakeImage(), store);
}

TEST_F(Backups, LeaveOtherFilesInARepositoryAlone) {
  MakeTwoBackups();
  files_->SetContents(InRepository("000004.sst"), "x");
  BackUp();
  ASSERT_OK(Prune(1));
  EXPECT_THAT(Leftovers(), ElementsAre("000004.sst"));
  EXPECT_TRUE(Restores(3));
}

TEST_F(Backups, RefuseAnUnknownIdKeepingNoneAndAClosedStore) {
  MakeTwoBackups();
  const Image before = RepositoryImage();
  EXPECT_ERROR(TryRestore(0), kNotFound, "holds no backup 0");
  EXPECT_ERROR(TryRestore(3), kNotFound, "holds no backup 3");
  EXPECT_ERROR(Prune(0), kInvalidArgument, "at least 1");
  EXPECT_ERROR(RestoreIn(NewEnvironment(), kRepository, ""), kInvalidArgument, "must not be empty");
  ASSERT_OK(files_->CreateDirectory("/empty"));
  EXPECT_ERROR(RestoreIn(NewEnvironment(), "/empty", kTarget), kNotFound, "holds no backup");
  ASSERT_OK(db_->Close());
  EXPECT_ERROR(Backup(*db_, "/new"), kFailedPrecondition, "closed");
  EXPECT_THAT(NamesIn("/"), ElementsAre("disk", "empty", "store"));
  EXPECT_EQ(RepositoryImage(), before);
}

TEST(BackupsOnDisk, ConcurrentWritesAppearAsAPrefix) {
  constexpr int kBackups = 4;
  const TempDirectory folder;
  const std::filesystem::path repository = folder / "backups";
  const auto db = Need(DB::Open(folder / "store", {.write_buffer_size = 16 << 10}));
  std::atomic<int> written = 0;
  std::atomic<bool> done = false;
  std::vector<int> written_before;
  RunThreads(2, [&](int thread) {
    if (thread == 0) {
      for (; !done; ++written) EXPECT_OK(db->Put(NumberedKey(written), Noise(written, 100)));
      return;
    }
    for (int i = 0; i < kBackups; ++i) {
      written_before.push_back(written);
      EXPECT_OK(Backup(*db, repository));
    }
    done = true;
  });
  EXPECT_THAT(Need(PruneBackups(repository, kBackups - 1)), ElementsAre(1));
  for (const BackupInfo& backup : Need(ListBackups(repository))) {
    const std::filesystem::path target = folder / Cat(backup.id);
    ASSERT_OK(Restore(repository, target, backup.id));
    EXPECT_ERROR(Restore(repository.native(), target), kAlreadyExists, "is not empty");
    EXPECT_ERROR(Restore(repository, target.native()), kAlreadyExists, "is not empty");
    int keys = 0;
    for (const auto& [key, stored] : Need(ScanAll(*Need(DB::Open(target))))) {
      ASSERT_EQ(key, NumberedKey(keys));
      ASSERT_EQ(stored.value, Noise(keys++, 100));
    }
    EXPECT_GE(keys, written_before.at(backup.id - 1));
  }
}

}  // namespace
}  // namespace winnow::test
