// Incremental backups. A repository is a folder, usually on another disk, that holds any number of
// backups of one store, and keeps each table once however many of them need it.
//
// A crash or an error in any of these calls leaves every finished backup whole. Backup and
// PruneBackups lock the repository, and fail with FailedPrecondition while another call has it.
// ListBackups and Restore only read it, and work beside them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "winnow/path.h"

namespace winnow {

class DB;

struct BackupInfo {
  uint64_t id = 0;       // Counts up from 1.
  absl::Time time = {};  // The store's time at the moment that the backup holds.
  uint64_t tables = 0;
  uint64_t bytes = 0;  // Of all its tables, including those that it shares with other backups.
  // DataLoss if its list of tables is damaged. It cannot be restored then, and only `id` is set.
  absl::Status status = {};
};

struct BackupReport {
  BackupInfo backup = {};
  uint64_t tables_copied = 0;
  uint64_t bytes_copied = 0;
  // Of those copied, the tables that an earlier backup needs too, and that were damaged or missing.
  uint64_t tables_replaced = 0;
};

// Adds this moment's keys to `repository` as a new backup, which is durable on return. It makes a
// repository of a missing or empty folder, and refuses that of another store. Only the tables of
// which the repository has no sound copy are copied; if one of those is damaged, the result is
// DataLoss. `db` may be read-only, and other threads may go on using it.
absl::StatusOr<BackupReport> Backup(const DB& db, std::string_view repository);
absl::StatusOr<BackupReport> Backup(const DB& db, const FilesystemPath auto& repository) {
  return Backup(db, repository.native());
}

// A backup that needs no repository: makes `directory`, which must not exist, a store that holds
// this moment's keys. Unlike a checkpoint it shares no file with `db`, and every byte of it is
// checked.
absl::Status CopyStore(const DB& db, std::string_view directory);
absl::Status CopyStore(const DB& db, const FilesystemPath auto& directory) {
  return CopyStore(db, directory.native());
}

// The finished backups, oldest first. It reads none of their tables.
absl::StatusOr<std::vector<BackupInfo>> ListBackups(std::string_view repository);
absl::StatusOr<std::vector<BackupInfo>> ListBackups(const FilesystemPath auto& repository) {
  return ListBackups(repository.native());
}

// Removes the backups that are older than the newest `keep`, and the tables that only they need.
// `keep` must be at least 1, and a backup that ListBackups shows as damaged does not count towards
// it. Returns the ids of those removed.
absl::StatusOr<std::vector<uint64_t>> PruneBackups(std::string_view repository, size_t keep);
absl::StatusOr<std::vector<uint64_t>> PruneBackups(const FilesystemPath auto& repository,
                                                   size_t keep) {
  return PruneBackups(repository.native(), keep);
}

// Makes `directory` a store that holds backup `id`, or with none the latest, and tells which it
// was. Every table is copied and checked. `directory` must be missing or empty, or hold only what
// an interrupted Restore left: otherwise the result is AlreadyExists.
absl::StatusOr<BackupInfo> Restore(std::string_view repository, std::string_view directory,
                                   std::optional<uint64_t> id = {});
absl::StatusOr<BackupInfo> Restore(std::string_view repository,
                                   const FilesystemPath auto& directory,
                                   std::optional<uint64_t> id = {}) {
  return Restore(repository, directory.native(), id);
}
absl::StatusOr<BackupInfo> Restore(const FilesystemPath auto& repository,
                                   std::string_view directory, std::optional<uint64_t> id = {}) {
  return Restore(repository.native(), directory, id);
}
absl::StatusOr<BackupInfo> Restore(const FilesystemPath auto& repository,
                                   const FilesystemPath auto& directory,
                                   std::optional<uint64_t> id = {}) {
  return Restore(repository.native(), directory.native(), id);
}

}  // namespace winnow
