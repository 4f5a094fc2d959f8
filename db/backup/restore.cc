#include "db/backup/restore.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/strings/escaping.h"
#include "db/backup/file_copy.h"
#include "db/format/file_names.h"
#include "db/format/store_folder.h"
#include "db/recovery/recovery.h"
#include "util/status.h"

namespace winnow {
namespace {

// Tables are copied and checked in this subfolder. It is there from before a restore's first file
// until after its manifest, and so tells the tables of an unfinished restore from those of a store.
constexpr std::string_view kRestoreStagingName = "restore.tmp";

// Whether a restore puts such a file in the folder before the manifest.
bool PrecedesManifest(std::string_view name) {
  const std::optional<NumberedFile> file = NumberedFile::Parse(name);
  return (file && file->type != FileType::kLog) || name == kNewManifestName;
}

absl::Status CheckVacant(const Folder& target) {
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, target.List());
  const bool is_unfinished = std::binary_search(names.begin(), names.end(), kRestoreStagingName);
  for (const std::string& name : names) {
    if (name == kLockName || name == "lost+found" || name == kRestoreStagingName) continue;
    if (is_unfinished && PrecedesManifest(name)) continue;
    return absl::AlreadyExistsError(Cat(target.path(), ": is not empty: it holds \"",
                                        absl::CHexEscape(name),
                                        "\", and a restore needs a new or empty folder"));
  }
  return absl::OkStatus();
}

// Undoes a restore from its last step to its first, so that it too may be interrupted.
absl::Status UndoRestore(const Folder& target) {
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, target.List());
  if (!std::binary_search(names.begin(), names.end(), kRestoreStagingName)) return absl::OkStatus();
  if (std::binary_search(names.begin(), names.end(), kManifestName)) {
    WINNOW_RETURN_IF_ERROR(target.Remove(kManifestName));
  }
  WINNOW_RETURN_IF_ERROR(target.Sync());
  for (const std::string& name : names) {
    if (PrecedesManifest(name)) WINNOW_RETURN_IF_ERROR(target.Remove(name));
  }
  WINNOW_RETURN_IF_ERROR(target.Sync());
  return RemoveFolder(target.files(), target / kRestoreStagingName);
}

absl::Status FillStore(const Folder& repository, const Manifest& manifest, const Folder& target) {
  FileSystem& files = target.files();
  WINNOW_RETURN_IF_ERROR(SyncParents(files, target.path()));
  WINNOW_RETURN_IF_ERROR(files.CreateDirectory(target / kRestoreStagingName));
  WINNOW_RETURN_IF_ERROR(target.Sync());
  WINNOW_ASSIGN_OR_RETURN(const Folder staging, target.OpenFolder(target / kRestoreStagingName));
  const auto copy = [&](const auto& listed) {
    const Path source = repository / BackupFileName(FileOf(listed));
    const auto file = files.OpenFile(source);
    WINNOW_RETURN_IF_ERROR(ListedFileError(file.status(), source.text()));
    return CopyChecked(**file, source.text(), staging, listed, manifest.store_id);
  };
  for (const ListedTable& table : manifest.tables) WINNOW_RETURN_IF_ERROR(copy(table));
  for (const ListedValueFile& file : manifest.value_files) WINNOW_RETURN_IF_ERROR(copy(file));
  for (const std::string& name : manifest.FileNames()) {
    WINNOW_RETURN_IF_ERROR(files.Rename(staging / name, target / name));
  }
  return StoreManifest(target, manifest).status;
}

}  // namespace

absl::StatusOr<BackupInfo> RestoreBackup(const Repository& repository, uint64_t id,
                                         const std::shared_ptr<FileSystem>& files,
                                         const std::string& directory) {
  WINNOW_ASSIGN_OR_RETURN(const Manifest manifest, repository.Load(id));
  WINNOW_ASSIGN_OR_RETURN(const Folder target, OpenStoreFolder(files, directory, IfMissing::kCreate,
                                                               repository.PermissionsForCopy(id)));
  WINNOW_RETURN_IF_ERROR(CheckVacant(target));
  WINNOW_ASSIGN_OR_RETURN(const auto lock, LockFolder(target));
  // Another writer may have come and gone before the lock was taken.
  WINNOW_RETURN_IF_ERROR(CheckVacant(target));
  WINNOW_RETURN_IF_ERROR(UndoRestore(target));

  const absl::Status status = FillStore(repository.folder(), manifest, target);
  if (status.ok()) {
    // The store is whole, and does not mind an empty subfolder.
    RemoveFolder(*files, target / kRestoreStagingName).IgnoreError();
    return DescribeBackup(id, manifest);
  }
  UndoRestore(target).IgnoreError();
  if (absl::IsDataLoss(status) && absl::IsNotFound(repository.Load(id).status())) {
    return absl::NotFoundError(
        Cat(repository.folder().path(), ": backup ", id, " was pruned during the restore"));
  }
  return status;
}

}  // namespace winnow
