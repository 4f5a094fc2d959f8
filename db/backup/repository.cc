#include "db/backup/repository.h"

#include <algorithm>
#include <charconv>
#include <string_view>

#include "absl/strings/escaping.h"
#include "db/format/file_names.h"
#include "db/format/store_folder.h"
#include "util/assert.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr std::string_view kBackupStagingName = "backup.tmp";

std::string BackupName(uint64_t id) { return Cat(absl::Dec(id, absl::kZeroPad6), ".backup"); }

std::optional<uint64_t> ParseBackupName(std::string_view name) {
  uint64_t id = 0;
  std::from_chars(name.data(), name.data() + name.size(), id);
  // A stray name must not make the next id wrap.
  if (BackupName(id) != name || id >= uint64_t{1} << 62) return std::nullopt;
  return id;
}

bool IsBackupFileName(std::string_view name) {
  ListedFile file = {{name.ends_with(".val") ? FileType::kValues : FileType::kTable}};
  const char* const end = name.data() + name.size();
  const char* const dash = std::from_chars(name.data(), end, file.name.number).ptr;
  if (dash != end) std::from_chars(dash + 1, end, file.identity, 16);
  return BackupFileName(file) == name;
}

bool BelongsInRepository(std::string_view name) {
  return ParseBackupName(name) || IsBackupFileName(name) || name == kBackupStagingName ||
         name == kLockName || name == "lost+found";
}

absl::Status CheckRepositoryPath(const std::string& path) {
  if (!path.empty() && path.find('\0') == std::string::npos) return absl::OkStatus();
  return absl::InvalidArgumentError("a repository's path must not be empty or hold a NUL byte");
}

}  // namespace

std::string BackupFileName(const ListedFile& file) {
  return Cat(absl::Dec(file.name.number, absl::kZeroPad6), "-",
             absl::Hex(file.identity, absl::kZeroPad16), file.name.extension());
}

BackupInfo DescribeBackup(uint64_t id, const Manifest& manifest) {
  BackupInfo info = {id, absl::FromUnixMicros(manifest.time),
                     manifest.tables.size() + manifest.value_files.size()};
  for (const ListedFile& file : manifest.DataFiles()) info.bytes += file.bytes;
  return info;
}

absl::StatusOr<Repository> Repository::Open(std::shared_ptr<FileSystem> files,
                                            const std::string& path) {
  WINNOW_RETURN_IF_ERROR(CheckRepositoryPath(path));
  return Recognize(Folder::Open(std::move(files), path), path);
}

absl::StatusOr<Repository> Repository::Create(const Folder& store, const std::string& path) {
  WINNOW_RETURN_IF_ERROR(CheckRepositoryPath(path));
  const mode_t permissions = store.PermissionsForCopy(kManifestName);
  WINNOW_RETURN_IF_ERROR(CreateDirectories(store.files(), path, permissions));
  WINNOW_ASSIGN_OR_RETURN(Repository repository,
                          Recognize(store.OpenFolder(Path(path).Restricted(permissions)), path));
  WINNOW_RETURN_IF_ERROR(repository.Lock());
  WINNOW_RETURN_IF_ERROR(SyncParents(store.files(), path));
  return repository;
}

absl::StatusOr<Repository> Repository::Recognize(absl::StatusOr<Folder> folder,
                                                 const std::string& path) {
  const auto refuse = [&](std::string_view why) {
    return absl::FailedPreconditionError(Cat(path, ": is not a backup repository: ", why));
  };
  if (absl::IsNotFound(folder.status())) {
    return absl::NotFoundError(Cat(path, ": there is no backup repository here"));
  }
  if (absl::IsFailedPrecondition(folder.status())) return refuse("it is not a folder");
  WINNOW_RETURN_IF_ERROR(folder.status());

  Repository repository(*std::move(folder));
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, repository.folder_.List());
  const auto stranger = std::find_if_not(names.begin(), names.end(), BelongsInRepository);
  if (stranger == names.end()) return repository;
  // A note that somebody left beside the backups must not stand in the way of a restore.
  WINNOW_ASSIGN_OR_RETURN(const Catalog catalog, repository.ReadCatalog());
  if (catalog.store_id) return repository;
  return refuse(Cat("it holds other files, such as \"", absl::CHexEscape(*stranger), "\""));
}

absl::StatusOr<std::vector<uint64_t>> Repository::ListIds() const {
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder_.List());
  std::vector<uint64_t> ids;
  for (const std::string& name : names) {
    if (const std::optional<uint64_t> id = ParseBackupName(name)) ids.push_back(*id);
  }
  std::sort(ids.begin(), ids.end());
  return ids;
}

absl::StatusOr<uint64_t> Repository::LatestId() const {
  WINNOW_ASSIGN_OR_RETURN(const std::vector<uint64_t> ids, ListIds());
  if (ids.empty()) return absl::NotFoundError(Cat(folder_.path(), ": holds no backup"));
  return ids.back();
}

