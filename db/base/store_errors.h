// Errors that several of a store's components give.
#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "util/status.h"

namespace winnow {

inline absl::Status ClosedError(std::string_view directory) {
  return WithCause(Cause::kClosed,
                   absl::FailedPreconditionError(Cat(directory, ": the store is closed")));
}

inline absl::Status InheritedError(std::string_view directory) {
  return absl::FailedPreconditionError(
      Cat(directory, ": the store was opened before this process was forked; open it again here"));
}

// For a job whose inputs another process has replaced meanwhile, which is no failure.
inline absl::Status SupersededError() { return absl::CancelledError(""); }
inline bool IsSuperseded(const absl::Status& status) { return absl::IsCancelled(status); }

inline bool IsDiskFull(const absl::Status& status) { return CauseOf(status) == Cause::kDiskFull; }

// Adds to a DataLoss error about one of a store's files what to do about it.
inline absl::Status WithRepairAdvice(const absl::Status& status, std::string_view directory) {
  if (!absl::IsDataLoss(status)) return status;
  return Reworded(
      status, Cat(MessageOf(status), "; `winnow repair ", directory, "` saves what is readable"));
}

}  // namespace winnow
