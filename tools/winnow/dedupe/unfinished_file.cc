#include "tools/winnow/dedupe/unfinished_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "tools/common/errors.h"
#include "util/file_system.h"

namespace winnow::tools {

UnfinishedFile::~UnfinishedFile() {
  if (file_ && !is_in_place_) unlink(file_->path().c_str());
}

absl::Status UnfinishedFile::Open() {
  WINNOW_RETURN_IF_ERROR(CheckNothingIsLost());
  std::error_code error;
  std::filesystem::path path = std::filesystem::weakly_canonical(path_, error);  // Follows a link.
  if (error || !path.has_filename()) return BadInput(flag_, ": \"", path_, "\" cannot be a file");
  const std::string target = path;
  Descriptor& file =
      file_.emplace(path.replace_filename(Cat(".", path.filename().native(), ".unfinished")));
  errno =
      file.Open(AT_FDCWD, file.path().c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW, /*lockable=*/true);
  absl::Status status = errno != 0 ? ErrnoError(path_) : absl::OkStatus();
  // The run that held the lock may since have made it the finished file.
  struct stat held = {}, named = {};
  if (status.ok() && (file.Lock(/*is_shared=*/false) != 0 || fstat(file.number(), &held) != 0 ||
                      lstat(file.path().c_str(), &named) != 0 || held.st_ino != named.st_ino)) {
    status = BadInput(path_, " is being written by another run");
  }
  if (!status.ok()) {
    file_.reset();
    return status;
  }
  path_ = target;
  if (ftruncate(file.number(), 0) != 0 ||
      (stat(target.c_str(), &named) == 0 && fchmod(file.number(), named.st_mode & 0777) != 0)) {
    return ErrnoError(target);
  }
  return absl::OkStatus();
}

absl::Status UnfinishedFile::PutInPlace() {
  if (is_in_place_) return absl::OkStatus();
  WINNOW_RETURN_IF_ERROR(CheckNothingIsLost());
  if (rename(file_->path().c_str(), path_.c_str()) != 0) return ErrnoError(path_);
  is_in_place_ = true;
  return SyncDirectory(*PosixFileSystem(), ParentDirectory(path_));
}

absl::Status UnfinishedFile::CheckNothingIsLost() const {
  struct stat status = {};
  if (stat(path_.c_str(), &status) != 0) return absl::OkStatus();
  if (!S_ISREG(status.st_mode)) return BadInput(flag_, ": ", path_, " is not a regular file");
  if (status.st_size == 0 || overwrite_) return absl::OkStatus();
  return BadInput(path_,
                  " is not empty, and may hold the only copy of an earlier run's rows; "
                  "give another name, or --overwrite");
}

}  // namespace winnow::tools
