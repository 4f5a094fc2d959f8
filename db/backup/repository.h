// The folder that holds a store's backups, in the format of docs/formats.md. A backup is a manifest
// with no logs. The name of a table or value file is durable before that of any manifest that lists
// it, and outlasts it, so whichever manifests a crash leaves have all their files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "db/format/manifest.h"
#include "util/folder.h"
#include "winnow/backup.h"

namespace winnow {

// What a repository's manifests say.
struct Catalog {
  std::vector<BackupInfo> backups = {};  // Oldest first.
  // These two come from the manifests that are not damaged.
  std::optional<uint64_t> store_id = {};
  std::set<std::string> file_names = {};
};

// A file's name in a repository. It includes the identity, since a restored store and its original
// give the same numbers to different files.
std::string BackupFileName(const ListedFile& file);

BackupInfo DescribeBackup(uint64_t id, const Manifest& manifest);

class Repository {
 public:
  // NotFound if there is nothing at `path`, and FailedPrecondition if it is something else. An
  // empty folder is a repository with no backups.
  static absl::StatusOr<Repository> Open(std::shared_ptr<FileSystem> files,
                                         const std::string& path);
  // Opens and locks one on the file system of `store`, after making the folder if it is missing.
  static absl::StatusOr<Repository> Create(const Folder& store, const std::string& path);

  const Folder& folder() const { return folder_; }

  // Each is NotFound if there is no such backup.
  absl::StatusOr<uint64_t> LatestId() const;
  absl::StatusOr<Manifest> Load(uint64_t id) const;

  absl::StatusOr<Catalog> ReadCatalog() const;
  mode_t PermissionsForCopy(uint64_t id) const;

  // Excludes all others who would change the repository, until this object is destroyed. The calls
  // below need the lock.
  absl::Status Lock();

  // Makes the folder in which new files are written and checked before they get their names.
  // RemoveUnused must have removed the last one.
  absl::StatusOr<Folder> CreateStaging();
  absl::Status RemoveStaging();
  // Moves a synced file from `staging` into the repository, in place of any earlier copy.
  absl::Status AddFile(const Folder& staging, const ListedFile& file);
  // Durably finishes a backup, all of whose files are in the repository.
  absl::Status AddBackup(const Folder& staging, uint64_t id, const Manifest& manifest);

  // As PruneBackups.
  absl::StatusOr<std::vector<uint64_t>> Prune(size_t keep);
  // Removes the staging folder, and the files that `catalog` does not name. While a manifest is
  // damaged no file is removed, since any of them may be one that it lists.
  absl::Status RemoveUnused(const Catalog& catalog);

 private:
  explicit Repository(Folder folder) : folder_(std::move(folder)) {}

  static absl::StatusOr<Repository> Recognize(absl::StatusOr<Folder> folder,
                                              const std::string& path);
  absl::StatusOr<std::vector<uint64_t>> ListIds() const;

  Folder folder_;
  std::unique_ptr<FileLock> lock_;
};

}  // namespace winnow
