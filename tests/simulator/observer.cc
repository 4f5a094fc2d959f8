#include "tests/simulator/observer.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "db/backup.h"
#include "db/backup/restore.h"
#include "db/format/manifest.h"
#include "tests/simulator/set_checks.h"
#include "util/status.h"

namespace winnow::test {
namespace {

constexpr std::string_view kCheckpointPath = "/data/checkpoint";
constexpr std::string_view kRepositoryPath = "/disk/backups";
constexpr std::string_view kRestoredPath = "/data/restored";

}  // namespace

std::unique_ptr<DB> Observer::OpenOther(std::string_view path, bool read_only) {
  Options options = store_.workload.StoreOptions();
  options.create_if_missing = false;
  options.read_only = read_only;
  return Need(OpenIn(store_.NewEnvironment(), path, options));
}

void Observer::DisturbReader() {
  store_.Write();
  if (store_.random.OneIn(2)) store_.Maintain();
  while (!store_.random.OneIn(3)) store_.executor->RunOne();
}

void Observer::OpenReader() {
  store_.Note("open a reader");
  reader_.reset();
  CatchUpReader([&] { reader_ = OpenOther(SimulatedStore::kPath, true); });
}

void Observer::RefreshReader() {
  if (reader_ == nullptr) return OpenReader();
  store_.Note("refresh the reader");
  const Contents before = reader_picture_.keys;
  const Snapshot snapshot = reader_->GetSnapshot();
  const bool knows_the_time = !store_.clock->is_behind();
  CatchUpReader([&] { Need(reader_->Refresh()); });
  if (!knows_the_time) return;
  const FaultInjector::Truce truce(store_.faults);
  const Expectation expected = {*reader_, &snapshot, before, store_.clock->highest()};
  CheckLookups(expected, store_.workload, store_.random);
  CheckedIterator(expected, {}).ScanToTheEnd(store_.random.OneIn(2));
}

void Observer::CatchUpReader(const std::function<void()>& catch_up) {
  std::vector<std::pair<History, History>> moments = {{store_.history, store_.set_history}};
  const uint64_t one_in = store_.random.Pick<uint64_t>({2, 6, 30});
  {
    const FaultInjector::Truce truce(store_.faults, [&] {
      if (moments.size() > 3 || store_.faults.may_fail() || !store_.random.OneIn(one_in)) return;
      DisturbReader();
      moments.emplace_back(store_.history, store_.set_history);
    });
    catch_up();
  }
  const FaultInjector::Truce truce(store_.faults);
  reader_picture_ = TakePicture(*reader_);
  std::optional<std::string> problem;
  for (auto& [keys, sets] : moments) {
    problem = keys.Recover(reader_picture_.keys, store_.clock->highest(), false);
    if (!problem) problem = sets.Recover(reader_picture_.sets, store_.clock->highest(), false);
    if (!problem) return;
  }
  throw Violation(Cat("a reader shows no moment since its start: ", *problem));
}

void Observer::UseReader() {
  // A reader has its own idea of the time while the clock is behind.
  if (reader_ == nullptr || store_.clock->is_behind()) return;
  store_.Note("use the reader");
  const FaultInjector::Truce truce(store_.faults);
  const Expectation expected = {*reader_, nullptr, reader_picture_.keys, store_.clock->highest()};
  CheckLookups(expected, store_.workload, store_.random);
  CheckedIterator(expected, store_.workload.Limits()).ScanToTheEnd(store_.random.OneIn(2));
}

void Observer::TakeCheckpoint() {
  CheckCheckpoint();
  const bool of_reader = reader_ != nullptr && store_.random.OneIn(2);
  store_.Note(of_reader ? "checkpoint the reader" : "checkpoint");
  const absl::Status status = (of_reader ? reader_ : store_.db)->Checkpoint(kCheckpointPath);
  checkpoint_ = {of_reader ? reader_picture_ : store_.picture(), store_.Succeeded(status)};
}

void Observer::CheckCheckpoint() {
  const std::optional<Checkpoint> checkpoint = std::exchange(checkpoint_, std::nullopt);
  if (checkpoint && (checkpoint->acknowledged || store_.files->Exists(kCheckpointPath))) {
    store_.Note("open the checkpoint");
    CheckCopy(kCheckpointPath, checkpoint->picture);
  }
  store_.files->Erase(kCheckpointPath);
}

void Observer::CheckCopy(std::string_view path, const Picture& wanted) {
  Verify(path);
  const FaultInjector::Truce truce(store_.faults);
  const Picture found = TakePicture(*OpenOther(path, store_.random.OneIn(2)));
  auto problem = FindDifference(wanted.keys, found.keys, store_.clock->highest());
  if (!problem) problem = FindDifference(wanted.sets, found.sets, store_.clock->highest());
  if (problem) throw Violation(Cat("in ", path, ", ", *problem));
}

void Observer::TendBackups() {
  const std::vector<uint64_t> ids = CheckedBackupIds();
  const uint64_t choice = ids.empty() ? 0 : store_.random.Below(5);
  if (choice < 2) return TakeBackup(ids.empty() ? 1 : ids.back() + 1);
  if (choice == 2) return PruneBackups(ids);
  RestoreBackup(ids[store_.random.Below(ids.size())]);
}

std::vector<uint64_t> Observer::CheckedBackupIds() {
  std::vector<uint64_t> ids;
  if (store_.files->Exists(kRepositoryPath)) {
    const FaultInjector::Truce truce(store_.faults);
    for (const BackupInfo& backup : Need(ListBackupsIn(store_.NewEnvironment(), kRepositoryPath))) {
      Need(backup.status);
      if (!backups_.contains(backup.id)) throw Violation(Cat("nobody made backup ", backup.id));
      ids.push_back(backup.id);
    }
  }
  for (const auto& [id, backup] : backups_) {
    if (backup.must_exist && !std::binary_search(ids.begin(), ids.end(), id)) {
      throw Violation(Cat("backup ", id, " is gone"));
    }
  }
  return ids;
}

void Observer::TakeBackup(uint64_t id) {
  const bool of_reader = reader_ != nullptr && store_.random.OneIn(2);
  store_.Note(Cat("backup ", id, of_reader ? " of the reader" : ""));
  const auto report = Backup(of_reader ? *reader_ : *store_.db, kRepositoryPath);
  backups_[id] = {of_reader ? reader_picture_ : store_.picture(),
                  store_.Succeeded(report.status())};
  if (report.ok() && report->backup.id != id) {
    throw Violation(Cat("backup ", id, " has another id"));
  }
  if (report.ok() && report->tables_replaced > 0 && !store_.faults.may_fail()) {
    throw Violation("an earlier backup had lost a table");
  }
}

void Observer::PruneBackups(const std::vector<uint64_t>& ids) {
  const size_t keep = store_.random.Between(1, 3);
  store_.Note(Cat("prune to ", keep, " backups"));
  for (size_t i = 0; i + keep < ids.size(); ++i) backups_.at(ids[i]).must_exist = false;
  if (!store_.Succeeded(PruneBackupsIn(store_.NewEnvironment(), kRepositoryPath, keep).status())) {
    return;
  }
  // Even a backup whose own call failed is durable now, as the older ones may be gone.
  backups_.at(ids.back()).must_exist = true;
  if (CheckedBackupIds().size() != std::min(keep, ids.size())) {
    throw Violation("a prune kept the wrong number of backups");
  }
}

// What a failed restore leaves is left for the next to clear away.
void Observer::RestoreBackup(uint64_t id) {
  store_.Note(Cat("restore backup ", id));
  if (store_.files->Exists(PathIn(kRestoredPath, "MANIFEST"))) store_.files->Erase(kRestoredPath);
  if (!store_.Succeeded(
          RestoreIn(store_.NewEnvironment(), kRepositoryPath, kRestoredPath, id).status()))
    return;
  if (store_.files->is_down()) return;
  CheckCopy(kRestoredPath, backups_.at(id).picture);
  store_.files->Erase(kRestoredPath);
}

void Observer::NoteRestart() {
  if (!store_.faults.has_lost_power()) return;
  files_at_power_loss_.clear();
  for (const auto& [name, bytes] : store_.files->ContentsOfDirectory(SimulatedStore::kPath))
    files_at_power_loss_.insert(PathIn(SimulatedStore::kPath, name));
}

void Observer::Verify(std::string_view path) {
  const FaultInjector::Truce truce(store_.faults);
  const VerifyReport report = Need(VerifyIn(store_.NewEnvironment(), path));
  for (const Damage& damage : report.damage) {
    // A power loss may keep a later page of the open log, and lose an earlier one.
    const bool is_gap = damage.file.ends_with(".log") &&
                        damage.message.find("intact ones follow") != std::string::npos;
    if (!is_gap || !files_at_power_loss_.contains(damage.file))
      throw Violation(Cat("Verify found: ", damage.message));
  }
}

void Observer::CheckForDeadFiles() {
  Need(store_.db->WaitForCompaction());
  store_.executor->RunDue();
  const Stats stats = store_.db->GetStats();
  const auto live_tables = static_cast<ptrdiff_t>(stats.tables);
  const auto names = Need(store_.files->List(std::string(SimulatedStore::kPath)));
  const auto count = [&](std::string_view ending) {
    return std::count_if(names.begin(), names.end(),
                         [&](const std::string& name) { return name.ends_with(ending); });
  };
  // A busy store may have a first log, and then one with a ring and a spare.
  const auto listed =
      Need(ParseManifest(store_.files->Contents(PathIn(SimulatedStore::kPath, kManifestName))))
          .FileNames();
  for (const std::string& name : names) {
    if (NumberedFile::Parse(name) && !listed.contains(name)) throw Violation(Cat(name, " is dead"));
  }
  if (count(".sst") != live_tables || count(".log") > 3) {
    throw Violation(Cat(count(".sst"), " tables and ", count(".log"), " logs are on disk, but ",
                        live_tables, " tables are live"));
  }
  if (std::cmp_not_equal(count(".val"), stats.value_files)) {
    throw Violation(
        Cat(count(".val"), " value files are on disk, but ", stats.value_files, " are live"));
  }
}

}  // namespace winnow::test
