#pragma once

#include <map>
#include <mutex>

#include "db/merge/compaction_stream.h"
#include "db/tree/read_state.h"

namespace winnow {

// Finds out what became of the claims that entries still have, so that merges can turn those
// entries into plain puts or sweep them away. Thread-safe.
class ClaimFates {
 public:
  explicit ClaimFates(ReadState& readers) : readers_(readers) {}

  // For a flush of the view's sealed memtables, and for a compaction of some of its tables.
  ClaimRules ForFlush(const ReadView& view, const Horizon& horizon);
  ClaimRules ForCompaction(const ReadView& view);

  // A claim whose commit cannot be read is taken for an open one.
  ClaimFate FateOf(ClaimId claim);
  // Keeps in mind only the claims that tables of `version` have.
  void ForgetAllBut(const Version& version);

 private:
  ClaimRules Rules(const ReadView& view, Sequence durable,
                   std::function<bool(ClaimId, Sequence commit)> is_spent);

  ReadState& readers_;
  std::mutex mutex_;
  std::map<ClaimId, ClaimFate> ended_;
};

}  // namespace winnow
