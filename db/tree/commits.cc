#include "db/tree/commits.h"

#include <algorithm>

#include "table/block_reader.h"
#include "util/hash.h"
#include "util/status.h"

namespace winnow {

std::string CommitKey(const ReservedPrefix& reserved, ClaimId claim) {
  return KeyMap(reserved, KeySpace::Commits()).Stored(OrderedNumber(claim));
}

// A commit is never overwritten or deleted, so any entry of its key is the one.
absl::StatusOr<Sequence> FindCommit(const ReadView& view, ClaimId claim) {
  const std::string key = CommitKey(view.reserved, claim);
  Entry entry;
  for (const auto& memtable : view.memtables) {
    if (memtable->Find(key, kMaxSequence, entry) == Match::kFound) return entry.sequence;
  }
  const uint64_t hash = HashKey(key);
  BlockReader blocks;
  for (const Tree::Candidate& candidate : view.tree->CandidatesFor(key)) {
    const TableRef& table = *candidate.table;
    if (table->properties().largest_sequence <= claim || !table.MayContain(hash)) continue;
    WINNOW_ASSIGN_OR_RETURN(const Match match, blocks.Find(*table.table, key, kMaxSequence, entry));
    if (match == Match::kFound) return entry.sequence;
  }
  return 0;
}

absl::StatusOr<bool> CommitCache::IsCommitted(const ReadView& view, Sequence sequence,
                                              ClaimId claim) {
  if (rows_.empty() || view.history != history_) {
    rows_.assign(most_rows_, {});
    history_ = view.history;
  }
  sequence = std::min(sequence, view.last_sequence());
  Row& row = rows_[Reduce(Mix(claim), rows_.size())];
  if (row.claim != claim || (!row.is_committed && row.sequence < sequence)) {
    WINNOW_ASSIGN_OR_RETURN(const Sequence commit, FindCommit(view, claim));
    row = {claim, (commit != 0 ? commit : sequence) & kMaxSequence, commit != 0};
  }
  return row.is_committed && row.sequence <= sequence;
}

}  // namespace winnow
