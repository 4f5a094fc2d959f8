#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "util/descriptor.h"

namespace winnow::tools {

// A file of rows that is written beside its place, as .NAME.unfinished. That name is fixed, so that
// a later run clears away what a killed one left.
class UnfinishedFile {
 public:
  // `flag` is the one that named the file, for messages.
  UnfinishedFile(std::string_view flag, std::string path, bool overwrite)
      : flag_(flag), path_(std::move(path)), overwrite_(overwrite) {}
  UnfinishedFile(const UnfinishedFile&) = delete;
  // Removes it, unless it is in place.
  ~UnfinishedFile();

  absl::Status Open();
  // From Open on.
  int descriptor() const { return file_->number(); }
  // Gives it its name, durably. It stays open, and a second call does nothing.
  absl::Status PutInPlace();

 private:
  absl::Status CheckNothingIsLost() const;

  const std::string flag_;
  std::string path_;
  const bool overwrite_;
  std::optional<Descriptor> file_;  // Locked.
  bool is_in_place_ = false;
};

}  // namespace winnow::tools
