#include "tools/winnow/scratch_folder.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "tools/common/errors.h"
#include "tools/common/process.h"

namespace winnow::tools {

absl::Status ScratchFolder::Create(std::string_view prefix) {
  std::error_code error;
  path_ = std::filesystem::temp_directory_path(error) / Cat(prefix, "XXXXXX");
  if (error) return absl::UnavailableError(Cat("$TMPDIR: ", error.message()));
  if (mkdtemp(path_.data()) == nullptr) return ErrnoError(path_);
  listing_ = opendir(path_.c_str());
  if (listing_ == nullptr) {
    absl::Status status = ErrnoError(path_);
    rmdir(path_.c_str());
    return status;
  }
  SetOutOfMemoryCleanup([this] { Unlink(); });
  return absl::OkStatus();
}

void ScratchFolder::Remove() {
  if (listing_ == nullptr) return;
  SetOutOfMemoryCleanup(nullptr);
  Unlink();
  closedir(std::exchange(listing_, nullptr));
}

void ScratchFolder::Unlink() {
  rewinddir(listing_);
  while (const dirent* file = readdir(listing_)) unlinkat(dirfd(listing_), file->d_name, 0);
  rmdir(path_.c_str());
}

}  // namespace winnow::tools
