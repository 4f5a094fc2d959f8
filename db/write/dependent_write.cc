#include "db/write/dependent_write.h"

#include "util/out_of_memory.h"

namespace winnow {
namespace {

// A flush or a commit can overtake a write only while it reads, so more than this many is a very
// slow read.
constexpr int kMostAttemptsAmongOthers = 3;

// Returns false if the keys must be read again.
absl::StatusOr<bool> TryCommit(const DependentWrite& write, const WritePath& path) {
  WINNOW_RETURN_IF_ERROR(write.keys.Read(path.reader, path.state));
  WINNOW_ASSIGN_OR_RETURN(const bool has_work, write.has_work());
  if (!has_work) {
    if (write.sync) WINNOW_RETURN_IF_ERROR(path.queue.Write({}, write.sync));
    return true;
  }

  // An error here is this write's alone, so its group goes on without it.
  bool is_current = false;
  absl::Status own_error;
  WINNOW_RETURN_IF_ERROR(path.queue.Write(write.bytes, write.sync, [&](GroupChanges* earlier) {
    const absl::StatusOr<Changes> resolved = CatchOutOfMemory([&]() -> absl::StatusOr<Changes> {
      WINNOW_ASSIGN_OR_RETURN(is_current, write.keys.CatchUp(path.reader, path.state, earlier));
      if (!is_current) return Changes();
      return write.resolve(path.state.last_visible + (earlier != nullptr ? earlier->count() : 0) +
                           1);
    });
    if (!resolved.ok()) own_error = resolved.status();
    return resolved.value_or(Changes());
  }));
  if (!own_error.ok()) return own_error;
  return is_current;
}

}  // namespace

absl::Status DependentWrite::Commit(const WritePath& path) const {
  for (int attempt = 0; attempt < kMostAttemptsAmongOthers; ++attempt) {
    WINNOW_ASSIGN_OR_RETURN(const bool is_done, TryCommit(*this, path));
    if (is_done) return absl::OkStatus();
    keys.ForgetAll();
  }
  // With no other writer there is nothing to catch up with.
  return path.queue.RunAlone([&]() -> absl::Status { return TryCommit(*this, path).status(); });
}

}  // namespace winnow
