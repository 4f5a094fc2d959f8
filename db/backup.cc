// The public backup calls: each opens the repository and forwards to db/backup/.
#include "db/backup.h"

#include <algorithm>
#include <string>
#include <utility>

#include "db/backup/repository.h"
#include "db/backup/restore.h"
#include "db/backup/write_backup.h"
#include "db/db_parts.h"
#include "db/read/reader.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {

namespace {

absl::StatusOr<BackupReport> BackUp(const DB::Parts& parts, std::string_view repository) {
  Reader& reader = *parts.reader;
  if (!reader.is_open()) return reader.NotOpenError();
  // The lock is taken before the moment, so that a higher id is a later moment.
  WINNOW_ASSIGN_OR_RETURN(Repository locked,
                          Repository::Create(parts.folder, std::string(repository)));
  BackupReport report;
  const absl::Status status = reader.WithTimedScope(nullptr, [&](const ReadScope& scope) {
    // The store's own time stands still while no key can expire.
    const Micros time = *scope.time > 0
                            ? *scope.time
                            : std::max(absl::ToUnixMicros(parts.wall_clock->Now()), Micros{0});
    WINNOW_ASSIGN_OR_RETURN(
        report, WriteBackup(parts.table_output, scope.view, {scope.sequence, time}, locked));
    return absl::OkStatus();
  });
  if (!status.ok()) return reader.ReadError(status);
  return report;
}

}  // namespace

absl::StatusOr<BackupReport> Backup(const DB& db, std::string_view repository) {
  return CatchOutOfMemory([&] { return BackUp(*PartsOf(db), repository); });
}

absl::Status CopyStore(const DB& db, std::string_view directory) {
  const DB::Parts& parts = *PartsOf(db);
  return CatchOutOfMemory([&] {
    return parts.reader->WithTimedScope(nullptr, [&](const ReadScope& scope) {
      const absl::Status status = WritePlainBackup(parts.table_output, scope.view,
                                                   {scope.sequence, *scope.time}, directory);
      return status.ok() ? status : parts.reader->ReadError(status);
    });
  });
}

absl::StatusOr<std::vector<BackupInfo>> ListBackupsIn(const Environment& environment,
                                                      std::string_view repository) {
  WINNOW_ASSIGN_OR_RETURN(const Repository opened,
                          Repository::Open(environment.files, std::string(repository)));
  WINNOW_ASSIGN_OR_RETURN(Catalog catalog, opened.ReadCatalog());
  return std::move(catalog.backups);
}

absl::StatusOr<std::vector<uint64_t>> PruneBackupsIn(const Environment& environment,
                                                     std::string_view repository, size_t keep) {
  if (keep == 0) {
    return absl::InvalidArgumentError(
        Cat(repository, ": at least 1 backup must be kept; to drop them all, remove the folder"));
  }
  WINNOW_ASSIGN_OR_RETURN(Repository opened,
                          Repository::Open(environment.files, std::string(repository)));
  WINNOW_RETURN_IF_ERROR(opened.Lock());
  return opened.Prune(keep);
}

absl::StatusOr<BackupInfo> RestoreIn(const Environment& environment, std::string_view repository,
                                     std::string_view directory, std::optional<uint64_t> id) {
  WINNOW_ASSIGN_OR_RETURN(const Repository opened,
                          Repository::Open(environment.files, std::string(repository)));
  if (!id) {
    WINNOW_ASSIGN_OR_RETURN(id, opened.LatestId());
  }
  return RestoreBackup(opened, *id, environment.files, std::string(directory));
}

absl::StatusOr<std::vector<BackupInfo>> ListBackups(std::string_view repository) {
  return CatchOutOfMemory([&] { return ListBackupsIn({}, repository); });
}

absl::StatusOr<std::vector<uint64_t>> PruneBackups(std::string_view repository, size_t keep) {
  return CatchOutOfMemory([&] { return PruneBackupsIn({}, repository, keep); });
}

absl::StatusOr<BackupInfo> Restore(std::string_view repository, std::string_view directory,
                                   std::optional<uint64_t> id) {
  return CatchOutOfMemory([&] { return RestoreIn({}, repository, directory, id); });
}

}  // namespace winnow
