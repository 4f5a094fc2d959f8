#pragma once

#include <unistd.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tools/common/errors.h"
#include "tools/common/output.h"
#include "tools/winnow/dedupe/unfinished_file.h"

namespace winnow::tools {

// A file that tells what a run has left out of its output.
class SideFile {
 public:
  SideFile(std::string_view flag, std::string path, bool overwrite)
      : file_(flag, path, overwrite), path_(std::move(path)) {}

  absl::Status Open() {
    WINNOW_RETURN_IF_ERROR(file_.Open());
    output_.emplace(file_.descriptor(), path_);
    return absl::OkStatus();
  }

  // The rest are for after Open.
  Output& output() { return *output_; }
  absl::Status Sync() {
    WINNOW_RETURN_IF_ERROR(output_->Flush());
    return fsync(file_.descriptor()) == 0 ? absl::OkStatus() : ErrnoError(path_);
  }
  absl::Status PutInPlace() { return file_.PutInPlace(); }

 private:
  UnfinishedFile file_;
  const std::string path_;
  std::optional<Output> output_;
};

}  // namespace winnow::tools
