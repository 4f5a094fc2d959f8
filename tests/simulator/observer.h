#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "db/backup/restore.h"
#include "tests/simulator/simulated_store.h"

namespace winnow::test {

// Looks at a simulated store from outside: through read-only opens, checkpoints, backups and its
// files. Each call throws Violation if it sees what it should not.
class Observer {
 public:
  explicit Observer(SimulatedStore& store) : store_(store) {}

  // Opens the store read-only, and lets the writer go on between the reader's calls.
  void OpenReader();
  // The reader must still show its picture, whatever the writer has done since.
  void UseReader();
  // Its snapshot from before must keep its moment.
  void RefreshReader();
  void CloseReader() { reader_.reset(); }

  // Takes a checkpoint of the store or of the reader.
  void TakeCheckpoint();
  // Opens and removes the last one. If it failed, it must be whole or missing.
  void CheckCheckpoint();

  // Checks the list of backups. Then it backs up the store or the reader, prunes, or restores one.
  void TendBackups();

  // Call once the machine is up again after a crash.
  void NoteRestart();
  void Verify(std::string_view path);
  // Call when no iterator is open and no fault has happened since Open.
  void CheckForDeadFiles();

 private:
  struct Checkpoint {
    Picture picture;
    bool acknowledged = false;
  };

  struct KnownBackup {
    Picture picture;
    // Whether it was acknowledged, and no prune has been asked to remove it.
    bool must_exist = false;
  };

  std::unique_ptr<DB> OpenOther(std::string_view path, bool read_only);
  void DisturbReader();
  // Opens or refreshes the reader while the writer goes on, and checks the moment that it then
  // shows.
  void CatchUpReader(const std::function<void()>& catch_up);
  // The store at `path` must be sound, and hold `wanted`.
  void CheckCopy(std::string_view path, const Picture& wanted);

  // The ids in the repository, once they are found to agree with `backups_`.
  std::vector<uint64_t> CheckedBackupIds();
  void TakeBackup(uint64_t id);
  void PruneBackups(const std::vector<uint64_t>& ids);
  void RestoreBackup(uint64_t id);

  SimulatedStore& store_;
  std::unique_ptr<DB> reader_;
  Picture reader_picture_;
  // A torn log among these may outlast an Open, as on a full disk.
  std::set<std::string> files_at_power_loss_;
  std::optional<Checkpoint> checkpoint_;
  std::map<uint64_t, KnownBackup> backups_;  // By id: all that were ever begun.
};

}  // namespace winnow::test
