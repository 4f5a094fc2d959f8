#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string_view>

#include "db/merge/compaction_stream.h"
#include "db/tree/read_view.h"
#include "table/block_reader.h"
#include "table/cursor.h"

namespace winnow {

// Tells exactly what lies above and below one run of a tree, by reading the tables whose filters
// say "maybe". It is fastest for keys in order. An answer that cannot be read is the one that keeps
// data. For one thread.
class Neighbours {
 public:
  // The runs from `first_below` on are the ones below. The one before it is the run itself.
  Neighbours(std::shared_ptr<const Tree> tree, size_t first_below)
      : tree_(std::move(tree)), first_below_(first_below), blocks_(tree_->runs().size()) {}

  // Whether the run or a newer one has one of these changes to `key`, which the run has.
  bool ChangeAbove(std::string_view key, SequenceRange changes);
  // Whether an older run has an entry of `key`, or with `own_before`, the run itself has one from
  // before that sequence.
  bool HoldBelow(std::string_view key, Sequence own_before = 0);
  // Whether an older run has an entry in `range`.
  bool HoldBelow(const KeyRange& range) const;

  // Makes a merge of tables of the run leave out all that is dead. This must outlive the merge.
  void Inform(MergeInput& input);

 private:
  // A table that has one version of each key need not be asked about its own.
  bool IsWorthAsking(const Tree::Candidate& candidate, uint64_t hash) const;
  absl::StatusOr<Match> Find(const Tree::Candidate& candidate, std::string_view key,
                             Sequence sequence, Entry& found) {
    return blocks_[candidate.run].Find(*candidate.table->table, key, sequence, found);
  }

  const std::shared_ptr<const Tree> tree_;
  const size_t first_below_;
  std::deque<BlockReader> blocks_;  // One for each run.
};

// Whether any of the view's memtables has one of these changes to `key`.
bool MemtablesChange(const ReadView& view, std::string_view key, SequenceRange changes);

}  // namespace winnow
