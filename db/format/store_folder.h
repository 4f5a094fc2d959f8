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
                                       IfMissing if_missing = IfMissing::kFail);

enum class FolderKind {
  kEmpty,  // With nothing in it that a store would mind.
  kStore,
  kStoreWithoutManifest,
};

// FailedPrecondition if it is a folder of something else.
absl::StatusOr<FolderKind> InspectFolder(const Folder& folder);

// NotFound for kEmpty, DataLoss for kStoreWithoutManifest.
absl::Status RequireStore(FolderKind kind, const std::string& directory);

// Excludes all other writers until the result is destroyed. The lock is on the folder itself, so
// taking it changes nothing on disk, and no removed file can undo it.
absl::StatusOr<std::unique_ptr<Directory>> LockFolder(const Folder& folder);

// Notes this process as the lock's holder, for the error that others get. It may fail silently.
void RecordLockHolder(const Folder& folder);

}  // namespace winnow
