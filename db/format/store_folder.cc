#include "db/format/store_folder.h"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "db/format/file_names.h"
#include "util/status.h"

namespace winnow {

absl::StatusOr<FolderKind> InspectFolder(FileSystem& files, const std::string& directory) {
  if (directory.empty() || directory.find('\0') != std::string::npos) {
    return absl::InvalidArgumentError("a store's path must not be empty or hold a NUL byte");
  }
  const auto refuse = [&](std::string_view why) {
    return absl::FailedPreconditionError(Cat(directory, ": is not a Winnow store: ", why));
  };
  absl::StatusOr<std::vector<std::string>> names = files.List(directory);
  if (absl::IsNotFound(names.status())) return FolderKind::kEmpty;
  if (absl::IsFailedPrecondition(names.status())) return refuse("it is not a folder");
  WINNOW_RETURN_IF_ERROR(names.status());

  const auto has = [&](std::string_view name) {
    return std::binary_search(names->begin(), names->end(), name);
  };
  const bool has_store_files = std::any_of(names->begin(), names->end(), NumberedFile::Parse);
  if (has(kManifestName)) {
    if (has_store_files || has(kLockName) || names->size() == 1) return FolderKind::kStore;
    // Other programs have files of that name too.
    WINNOW_ASSIGN_OR_RETURN(const std::string bytes,
                            ReadWholeFile(files, PathIn(directory, kManifestName)));
    if (bytes.starts_with(FileMagic(FileType::kManifest))) return FolderKind::kStore;
    return refuse("its MANIFEST is some other program's");
  }
  if (has("CURRENT")) {
    return refuse("it looks like LevelDB's or RocksDB's; see `winnow import-leveldb --help`");
  }
  if (has_store_files) {
    // A listing may miss a name that a live writer is replacing.
    return absl::IsNotFound(files.OpenFile(PathIn(directory, kManifestName)).status())
               ? FolderKind::kStoreWithoutManifest
               : FolderKind::kStore;
  }
  for (const std::string& name : *names) {
    if (name == kLockName || name == kNewManifestName || name == "lost+found") continue;
    return refuse(Cat("it holds other files, such as \"", absl::CHexEscape(name), "\""));
  }
  return FolderKind::kEmpty;
}

absl::Status RequireStore(FolderKind kind, const std::string& directory) {
  if (kind == FolderKind::kStore) return absl::OkStatus();
  if (kind == FolderKind::kEmpty) {
    return absl::NotFoundError(Cat(directory, ": there is no Winnow store here"));
  }
  return absl::DataLossError(
      Cat(PathIn(directory, kManifestName), ": is missing, though there are tables or logs"));
}

absl::StatusOr<std::unique_ptr<Directory>> LockFolder(FileSystem& files,
                                                      const std::string& directory) {
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<Directory> handle, files.OpenDirectory(directory));
  const absl::Status status = handle->Lock();
  if (status.ok()) return handle;
  if (!absl::IsFailedPrecondition(status)) return status;
  const std::string holder = ReadWholeFile(files, PathIn(directory, kLockName)).value_or("");
  int pid = 0;
  return absl::FailedPreconditionError(
      Cat(directory, ": is locked by ",
          absl::SimpleAtoi(holder, &pid) ? Cat("process ", pid) : "another writer",
          ", which has it open for writing; a read-only open works beside it"));
}

void RecordLockHolder(FileSystem& files, const std::string& directory) {
  const std::string path = PathIn(directory, kLockName);
  files.Remove(path).IgnoreError();
  if (const auto file = files.CreateFile(path); file.ok()) {
    (*file)->Append(Cat(getpid(), "\n")).IgnoreError();
  }
}

}  // namespace winnow
