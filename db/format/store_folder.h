// A store's folder as a whole: whether it is a store, and who may write to it.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "util/file_system.h"

namespace winnow {

enum class FolderKind {
  kEmpty,  // Missing, or with nothing in it that a store would mind.
  kStore,
  kStoreWithoutManifest,
};

// FailedPrecondition if the path is a file, or a folder of something else.
absl::StatusOr<FolderKind> InspectFolder(FileSystem& files, const std::string& directory);

// NotFound for kEmpty, DataLoss for kStoreWithoutManifest.
absl::Status RequireStore(FolderKind kind, const std::string& directory);

// Excludes all other writers until the result is destroyed. The lock is on the folder itself, so
// taking it changes nothing on disk, and no removed file can undo it.
absl::StatusOr<std::unique_ptr<Directory>> LockFolder(FileSystem& files,
                                                      const std::string& directory);

// Notes this process as the lock's holder, for the error that others get. It may fail silently.
void RecordLockHolder(FileSystem& files, const std::string& directory);

}  // namespace winnow