absl::StatusOr<Manifest> Repository::Load(uint64_t id) const {
  const absl::StatusOr<std::string> bytes = folder_.ReadFile(BackupName(id));
  if (absl::IsNotFound(bytes.status())) {
    return absl::NotFoundError(Cat(folder_.path(), ": holds no backup ", id));
  }
  WINNOW_RETURN_IF_ERROR(bytes.status());
  absl::StatusOr<Manifest> manifest = ParseManifest(*bytes);
  if (manifest.ok() && !manifest->logs.empty()) {
    manifest = absl::DataLossError("lists logs, which no backup does");
  }
  if (!manifest.ok()) return InFile(folder_.PathOf(BackupName(id)), manifest.status());
  return manifest;
}

mode_t Repository::PermissionsForCopy(uint64_t id) const {
  return folder_.PermissionsForCopy(BackupName(id));
}

absl::StatusOr<Catalog> Repository::ReadCatalog() const {
  WINNOW_ASSIGN_OR_RETURN(const std::vector<uint64_t> ids, ListIds());
  Catalog catalog;
  for (const uint64_t id : ids) {
    const absl::StatusOr<Manifest> manifest = Load(id);
    if (absl::IsNotFound(manifest.status()) && lock_ == nullptr) continue;  // Pruned just now.
    if (absl::IsDataLoss(manifest.status())) {
      catalog.backups.push_back({.id = id, .status = manifest.status()});
      continue;
    }
    WINNOW_RETURN_IF_ERROR(manifest.status());
    catalog.backups.push_back(DescribeBackup(id, *manifest));
    catalog.store_id = manifest->store_id;
    for (const ListedFile& file : manifest->DataFiles()) {
      catalog.file_names.insert(BackupFileName(file));
    }
  }
  return catalog;
}

absl::Status Repository::Lock() {
  absl::StatusOr<std::unique_ptr<FileLock>> lock = LockFolder(folder_);
  if (absl::IsFailedPrecondition(lock.status())) {
    return absl::FailedPreconditionError(Cat(
        folder_.path(), ": is locked by another backup or prune; try again when that has ended"));
  }
  WINNOW_ASSIGN_OR_RETURN(lock_, std::move(lock));
  // The last holder may have died before it synced a manifest's arrival or removal. Nothing may be
  // removed on the strength of a change that a power loss could still undo.
  return folder_.Sync();
}

absl::StatusOr<Folder> Repository::CreateStaging() {
  WINNOW_ASSERT(lock_ != nullptr);
  WINNOW_RETURN_IF_ERROR(folder_.files().CreateDirectory(folder_ / kBackupStagingName));
  return folder_.OpenFolder(folder_ / kBackupStagingName);
}

absl::Status Repository::RemoveStaging() {
  WINNOW_ASSERT(lock_ != nullptr);
  return RemoveFolder(folder_.files(), folder_ / kBackupStagingName);
}

absl::Status Repository::AddFile(const Folder& staging, const ListedFile& file) {
  return folder_.files().Rename(staging / file.name.name(), folder_ / BackupFileName(file));
}

absl::Status Repository::AddBackup(const Folder& staging, uint64_t id, const Manifest& manifest) {
  if (const absl::Status broken = CheckManifest(manifest); !broken.ok()) {
    return absl::InternalError(Cat(folder_.path(), ": the new backup ", MessageOf(broken)));
  }
  FileSystem& files = folder_.files();
  const std::string name = BackupName(id);
  WINNOW_RETURN_IF_ERROR(WriteSyncedFile(files, staging / name, EncodeManifest(manifest)));
  WINNOW_RETURN_IF_ERROR(folder_.Sync());  // The tables' names.
  WINNOW_RETURN_IF_ERROR(files.Rename(staging / name, folder_ / name));
  return folder_.Sync();
}

absl::StatusOr<std::vector<uint64_t>> Repository::Prune(size_t keep) {
  WINNOW_ASSERT(lock_ != nullptr && keep > 0);
  WINNOW_ASSIGN_OR_RETURN(Catalog catalog, ReadCatalog());
  size_t first_kept = catalog.backups.size();
  for (size_t kept = 0; kept < keep && first_kept > 0;) {
    if (catalog.backups[--first_kept].status.ok()) ++kept;
  }
  std::vector<uint64_t> removed;
  for (size_t i = 0; i < first_kept; ++i) {
    removed.push_back(catalog.backups[i].id);
    WINNOW_RETURN_IF_ERROR(folder_.Remove(BackupName(removed.back())));
  }
  WINNOW_RETURN_IF_ERROR(folder_.Sync());  // Those manifests must not come back without tables.
  WINNOW_ASSIGN_OR_RETURN(catalog, ReadCatalog());
  WINNOW_RETURN_IF_ERROR(RemoveUnused(catalog));
  return removed;
}

absl::Status Repository::RemoveUnused(const Catalog& catalog) {
  WINNOW_ASSERT(lock_ != nullptr);
  const bool knows_all_files =
      std::all_of(catalog.backups.begin(), catalog.backups.end(),
                  [](const BackupInfo& backup) { return backup.status.ok(); });
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder_.List());
  for (const std::string& name : names) {
    if (name == kBackupStagingName) {
      WINNOW_RETURN_IF_ERROR(RemoveStaging());
    } else if (knows_all_files && IsBackupFileName(name) && !catalog.file_names.contains(name)) {
      WINNOW_RETURN_IF_ERROR(folder_.Remove(name));
    }
  }
  return absl::OkStatus();
}

}  // namespace winnow
