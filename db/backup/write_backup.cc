#include "db/backup/write_backup.h"

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "db/backup/file_copy.h"
#include "db/format/file_names.h"
#include "db/recovery/capture.h"
#include "db/recovery/checkpoint.h"
#include "table/table_check.h"
#include "util/status.h"
#include "winnow/cause.h"

namespace winnow {
namespace {

// Captures a moment without what is mostly dead, and has `copy(source, its path, listed)` take each
// of the store's own files that this needs.
template <typename Copy>
absl::StatusOr<Manifest> CopyMoment(const TableOutput& output, const ReadView& view,
                                    const Moment& moment, const Copy& copy) {
  Capture capture(output, view, moment);
  WINNOW_RETURN_IF_ERROR(capture.WriteMemtables());
  WINNOW_RETURN_IF_ERROR(capture.LeaveOutDeadBytes());
  // The damage in a value file may be only to values that nobody needs.
  std::set<uint64_t> damaged;
  std::map<std::string, absl::Status> damage;  // By path.
  for (const ValueFileRef& file : capture.store_value_files()) {
    const absl::Status status = copy(*file.file, file->path(), file.listing());
    if (status.ok()) continue;
    if (DamagedFileOf(status) != file->path()) return status;
    damage.emplace(file->path(), status);
    damaged.insert(file.number());
    output.folder.Remove(ValueFileName(file.number())).IgnoreError();
  }
  const absl::Status collected = capture.Collect(damaged);
  if (IsDamage(collected) && !damage.empty()) {
    // A table that stood in the way of going round the damage is not its cause.
    const auto blamed = damage.find(DamagedFileOf(collected));
    return (blamed != damage.end() ? blamed : damage.begin())->second;
  }
  WINNOW_RETURN_IF_ERROR(collected);
  for (const TableRef& table : capture.store_tables()) {
    WINNOW_RETURN_IF_ERROR(copy(table->file(), table->path(), ListingOf(*table.table, {})));
  }
  return capture.manifest();
}

class BackupWriter {
 public:
  // `catalog` is the repository's, and `output` writes to its staging folder.
  BackupWriter(Repository& repository, const Catalog& catalog, const TableOutput& output)
      : repository_(repository),
        catalog_(catalog),
        output_(output),
        store_id_(output.file_ids.store_id()) {}

  absl::StatusOr<BackupReport> Write(const ReadView& view, const Moment& moment) {
    const auto copy = [&](const ReadableFile& source, const std::string& path, const auto& listed) {
      return CopyUnlessPresent(source, path, listed);
    };
    WINNOW_ASSIGN_OR_RETURN(const Manifest manifest, CopyMoment(output_, view, moment, copy));
    for (const ListedTable& table : manifest.tables) WINNOW_RETURN_IF_ERROR(AddIfNew(table));
    for (const ListedValueFile& file : manifest.value_files) WINNOW_RETURN_IF_ERROR(AddIfNew(file));
    const uint64_t id = catalog_.backups.empty() ? 1 : catalog_.backups.back().id + 1;
    WINNOW_RETURN_IF_ERROR(repository_.AddBackup(output_.folder, id, manifest));
    report_.backup = DescribeBackup(id, manifest);
    return report_;
  }

 private:
  template <typename Listed>
  absl::Status CopyUnlessPresent(const ReadableFile& source, const std::string& path,
                                 const Listed& listed) {
    from_store_.insert(listed.number);
    absl::Status present =
        CheckChecksums(repository_.folder(), BackupFileName(FileOf(listed)), listed, store_id_);
    if (!IsDamage(present)) return present;
    WINNOW_RETURN_IF_ERROR(CopyChecked(source, path, output_.folder, listed, store_id_));
    return AddStaged(FileOf(listed));
  }

  // Those that the backup has written itself are still in the staging folder.
  template <typename Listed>
  absl::Status AddIfNew(const Listed& listed) {
    if (from_store_.contains(listed.number)) return absl::OkStatus();
    const ListedFile file = FileOf(listed);
    WINNOW_RETURN_IF_ERROR(CheckChecksums(output_.folder, file.name.name(), listed, store_id_));
    return AddStaged(file);
  }

  absl::Status AddStaged(const ListedFile& file) {
    ++report_.tables_copied;
    report_.bytes_copied += file.bytes;
    if (catalog_.file_names.contains(BackupFileName(file))) ++report_.tables_replaced;
    return repository_.AddFile(output_.folder, file);
  }

  Repository& repository_;
  const Catalog& catalog_;
  const TableOutput& output_;
  const uint64_t store_id_;
  std::set<uint64_t> from_store_;
  BackupReport report_;
};

// Frees the space that unfinished calls took, but spares the copies that this backup can use.
absl::Status RemoveLeftovers(Repository& repository, Catalog catalog, const ReadView& view) {
  const Manifest present = {.tables = view.tree->version().ListTables(),
                            .value_files = view.values->List()};
  for (const ListedFile& file : present.DataFiles())
    catalog.file_names.insert(BackupFileName(file));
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
  WINNOW_RETURN_IF_ERROR(RemoveLeftovers(repository, catalog, view));
  TableOutput output = store;
  WINNOW_ASSIGN_OR_RETURN(output.folder, repository.CreateStaging());
  absl::StatusOr<BackupReport> report =
      BackupWriter(repository, catalog, output).Write(view, moment);
  repository.RemoveStaging().IgnoreError();  // The next backup or prune tries again.
  return report;
}

absl::Status WritePlainBackup(const TableOutput& store, const ReadView& view, const Moment& moment,
                              std::string_view directory) {
  return WriteCopy(store, directory, [&](const TableOutput& output) {
    const auto copy = [&](const ReadableFile& source, const std::string& path, const auto& listed) {
      return CopyChecked(source, path, output.folder, listed, store.file_ids.store_id());
    };
    return CopyMoment(output, view, moment, copy);
  });
}

}  // namespace winnow
