#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <string>
#include "absl/status/status.h"
#include "db/base/snapshot_list.h"
#include "db/merge/merged_cursor.h"
#include "db/merge/range_tombstones.h"
#include "table/sorted_run.h"
#include "table/symbol_coder.h"
#include "util/scratch.h"

namespace winnow {

// What the tables that are older than a merge's input may hold. As it is made, there are none.
struct OlderTables {
  std::function<bool(std::string_view)> may_hold = [](std::string_view) { return false; };
  std::function<bool(const KeyRange&)> overlap = [](const KeyRange&) { return false; };
};

// What a merge may do with the entries of a claim.
struct ClaimFate {
  bool is_abandoned = false;  // It will never be committed.
  Sequence commit = 0;        // Set if it is committed.
};

// As it is made, it leaves every claim's entries, and every commit, as they are.
struct ClaimRules {
  std::function<ClaimFate(ClaimId)> fate_of = [](ClaimId) { return ClaimFate(); };
  // A crash could lose a later commit than this, and keep the merge's result.
  Sequence durable_sequence = 0;
  // Asked only about the keys that MayBeReserved: whether it is a commit that no entry needs once
  // the merge is done.
  std::function<bool(const Entry&)> is_spent_commit = [](const Entry&) { return false; };
};

// What a flush or compaction merges, and what it must allow for.
struct MergeInput {
  // The tables must outlive the merge. Whatever `known_tombstones` delete for every reader need not
  // be readable, and they must include the tables' own.
  static MergeInput Of(std::span<const TableRef> tables, Horizon horizon,
                       const RangeTombstoneSets& known_tombstones);
  std::vector<std::unique_ptr<Cursor>> cursors = {};
  size_t shared_key_bytes = 0;  // As for MergedCursor.
  RangeTombstoneSets range_tombstones = {};
  // Gives about that many keys, which are spread evenly over the input.
  std::function<std::vector<std::string>(size_t count)> landmarks = nullptr;
  Horizon horizon = {};
  OlderTables older = {};
  // If set: whether the key has one of these changes outside the input, which hides the entry.
  std::function<bool(std::string_view key, SequenceRange)> is_changed_above = nullptr;
  ClaimRules claims = {};
  // Keys outside this range are left out.
  std::optional<KeyRange> range = {};
  // Changes after this one are left out.
  Sequence last_sequence = kMaxSequence;
};

// Decides which entries survive a merge. It does no I/O of its own.
//
// Of a key's entries in one stripe (see Horizon) only the newest is kept, unless a range tombstone
// in the stripe deletes it. Likewise, of a stripe's range tombstones only the newest over each key
// is kept. An expired entry becomes a delete. A delete is dropped if nothing older is left that it
// could hide, and a range tombstone if it is also in the oldest stripe.
//
// An abandoned claim's entry becomes a delete too. A committed claim's becomes a plain put, if the
// commit is durable and in its stripe.
class CompactionStream {
 public:
  explicit CompactionStream(MergeInput input);

  // Some of the input's keys from about that many places. Call it before Next, if at all.
  KeySample SampleKeys(size_t places);

  // The next surviving entry, which lasts until the next call. Null at the end or on an error.
  const Entry* Next();
  const absl::Status& status() const { return merged_.status(); }

  // The surviving range tombstones, ordered by where they begin.
  const std::vector<RangeTombstone>& range_tombstones() const { return kept_tombstones_; }

 private:
  Sequence StripeOf(Sequence sequence) const { return horizon_.StripeOf(sequence).sequence; }
  bool IsRangeDeleted(const Entry& entry, Sequence stripe);
  void KeepRangeTombstones(const RangeTombstoneSets& sets);
  const Entry* Survivor(const Entry& entry);
  ClaimFate FateOf(ClaimId claim);

  MergedCursor merged_;
  const decltype(MergeInput::landmarks) landmarks_;
  const Horizon horizon_;
  const Sequence last_sequence_;
  const OlderTables older_;
  const std::function<bool(std::string_view, SequenceRange)> is_changed_above_;
  const ClaimRules claims_;
  std::unordered_map<ClaimId, ClaimFate> fates_;  // Abseil's does not survive a failed allocation.
  const std::optional<KeyRange> range_;
  RangeTombstoneSets tombstones_;
  std::vector<RangeTombstone> kept_tombstones_;
  TombstoneFragment fragment_;
  std::optional<Sequence> fragment_stripe_;

  bool started_ = false;
  Scratch previous_key_bytes_;
  std::string_view previous_key_;
  std::optional<Sequence> previous_stripe_;
  Entry changed_;
  // A delete of the previous key that is needed only if an older entry survives for a snapshot, and
  // such an entry once the delete has been given out in front of it.
  Sequence waiting_delete_ = 0;
  Entry given_delete_;
  const Entry* after_delete_ = nullptr;
};

}  // namespace winnow
