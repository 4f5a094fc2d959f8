// A store's folder as a whole: whether it is a store, and who may write to it.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "util/file_system.h"
#include "util/folder.h"

namespace winnow {

enum class IfMissing { kFail, kCreate };

// NotFound if there is nothing at `path`, and FailedPrecondition if it is a file.
absl::StatusOr<Folder> OpenStoreFolder(const std::shared_ptr<FileSystem>& files,
                                       const std::string& path,
                                       IfMissing if_missing = IfMissing::kFail,
                                       mode_t permissions = kAllPermissions);

enum class FolderKind {
  kEmpty,  // With nothing in it that a store would mind.
  kStore,
  kStoreWithoutManifest,
};

// FailedPrecondition if it is a folder of something else.
absl::StatusOr<FolderKind> InspectFolder(const Folder& folder);

// NotFound for kEmpty, DataLoss for kStoreWithoutManifest.
absl::Status RequireStore(FolderKind kind, const std::string& directory);

// Excludes all other writers until the result is destroyed. It creates the file LOCK if there is
// none. That file is never removed, since a writer on another host may be about to lock it.
// Writers that take it in the shared mode do not exclude each other.
absl::StatusOr<std::unique_ptr<FileLock>> LockFolder(const Folder& folder,
                                                     LockMode mode = LockMode::kExclusive);

// Whether the lock's last holders took it in the shared mode.
bool HasSharingWriters(const Folder& folder);

// Notes who holds the lock, for the error that others get. It may fail silently.
void RecordLockHolder(FileLock& lock, LockMode mode = LockMode::kExclusive);

}  // namespace winnow
