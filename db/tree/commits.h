// Whether a claim has been committed. Its commit is one key in KeySpace::Commits, so it is as
// durable as any write, and a snapshot, a follower and a backup each see it or do not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "db/tree/read_view.h"

namespace winnow {

std::string CommitKey(const ReservedPrefix& reserved, ClaimId claim);

// The sequence of the claim's commit, or 0 if `view` has none. It may read a block.
absl::StatusOr<Sequence> FindCommit(const ReadView& view, ClaimId claim);

// Remembers what FindCommit said of the claims that one reader has met. It takes no memory before.
class CommitCache {
 public:
  explicit CommitCache(size_t rows) : most_rows_(rows) {}

  // Whether the claim is committed for a read of `view` at `sequence`.
  absl::StatusOr<bool> IsCommitted(const ReadView& view, Sequence sequence, ClaimId claim);

 private:
  struct Row {
    ClaimId claim = 0;
    Sequence sequence : 63 = 0;  // That of its commit, or else one up to which it has none.
    bool is_committed : 1 = false;
  };

  const size_t most_rows_;
  std::vector<Row> rows_;
  uint64_t history_ = 0;  // Of the views that the rows came from.
};

}  // namespace winnow
