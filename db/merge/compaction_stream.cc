#include "db/merge/compaction_stream.h"

#include <algorithm>
#include <map>
#include <utility>

#include "db/format/key_space.h"
#include "table/table_cursor.h"

namespace winnow {
namespace {

std::vector<std::string> LandmarksOf(std::span<const TableRef> tables, size_t count) {
  std::vector<std::string> landmarks;
  const uint64_t all_keys = std::max<uint64_t>(TotalKeys(tables), 1);
  for (const TableRef& table : tables) {
    const PrefixCodedKeys& limits = table->index().limits;
    const size_t share = std::min(count * table->properties().keys / all_keys + 1, limits.size());
    for (size_t i = 0; i < share; ++i) {
      const size_t segment = (2 * i + 1) * limits.size() / (2 * share);
      landmarks.push_back(segment == 0 ? table->range().begin : limits.key(segment - 1));
    }
  }
  return landmarks;
}

}  // namespace

MergeInput MergeInput::Of(std::span<const TableRef> tables, Horizon horizon,
                          const RangeTombstoneSets& known_tombstones) {
  const KeyRange total = TotalRange(tables);
  MergeInput input = {.shared_key_bytes = SharedLength(total.begin, total.end),
                      .range_tombstones = GatherRangeTombstones(tables),
                      .landmarks = [tables](size_t count) { return LandmarksOf(tables, count); },
                      .horizon = std::move(horizon)};
  const auto is_deleted = [known_tombstones, visible = input.horizon.oldest_sequence()](
                              const KeyRange& range, Sequence sequence) {
    return DeletesAll(known_tombstones, visible, range, sequence);
  };
  const auto is_dead = [&](const TableRef& table) {
    return is_deleted(table->range(), table->properties().largest_sequence);
  };
  for (SortedRun run : SplitIntoRuns(tables)) {
    while (!run.empty()) {
      const SortedRun live(run.begin(), std::ranges::find_if(run, is_dead));
      if (!live.empty()) input.cursors.push_back(std::make_unique<TableCursor>(live, is_deleted));
      run = run.subspan(std::min(live.size() + 1, run.size()));
    }
  }
  return input;
}

CompactionStream::CompactionStream(MergeInput input)
    : merged_(std::move(input.cursors), input.shared_key_bytes),
      landmarks_(std::move(input.landmarks)),
      horizon_(std::move(input.horizon)),
      last_sequence_(input.last_sequence),
      older_(std::move(input.older)),
      is_changed_above_(std::move(input.is_changed_above)),
      claims_(std::move(input.claims)),
      range_(std::move(input.range)) {
  WINNOW_ASSERT(std::ranges::is_sorted(horizon_.snapshots, {}, &Moment::sequence));
  KeepRangeTombstones(input.range_tombstones);
}

void CompactionStream::KeepRangeTombstones(const RangeTombstoneSets& sets) {
  std::map<Sequence, std::vector<RangeTombstone>> stripes;
  for (RangeTombstone& tombstone : Flatten(sets)) {
    if (range_) tombstone.range = Intersection(tombstone.range, *range_);
    if (tombstone.sequence > last_sequence_ || tombstone.range.empty()) continue;
    stripes[StripeOf(tombstone.sequence)].push_back(std::move(tombstone));
  }
  if (stripes.empty()) return;

  std::vector<RangeTombstone> fragments;
  for (auto& [stripe, tombstones] : stripes) {
    std::ranges::move(RangeTombstoneSet(std::move(tombstones)).NewestFragments(),
                      std::back_inserter(fragments));
  }
  tombstones_ = {std::make_shared<const RangeTombstoneSet>(std::move(fragments))};
  for (const RangeTombstone& tombstone : tombstones_.front()->tombstones()) {
    if (tombstone.sequence > horizon_.oldest_sequence() || older_.overlap(tombstone.range)) {
      kept_tombstones_.push_back(tombstone);
    }
  }
}

KeySample CompactionStream::SampleKeys(size_t places) {
  constexpr size_t kStretchKeys = 16;
  constexpr size_t kMostKeyBytes = 256;
  WINNOW_ASSERT(!started_);
  KeySample sample;
  if (!landmarks_) return sample;
  for (const std::string& landmark : landmarks_(places)) {
    if (range_ && !range_->Contains(landmark)) continue;
    std::vector<std::string>& keys = sample.emplace_back();
    for (merged_.Seek(landmark); merged_.Valid() && keys.size() < kStretchKeys; merged_.Step()) {
      if (range_ && merged_.entry().key >= range_->end) break;
      keys.emplace_back(merged_.entry().key.substr(0, kMostKeyBytes));
    }
  }
  return sample;
}

[[gnu::flatten]] const Entry* CompactionStream::Next() {
  if (after_delete_ != nullptr) return std::exchange(after_delete_, nullptr);
  if (!std::exchange(started_, true)) {
    merged_.Seek(range_ ? range_->begin : std::string_view());
  } else if (merged_.Valid()) {
    merged_.Step();
  }
  for (; merged_.Valid(); merged_.Step()) {
    if (range_ && CompareKeys(merged_.entry().key, range_->end) >= 0) break;
    const Entry* survivor = Survivor(merged_.entry());
    if (survivor == nullptr) continue;
    if (waiting_delete_ == 0) return survivor;
    after_delete_ = survivor;
    given_delete_ = {survivor->key, {}, std::exchange(waiting_delete_, 0), EntryKind::kDelete};
    return &given_delete_;
  }
  return nullptr;
}

const Entry* CompactionStream::Survivor(const Entry& entry) {
  if (entry.sequence > last_sequence_) return nullptr;
  const auto [stripe, time] = horizon_.StripeOf(entry.sequence);
  if (waiting_delete_ != 0 && !SameKey(previous_key_, entry.key)) waiting_delete_ = 0;
  if (previous_stripe_ == stripe && SameKey(previous_key_, entry.key)) return nullptr;
  previous_stripe_ = stripe;
  char* copy = previous_key_bytes_.Take(entry.key.size() + 1).data();
  previous_key_ = {copy, CopyKey(entry.key, copy)};

  if (!tombstones_.empty() && IsRangeDeleted(entry, stripe)) return nullptr;
  if (is_changed_above_ && is_changed_above_(entry.key, {entry.sequence + 1, stripe}))
    return nullptr;
  if (entry.claim != 0) {
    const ClaimFate fate = FateOf(entry.claim);
    if (fate.commit == 0 && !fate.is_abandoned)
      return &entry;  // It holds its key even once expired.
    if (!fate.is_abandoned && entry.IsLiveAt(time)) {
      if (fate.commit > claims_.durable_sequence || StripeOf(fate.commit) != stripe) return &entry;
      changed_ = entry;
      changed_.claim = 0;
      return &changed_;
    }
  } else if (entry.IsLiveAt(time)) {
    return MayBeReserved(entry.key) && claims_.is_spent_commit(entry) ? nullptr : &entry;
  }
  if (!older_.may_hold(entry.key)) {
    if (stripe != horizon_.oldest_sequence()) waiting_delete_ = entry.sequence;
    return nullptr;
  }
  changed_ = {.key = entry.key, .sequence = entry.sequence, .kind = EntryKind::kDelete};
  return &changed_;
}

ClaimFate CompactionStream::FateOf(ClaimId claim) {
  const auto known = fates_.find(claim);
  if (known != fates_.end()) return known->second;
  return fates_.emplace(claim, claims_.fate_of(claim)).first->second;
}

bool CompactionStream::IsRangeDeleted(const Entry& entry, Sequence stripe) {
  if (fragment_stripe_ != stripe || !fragment_.Holds(entry.key)) {
    fragment_ = FindFragment(tombstones_, entry.key, stripe);
    fragment_stripe_ = stripe;
  }
  return entry.sequence < fragment_.sequence;
}

}  // namespace winnow
