#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "util/file_system.h"

namespace winnow {

// An open directory and its file system. Names are looked up in the directory itself, so they mean
// the same files after it is moved, a link to it is changed, or the process calls chdir.
// Thread-safe, and cheap to copy.
class Folder {
 public:
  // What is created in it keeps within the permissions of `path`.
  static absl::StatusOr<Folder> Open(std::shared_ptr<FileSystem> files, const Path& path);

  FileSystem& files() const { return *files_; }
  const std::string& path() const { return directory_->path(); }
  Path operator/(std::string_view name) const {
    return Path(directory_, name).Restricted(permissions_);
  }
  // For messages.
  std::string PathOf(std::string_view name) const { return PathIn(path(), name); }

  // Another folder of the same file system.
  absl::StatusOr<Folder> OpenFolder(const Path& path) const { return Open(files_, path); }
  absl::StatusOr<std::unique_ptr<ReadableFile>> OpenFile(std::string_view name) const {
    return files_->OpenFile(*this / name);
  }
  absl::StatusOr<std::unique_ptr<NewFile>> CreateFile(std::string_view name) const {
    return files_->CreateFile(*this / name);
  }
  absl::StatusOr<std::unique_ptr<NewFile>> ReopenFile(std::string_view name) const {
    return files_->ReopenFile(*this / name);
  }
  absl::StatusOr<std::string> ReadFile(std::string_view name) const {
    return ReadWholeFile(*files_, *this / name);
  }
  absl::Status Remove(std::string_view name) const { return files_->Remove(*this / name); }
  absl::StatusOr<std::vector<std::string>> List() const { return files_->List(*this / ""); }
  absl::StatusOr<std::unique_ptr<FileLock>> Lock(std::string_view name,
                                                 LockMode mode = LockMode::kExclusive) const {
    return files_->Lock(*this / name, mode);
  }
  absl::Status Sync() const { return directory_->Sync(); }
  absl::StatusOr<uint64_t> FreeBytes() const { return files_->FreeBytes(*directory_); }
  // The permissions that let no more people read a copy of this folder than can read its file
  // `name`. If in doubt, only the owner.
  mode_t PermissionsForCopy(std::string_view name) const;

 private:
  Folder(std::shared_ptr<FileSystem> files, std::shared_ptr<Directory> directory,
         mode_t permissions)
      : files_(std::move(files)), directory_(std::move(directory)), permissions_(permissions) {}

  std::shared_ptr<FileSystem> files_;
  std::shared_ptr<Directory> directory_;
  mode_t permissions_;
};

// Removes a folder that holds only files. After an error it still removes what it can.
absl::Status RemoveFolder(FileSystem& files, const Path& path);

}  // namespace winnow
