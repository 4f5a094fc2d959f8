#pragma once

#include "absl/status/statusor.h"
#include "db/backup/repository.h"
#include "db/compaction/run_writer.h"
#include "db/tree/read_view.h"
#include "winnow/backup.h"

namespace winnow {

// Adds what `view` has at `moment` to `repository`, which is locked. `store` is where the view's
// tables are, and how the store makes new ones. After an error, the tables that were copied stay
// for the next backup to use.
absl::StatusOr<BackupReport> WriteBackup(const TableOutput& store, const ReadView& view,
                                         const Moment& moment, Repository& repository);

// The same as a store of its own in `directory`, which must not exist.
absl::Status WritePlainBackup(const TableOutput& store, const ReadView& view, const Moment& moment,
                              std::string_view directory);

}  // namespace winnow
