#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "db/base/snapshot_list.h"
#include "db/merge/merged_cursor.h"
#include "db/merge/range_tombstones.h"
#include "table/sorted_run.h"

namespace winnow {

// What a flush or compaction merges, and what it must allow for.
struct MergeInput {
  // The tables must outlive the merge.
  static MergeInput Of(std::span<const TableRef> tables, Horizon horizon);
  std::vector<std::unique_ptr<Cursor>> cursors = {};
  RangeTombstoneSets range_tombstones = {};
  Horizon horizon = {};
  // Where tables older than the input may hold keys. In any order, and they may overlap.
  std::vector<KeyRange> older_ranges = {};
  // These may hold older keys too. They stay for long, so their filters are asked as well.
  std::vector<TableRef> quarantined = {};
  // Changes after this one are left out.
  Sequence last_sequence = kMaxSequence;
};

// Decides which entries survive a merge. It does no I/O of its own.
//
// Snapshots divide sequences into stripes, and every reader sees a stripe whole or not at all. So
// of a key's entries in one stripe only the newest is kept, unless a range tombstone in the stripe
// deletes it. An expired entry becomes a delete. A tombstone of either kind is dropped once it is
// in the oldest stripe and no older table can hold what it deletes.
class CompactionStream {
 public:
  explicit CompactionStream(MergeInput input);

  // The next surviving entry, which lasts until the next call. Null at the end or on an error.
  const Entry* Next();
  const absl::Status& status() const { return merged_.status(); }

  // The surviving range tombstones, ordered by where they begin.
  const std::vector<RangeTombstone>& range_tombstones() const { return kept_tombstones_; }

 private:
  // The newest sequence in the stripe of `sequence`.
  Sequence StripeOf(Sequence sequence) const;
  bool IsRangeDeleted(const Entry& entry, Sequence stripe);
  bool OlderTableMayHold(std::string_view key);
  const Entry* Survivor(const Entry& entry);

  MergedCursor merged_;
  const Horizon horizon_;
  const Sequence last_sequence_;
  std::vector<KeyRange> older_ranges_;  // Disjoint, in order.
  size_t older_ranges_passed_ = 0;
  const std::vector<TableRef> quarantined_;
  RangeTombstoneSets tombstones_;
  std::vector<RangeTombstone> kept_tombstones_;
  TombstoneFragment fragment_;
  std::optional<Sequence> fragment_stripe_;

  bool started_ = false;
  std::string previous_key_;
  std::optional<Sequence> previous_stripe_;
  Entry expired_;
};

}  // namespace winnow
