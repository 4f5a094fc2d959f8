#include "db/recovery/checkpoint.h"

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "db/format/file_names.h"
#include "db/format/store_folder.h"
#include "db/recovery/capture.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr std::string_view kStagingMark = ".partial-";

bool IsStagingName(std::string_view name) {
  const size_t mark = name.rfind(kStagingMark);
  return mark != std::string_view::npos && name.size() - mark >= kStagingMark.size() + 12 &&
         name.find_first_not_of("0123456789abcdef", mark + kStagingMark.size()) ==
             std::string_view::npos;
}

// A copy whose process was killed may hold links to tables that are long dead. One that is being
// made is locked before it has any file.
absl::Status RemoveIfAbandoned(const Folder& store, const std::string& path) {
  WINNOW_ASSIGN_OR_RETURN(const Folder staged, store.OpenFolder(path));
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, staged.List());
  const auto is_of_a_store = [](const std::string& name) {
    return name == kLockName || name == kManifestName || NumberedFile::Parse(name);
  };
  if (names.empty() || !std::ranges::all_of(names, is_of_a_store)) return absl::OkStatus();
  WINNOW_ASSIGN_OR_RETURN(const auto lock, LockFolder(staged));
  return RemoveFolder(store.files(), path);
}

absl::Status CheckTargetIsNew(FileSystem& files, const std::string& target) {
  if (target.empty() || target.find('\0') != std::string::npos) {
    return absl::InvalidArgumentError("a copy's path must not be empty or hold a NUL byte");
  }
  absl::Status existing = files.OpenDirectory(target).status();
  if (existing.ok() || absl::IsFailedPrecondition(existing)) {
    return absl::AlreadyExistsError(
        Cat(target, ": already exists, and a copy of a store needs a new folder"));
  }
  return absl::IsNotFound(existing) ? absl::OkStatus() : existing;
}

}  // namespace

absl::Status WriteCopy(const TableOutput& store, std::string_view directory,
                       absl::FunctionRef<absl::StatusOr<Manifest>(const TableOutput& copy)> fill) {
  while (directory.size() > 1 && directory.ends_with('/')) directory.remove_suffix(1);
  FileSystem& files = store.folder.files();
  const std::string target(directory);
  WINNOW_RETURN_IF_ERROR(CheckTargetIsNew(files, target));
  const std::string parent = ParentDirectory(target);
  for (const std::string& name : files.List(parent).value_or(std::vector<std::string>())) {
    if (IsStagingName(name)) RemoveIfAbandoned(store.folder, PathIn(parent, name)).IgnoreError();
  }

  const std::string staged =
      Cat(target, kStagingMark, absl::Hex(store.file_ids.Next().identity, absl::kZeroPad16));
  absl::Status status = CatchOutOfMemory([&]() -> absl::Status {
    const mode_t permissions = store.folder.PermissionsForCopy(kManifestName);
    WINNOW_RETURN_IF_ERROR(CreateDirectories(files, staged, permissions));
    WINNOW_RETURN_IF_ERROR(SyncParents(files, staged));
    TableOutput copy = store;
    WINNOW_ASSIGN_OR_RETURN(copy.folder,
                            store.folder.OpenFolder(Path(staged).Restricted(permissions)));
    // Where no lock can be had, nobody else can get one to remove the folder.
    const auto lock = LockFolder(copy.folder);
    WINNOW_ASSIGN_OR_RETURN(const Manifest manifest, fill(copy));
    WINNOW_RETURN_IF_ERROR(
        WriteSyncedFile(files, copy.folder / kManifestName, EncodeManifest(manifest)));
    WINNOW_RETURN_IF_ERROR(copy.folder.Sync());
    return files.Rename(staged, target);
  });
  if (status.ok()) return SyncDirectory(files, parent);
  RemoveFolder(files, staged).IgnoreError();
  return status;
}

absl::Status WriteCheckpoint(const TableOutput& store, const ReadView& view, const Moment& moment,
                             std::string_view directory) {
  return WriteCopy(store, directory, [&](const TableOutput& copy) -> absl::StatusOr<Manifest> {
    // The slow part comes first, so that a kill seldom leaves links behind.
    Capture capture(copy, view, moment);
    WINNOW_RETURN_IF_ERROR(capture.WriteMemtables());
    const auto share = [&](const std::string& name, const ReadableFile& file) {
      return LinkOrCopy(copy.folder.files(), store.folder / name, file, copy.folder / name);
    };
    for (const TableRef& table : capture.store_tables())
      WINNOW_RETURN_IF_ERROR(share(TableName(table->id().number), table->file()));
    for (const ValueFileRef& file : capture.store_value_files())
      WINNOW_RETURN_IF_ERROR(share(ValueFileName(file.number()), *file.file));
    return capture.manifest();
  });
}

}  // namespace winnow
