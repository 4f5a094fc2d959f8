#pragma once

#include <dirent.h>

#include <string>
#include <string_view>

#include "util/status.h"

namespace winnow::tools {

// A private folder in $TMPDIR, for files only. It is removed even if memory runs out. A process may
// have one at a time.
class ScratchFolder {
 public:
  ScratchFolder() = default;
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() { Remove(); }

  // Its name starts with `prefix`.
  absl::Status Create(std::string_view prefix);
  void Remove();
  const std::string& path() const { return path_; }

 private:
  void Unlink();

  std::string path_;
  DIR* listing_ = nullptr;  // Opened in advance, so that Unlink allocates nothing.
};

}  // namespace winnow::tools
