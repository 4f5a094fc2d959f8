#include "db/backup/write_backup.h"

#include <cstdint>
#include <set>
#include <string>
#include <utility>

#include "db/backup/table_copy.h"
#include "db/format/file_names.h"
#include "db/recovery/checkpoint.h"
#include "table/table_check.h"
#include "util/status.h"

namespace winnow {
namespace {

class BackupWriter {
 public:
  // `catalog` is the repository's, and `output` writes to its staging folder.
  BackupWriter(Repository& repository, const Catalog& catalog, const TableOutput& output)
      : repository_(repository),
        catalog_(catalog),
        output_(output),
        store_id_(output.file_ids.store_id()) {}

  absl::StatusOr<BackupReport> Write(const ReadView& view, const Moment& moment) {
    std::set<uint64_t> from_store;
    for (const TableRef& table : view.tree->version().Tables()) {
      WINNOW_RETURN_IF_ERROR(CopyUnlessPresent(table));
      from_store.insert(table->id().number);
    }
    WINNOW_ASSIGN_OR_RETURN(const Manifest manifest, CaptureMoment(output_, view, moment));
    for (const ListedTable& table : manifest.tables) {
      if (from_store.contains(table.number)) continue;
      WINNOW_RETURN_IF_ERROR(
          CheckTableChecksums(output_.folder, TableName(table.number), table, store_id_));
      WINNOW_RETURN_IF_ERROR(AddStaged(table));
    }
    const uint64_t id = catalog_.backups.empty() ? 1 : catalog_.backups.back().id + 1;
    WINNOW_RETURN_IF_ERROR(repository_.AddBackup(output_.folder, id, manifest));
    report_.backup = DescribeBackup(id, manifest);
    return report_;
  }

 private:
  absl::Status CopyUnlessPresent(const TableRef& table) {
    const ListedTable listed = ListingOf(table);
    absl::Status present =
        CheckTableChecksums(repository_.folder(), BackupTableName(listed), listed, store_id_);
    if (!IsDamage(present)) return present;
    WINNOW_RETURN_IF_ERROR(
        CopyTable(table->file(), table->path(), output_.folder, listed, store_id_));
    return AddStaged(listed);
  }

  absl::Status AddStaged(const ListedTable& table) {
    ++report_.tables_copied;
    report_.bytes_copied += table.file_bytes;
    if (catalog_.table_names.contains(BackupTableName(table))) ++report_.tables_replaced;
    return repository_.AddTable(output_.folder, table);
  }

  Repository& repository_;
  const Catalog& catalog_;
  const TableOutput& output_;
  const uint64_t store_id_;
  BackupReport report_;
};

// Frees the space that unfinished calls took, but spares the copies that this backup can use.
absl::Status RemoveLeftovers(Repository& repository, Catalog catalog, const Version& version) {
  for (const ListedTable& table : version.ListTables()) {
    catalog.table_names.insert(BackupTableName(table));
  }
  return repository.RemoveUnused(catalog);
}

}  // namespace

absl::StatusOr<BackupReport> WriteBackup(const TableOutput& store, const ReadView& view,
                                         const Moment& moment, Repository& repository) {
  WINNOW_ASSIGN_OR_RETURN(const Catalog catalog, repository.ReadCatalog());
  if (catalog.store_id && *catalog.store_id != store.file_ids.store_id()) {
    return absl::FailedPreconditionError(
        Cat(repository.folder().path(), ": holds the backups of another store than ",
            store.folder.path(), "; give each store a repository of its own"));
  }
  WINNOW_RETURN_IF_ERROR(RemoveLeftovers(repository, catalog, view.tree->version()));
  TableOutput output = store;
  WINNOW_ASSIGN_OR_RETURN(output.folder, repository.CreateStaging());
  absl::StatusOr<BackupReport> report =
      BackupWriter(repository, catalog, output).Write(view, moment);
  repository.RemoveStaging().IgnoreError();  // The next backup or prune tries again.
  return report;
}

}  // namespace winnow
