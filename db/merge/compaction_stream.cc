#include "db/merge/compaction_stream.h"

#include <algorithm>
#include <utility>

#include "table/table_cursor.h"

namespace winnow {
namespace {

std::vector<KeyRange> Coalesce(std::vector<KeyRange> ranges) {
  std::sort(ranges.begin(), ranges.end(),
            [](const KeyRange& a, const KeyRange& b) { return a.begin < b.begin; });
  std::vector<KeyRange> disjoint;
  for (KeyRange& range : ranges) {
    if (disjoint.empty() || disjoint.back().end < range.begin) {
      disjoint.push_back(std::move(range));
    } else {
      disjoint.back().Cover(range);
    }
  }
  return disjoint;
}

bool OverlapsAny(const std::vector<KeyRange>& disjoint, const KeyRange& range) {
  const auto first =
      std::partition_point(disjoint.begin(), disjoint.end(),
                           [&](const KeyRange& each) { return each.end <= range.begin; });
  return first != disjoint.end() && first->Overlaps(range);
}

}  // namespace

MergeInput MergeInput::Of(std::span<const TableRef> tables, Horizon horizon) {
  MergeInput input = {.range_tombstones = GatherRangeTombstones(tables),
                      .horizon = std::move(horizon)};
  const auto is_deleted = [sets = input.range_tombstones,
                           visible = input.horizon.oldest_sequence()](const KeyRange& range,
                                                                      Sequence sequence) {
    return DeletesAll(sets, visible, range, sequence);
  };
  for (const SortedRun run : SplitIntoRuns(tables)) {
    input.cursors.push_back(std::make_unique<TableCursor>(run, is_deleted));
  }
  return input;
}

CompactionStream::CompactionStream(MergeInput input)
    : merged_(std::move(input.cursors)),
      horizon_(std::move(input.horizon)),
      last_sequence_(input.last_sequence),
      older_ranges_(Coalesce(std::move(input.older_ranges))),
      quarantined_(std::move(input.quarantined)) {
  WINNOW_ASSERT(std::ranges::is_sorted(horizon_.snapshots));
  std::vector<RangeTombstone> tombstones = Flatten(input.range_tombstones);
  std::erase_if(tombstones,
                [&](const RangeTombstone& each) { return each.sequence > last_sequence_; });
  if (tombstones.empty()) return;
  tombstones_ = {std::make_shared<const RangeTombstoneSet>(std::move(tombstones))};
  for (const RangeTombstone& tombstone : tombstones_.front()->tombstones()) {
    const auto overlaps = [&](const TableRef& table) {
      return table->range().Overlaps(tombstone.range);
    };
    if (tombstone.sequence > horizon_.oldest_sequence() ||
        std::ranges::any_of(quarantined_, overlaps) ||
        OverlapsAny(older_ranges_, tombstone.range)) {
      kept_tombstones_.push_back(tombstone);
    }
  }
}

const Entry* CompactionStream::Next() {
  if (!std::exchange(started_, true)) {
    merged_.Seek({});
  } else if (merged_.Valid()) {
    merged_.Step();
  }
  for (; merged_.Valid(); merged_.Step()) {
    if (const Entry* survivor = Survivor(merged_.entry())) return survivor;
  }
  return nullptr;
}

const Entry* CompactionStream::Survivor(const Entry& entry) {
  if (entry.sequence > last_sequence_) return nullptr;
  const Sequence stripe = StripeOf(entry.sequence);
  if (previous_stripe_ == stripe && SameKey(previous_key_, entry.key)) return nullptr;
  previous_stripe_ = stripe;
  previous_key_ = entry.key;

  if (!tombstones_.empty() && IsRangeDeleted(entry, stripe)) return nullptr;
  if (entry.IsLiveAt(horizon_.time)) return &entry;
  if (stripe == horizon_.oldest_sequence() && !OlderTableMayHold(entry.key)) return nullptr;
  expired_ = {.key = entry.key, .sequence = entry.sequence, .kind = EntryKind::kDelete};
  return &expired_;
}

Sequence CompactionStream::StripeOf(Sequence sequence) const {
  const std::vector<Sequence>& snapshots = horizon_.snapshots;
  const auto snapshot = std::lower_bound(snapshots.begin(), snapshots.end(), sequence);
  return snapshot == snapshots.end() ? kMaxSequence : *snapshot;
}

bool CompactionStream::IsRangeDeleted(const Entry& entry, Sequence stripe) {
  if (fragment_stripe_ != stripe || !fragment_.Holds(entry.key)) {
    fragment_ = FindFragment(tombstones_, entry.key, stripe);
    fragment_stripe_ = stripe;
  }
  return entry.sequence < fragment_.sequence;
}

bool CompactionStream::OlderTableMayHold(std::string_view key) {
  for (const TableRef& table : quarantined_) {
    if (table->range().Contains(key) && table.MayContain(HashKey(key))) return true;
  }
  for (; older_ranges_passed_ < older_ranges_.size(); ++older_ranges_passed_) {
    const KeyRange& range = older_ranges_[older_ranges_passed_];
    if (key < range.end) return range.begin <= key;
  }
  return false;
}

}  // namespace winnow
