#include "db/format/store_folder.h"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "db/format/file_names.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr std::string_view kSharedHolder = "shared\n";

}  // namespace

absl::StatusOr<Folder> OpenStoreFolder(const std::shared_ptr<FileSystem>& files,
                                       const std::string& path, IfMissing if_missing,
                                       mode_t permissions) {
  if (path.empty() || path.find('\0') != std::string::npos) {
    return absl::InvalidArgumentError("a store's path must not be empty or hold a NUL byte");
  }
  absl::StatusOr<Folder> folder = Folder::Open(files, Path(path).Restricted(permissions));
  if (absl::IsFailedPrecondition(folder.status())) {
    return absl::FailedPreconditionError(Cat(path, ": is not a Winnow store: it is not a folder"));
  }
  if (!absl::IsNotFound(folder.status())) return folder;
  if (if_missing == IfMissing::kFail) return RequireStore(FolderKind::kEmpty, path);
  WINNOW_RETURN_IF_ERROR(CreateDirectories(*files, path, permissions));
  return Folder::Open(files, Path(path).Restricted(permissions));
}

absl::StatusOr<FolderKind> InspectFolder(const Folder& folder) {
  const auto refuse = [&](std::string_view why) {
    return absl::FailedPreconditionError(Cat(folder.path(), ": is not a Winnow store: ", why));
  };
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder.List());

  const auto has = [&](std::string_view name) {
    return std::binary_search(names.begin(), names.end(), name);
  };
  const bool has_store_files = std::any_of(names.begin(), names.end(), NumberedFile::Parse);
  if (has(kManifestName)) {
    if (has_store_files || has(kLockName) || names.size() == 1) return FolderKind::kStore;
    // Other programs have files of that name too.
    WINNOW_ASSIGN_OR_RETURN(const std::string bytes, folder.ReadFile(kManifestName));
    if (bytes.starts_with(FileMagic(FileType::kManifest))) return FolderKind::kStore;
    return refuse("its MANIFEST is some other program's");
  }
  if (has("CURRENT")) {
    return refuse("it looks like LevelDB's or RocksDB's; see `winnow import-leveldb --help`");
  }
  if (has_store_files) {
    // A listing may miss a name that a live writer is replacing.
    return absl::IsNotFound(folder.OpenFile(kManifestName).status())
               ? FolderKind::kStoreWithoutManifest
               : FolderKind::kStore;
  }
  for (const std::string& name : names) {
    if (name == kLockName || name == kNewManifestName || name == kReserveName ||
        name == kSharedName || name == "lost+found")
      continue;
    return refuse(Cat("it holds other files, such as \"", absl::CHexEscape(name), "\""));
  }
  return FolderKind::kEmpty;
}

absl::Status RequireStore(FolderKind kind, const std::string& directory) {
  if (kind == FolderKind::kStore) return absl::OkStatus();
  if (kind == FolderKind::kEmpty) {
    return absl::NotFoundError(Cat(directory, ": there is no Winnow store here"));
  }
  return DamageError(PathIn(directory, kManifestName),
                     "is missing, though there are tables or logs");
}

absl::StatusOr<std::unique_ptr<FileLock>> LockFolder(const Folder& folder, LockMode mode) {
  absl::StatusOr<std::unique_ptr<FileLock>> lock = folder.Lock(kLockName, mode);
  if (!absl::IsFailedPrecondition(lock.status())) return lock;
  const std::string holder = folder.ReadFile(kLockName).value_or("");
  int pid = 0;
  const std::string why =
      holder == kSharedHolder && mode == LockMode::kExclusive
          ? "writers that share it; the option `shared` joins them, and a read-only open works "
            "beside them"
          : Cat(absl::SimpleAtoi(holder, &pid) ? Cat("process ", pid) : "another writer",
                ", which has it open for writing; a read-only open works beside it, and several "
                "can write if all set the option `shared`");
  return WithCause(Cause::kLocked,
                   absl::FailedPreconditionError(Cat(folder.path(), ": is locked by ", why)));
}

bool HasSharingWriters(const Folder& folder) {
  return folder.ReadFile(kLockName).value_or("") == kSharedHolder;
}

void RecordLockHolder(FileLock& lock, LockMode mode) {
  lock.Record(mode == LockMode::kShared ? std::string(kSharedHolder) : Cat(getpid(), "\n"));
}

}  // namespace winnow
