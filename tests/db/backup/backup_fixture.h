// What the tests of backups share.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/backup.h"
#include "db/backup/repository.h"
#include "tests/fixture/store_fixture.h"

namespace winnow::test {

// A store, its repository, and what each backup should hold.
class BackupFixture : public FaultFixture {
 protected:
  // The parents of these two do not exist at first.
  static constexpr std::string_view kRepository = "/disk/backups";
  static constexpr std::string_view kTarget = "/other/restored";

  BackupReport BackUp() {
    BackupReport report = Need(Backup(*db_, kRepository));
    backed_up_[report.backup.id] = acknowledged_;
    return report;
  }
  absl::StatusOr<std::vector<uint64_t>> Prune(size_t keep) {
    return PruneBackupsIn(NewEnvironment(), kRepository, keep);
  }
  absl::StatusOr<BackupInfo> TryRestore(std::optional<uint64_t> id = {}) {
    return RestoreIn(NewEnvironment(), kRepository, kTarget, id);
  }
  std::vector<uint64_t> Ids() {
    std::vector<uint64_t> ids;
    for (const BackupInfo& backup : Need(ListBackupsIn(NewEnvironment(), kRepository))) {
      ids.push_back(backup.id);
    }
    return ids;
  }

  // Starts afresh. Backups 1 and 2 share a table, each has tables of its own, and the store has
  // both a table and a memtable that neither has.
  void MakeTwoBackups() {
    StartAfresh();
    files_->Erase("/disk");
    files_->Erase("/other");
    OpenWithoutCompaction();
    Need(FillTable(0, 8));
    Need(Fill(7, 11));
    BackUp();
    Need(FillTable(10, 13));
    Delete(NumberedKey(1));
    BackUp();
    Need(FillTable(12, 17));
    Need(Fill(16, 19, 20, {.sync = true}));
  }

  testing::AssertionResult TargetHolds(const Contents& wanted) {
    const absl::StatusOr<VerifyReport> report = VerifyIn(NewEnvironment(), kTarget);
    if (!report.ok()) return IsOk(report.status());
    if (!report->ok()) return testing::AssertionFailure() << report->damage.front().message;
    return Holds(*Need(OpenIn(NewEnvironment(), kTarget, {.read_only = true})), wanted);
  }
  testing::AssertionResult Restores(uint64_t id) {
    files_->Erase(kTarget);
    if (const auto restored = TryRestore(id); !restored.ok()) return IsOk(restored.status());
    return TargetHolds(backed_up_.at(id)) << " in backup " << id;
  }
  testing::AssertionResult AllRestore() {
    for (const uint64_t id : Ids()) {
      if (testing::AssertionResult result = Restores(id); !result) return result;
    }
    return testing::AssertionSuccess();
  }

  // All but the lock file, which is never removed.
  std::vector<std::string> NamesIn(std::string_view folder) {
    std::vector<std::string> names = Need(files_->List(std::string(folder)));
    std::erase(names, "LOCK");
    return names;
  }
  Image RepositoryImage() const { return files_->ContentsOfDirectory(kRepository); }
  static std::string InRepository(std::string_view name) { return PathIn(kRepository, name); }
  std::set<std::string> TablesOf(uint64_t id) {
    const Manifest manifest =
        Need(Need(Repository::Open(files_, std::string(kRepository))).Load(id));
    std::set<std::string> names;
    for (const ListedFile& file : manifest.DataFiles()) names.insert(BackupFileName(file));
    return names;
  }
  // The names in the repository that no backup needs.
  std::vector<std::string> Leftovers() {
    std::vector<std::string> names = NamesIn(kRepository);
    for (const uint64_t id : Ids()) {
      for (const std::string& table : TablesOf(id)) std::erase(names, table);
    }
    std::erase_if(names, [](const std::string& name) { return name.ends_with(".backup"); });
    return names;
  }

  std::map<uint64_t, Contents> backed_up_;
};

}  // namespace winnow::test
