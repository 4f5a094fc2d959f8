// The way through for a write that depends on what some keys hold. It is atomic against every other
// write, and joins a group like any other.
#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "db/write/commit_queue.h"
#include "db/write/read_set.h"

namespace winnow {

struct WritePath {
  Reader& reader;
  ReadState& state;
  CommitQueue& queue;
};

// Either function may be called more than once, and each judges by `keys` as they are then.
struct DependentWrite {
  absl::Status Commit(const WritePath& path) const;

  ReadSet& keys;
  size_t bytes;  // Roughly the size of its changes.
  bool sync;
  // Whether it would change anything. If not, it need not wait for other writers.
  absl::FunctionRef<absl::StatusOr<bool>()> has_work;
  // Its changes, which will be numbered from `first`. This runs at the head of the queue.
  absl::FunctionRef<absl::StatusOr<Changes>(Sequence first)> resolve;
};

}  // namespace winnow
