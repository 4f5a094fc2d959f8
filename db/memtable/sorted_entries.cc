#include "db/memtable/sorted_entries.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "db/memtable/sort_by_head.h"
#include "util/assert.h"
#include "util/prefetch.h"

namespace winnow {
namespace {

// How far ahead of a walk through the arena to fetch.
constexpr size_t kWalkAheadBytes = 2048;

constexpr size_t kEntriesPerSample = 16;

// Returns false if no key has more than `skip` bytes.
bool TakeNextHeads(MemtableArena arena, std::span<SortItem> items, size_t skip) {
  bool any_longer = false;
  for (SortItem& item : items) {
    item.head = KeyHead(arena.key(item.position), skip);
    any_longer |= arena.key(item.position).size() > skip;
  }
  return any_longer;
}

// For entries whose keys differ only in how many zeros they end with.
void SortVersions(MemtableArena arena, std::span<SortItem> items) {
  for (SortItem& item : items) item.head = arena.key(item.position).size() << 32 | ~item.position;
  SortByHead(items);
}

// Sorts entries whose heads hold the 8 bytes after the first `skip`, and leaves the heads in any
// state. Many entries with one head are sorted again by the next 8 bytes, and a few by whole keys.
void SortItems(MemtableArena arena, std::span<SortItem> all, size_t first_skip) {
  constexpr size_t kFewTies = 16;
  constexpr size_t kAhead = 16;
  const auto by_whole_key = [&](const SortItem& a, const SortItem& b) {
    const int order = CompareKeys(arena.key(a.position), arena.key(b.position));
    return order != 0 ? order < 0 : a.position > b.position;
  };
  std::vector<std::pair<std::span<SortItem>, size_t>> unsorted = {{all, first_skip}};
  while (!unsorted.empty()) {
    auto [items, skip] = unsorted.back();
    unsorted.pop_back();
    SortByHead(items);
    for (size_t count = 0; !items.empty(); items = items.subspan(count)) {
      for (count = 1; count < items.size() && items[count].head == items[0].head;) ++count;
      if (count == 1) continue;
      const std::span<SortItem> ties = items.first(count);
      for (size_t i = kAhead; i < std::min(count + kAhead, items.size()); ++i) {
        FetchLines(arena.address(items[i].position), 2 * kCacheLineBytes);
      }
      if (count <= kFewTies) {
        std::sort(ties.begin(), ties.end(), by_whole_key);
      } else if (TakeNextHeads(arena, ties, skip + 8)) {
        unsorted.emplace_back(ties, skip + 8);
      } else {
        SortVersions(arena, ties);
      }
    }
  }
}

// The prefix that nearly all of the keys share. A set's items have a long one, which the records
// that are written among them lack.
std::string_view UsualPrefix(MemtableArena arena, std::span<const ArenaPosition> samples) {
  constexpr size_t kKeys = 64;
  constexpr size_t kOutliers = 2;
  if (samples.size() < kKeys) return "";
  std::array<std::string_view, kKeys> keys;
  for (size_t i = 0; i < kKeys; ++i) keys[i] = arena.key(samples[i * samples.size() / kKeys]);
  std::ranges::sort(keys);
  const auto distinct = static_cast<size_t>(std::unique(keys.begin(), keys.end()) - keys.begin());
  if (distinct <= 2 * kOutliers) return "";
  return keys[kOutliers].substr(0, SharedLength(keys[kOutliers], keys[distinct - 1 - kOutliers]));
}

// Sorts the `count` entries of `part`, whose keys all share their first `skip` bytes.
void SortPositions(MemtableArena arena, size_t count, size_t skip, SortedEntries& part) {
  const std::string_view usual = UsualPrefix(arena, part.samples);
  const size_t usual_skip = std::max(skip, usual.size());
  PageVector<SortItem> items(count);
  auto next_usual = items.begin();
  auto first_other = items.end();
  for (ArenaPosition at = part.begin; at != part.end; at = arena.After(at)) {
    FetchLine(arena.address(at) + kWalkAheadBytes);
    const std::string_view key = arena.key(at);
    const bool is_usual = usual_skip == skip || key.starts_with(usual);
    *(is_usual ? next_usual++ : --first_other) = {KeyHead(key, is_usual ? usual_skip : skip), at};
  }
  SortItems(arena, {items.begin(), first_other}, usual_skip);
  SortItems(arena, {first_other, items.end()}, skip);
  const auto first_greater =
      std::partition_point(first_other, items.end(),
                           [&](const SortItem& item) { return arena.key(item.position) < usual; });
  std::rotate(items.begin(), first_other, first_greater);
  part.positions.resize(count);
  std::ranges::transform(items, part.positions.begin(), &SortItem::position);
}

// Fills in all of `part` but its heads and bounds. Returns the prefix that its keys share.
std::string_view SampleAndSort(MemtableArena arena, size_t earlier, SortedEntries& part) {
  WINNOW_ASSERT(part.begin < part.end);
  std::string_view prefix = arena.key(part.begin);
  size_t count = 0;
  for (ArenaPosition at = part.begin; at != part.end; at = arena.After(at), ++count) {
    FetchLine(arena.address(at) + kWalkAheadBytes);
    prefix = prefix.substr(0, SharedLength(prefix, arena.key(at)));
    part.last_sequence = arena.sequence(at);
    if ((earlier + count) % kEntriesPerSample == 0) part.samples.push_back(at);
  }
  SortPositions(arena, count, prefix.size(), part);
  return prefix;
}

PageVector<uint64_t> HeadsOf(MemtableArena arena, std::span<const ArenaPosition> positions,
                             size_t skip) {
  constexpr size_t kAhead = 16;
  PageVector<uint64_t> heads(positions.size());
  for (size_t i = 0; i < positions.size(); ++i) {
    if (i + kAhead < positions.size()) FetchLine(arena.address(positions[i + kAhead]));
    heads[i] = KeyHead(arena.key(positions[i]), skip);
  }
  return heads;
}

// What is left of one part in a merge, with its heads after the prefix that both parts share.
class MergeSide {
 public:
  MergeSide(MemtableArena arena, const SortedEntries& part, size_t skip)
      : positions_(part.positions), heads_(part.heads.heads()) {
    if (part.heads.prefix().size() == skip) return;
    heads_ = own_heads_ = HeadsOf(arena, positions_, skip);
  }

  bool empty() const { return positions_.empty(); }
  SortItem operator[](size_t i) const { return {heads_[i], positions_[i]}; }

  // Moves the leading entries that `goes_first` to the end of the merged ones. Finding them takes
  // the logarithm of their number.
  template <typename GoesFirst>
  void MoveWhile(const GoesFirst& goes_first, PageVector<ArenaPosition>& positions,
                 PageVector<uint64_t>& heads) {
    const auto goes = [&](size_t i) { return i < positions_.size() && goes_first((*this)[i]); };
    size_t count = 0;
    size_t step = 1;
    for (; goes(count + step - 1); step *= 2) count += step;
    for (step /= 2; step > 0; step /= 2) count += goes(count + step - 1) ? step : 0;
    positions.insert(positions.end(), positions_.data(), positions_.data() + count);
    heads.insert(heads.end(), heads_.data(), heads_.data() + count);
    positions_ = positions_.subspan(count);
    heads_ = heads_.subspan(count);
  }

 private:
  std::span<const ArenaPosition> positions_;
  std::span<const uint64_t> heads_;
  PageVector<uint64_t> own_heads_;
};

}  // namespace

PageVector<ArenaPosition> SortedPositions(MemtableArena arena, ArenaPosition begin,
                                          ArenaPosition end) {
  SortedEntries sorted = {begin, end};
  SampleAndSort(arena, 0, sorted);
  return std::move(sorted.positions);
}

ArenaPosition SortedEntries::FirstNewerThan(MemtableArena arena, Sequence sequence) const {
  const auto is_old = [&](ArenaPosition at) { return arena.sequence(at) <= sequence; };
  if (sequence >= last_sequence) return end;
  const auto newer = std::ranges::partition_point(samples, is_old);
  ArenaPosition at = newer == samples.begin() ? begin : newer[-1];
  while (is_old(at)) at = arena.After(at);
  return at;
}

size_t SortedEntries::memory_bytes() const {
  return (positions.capacity() + samples.capacity()) * sizeof(ArenaPosition) +
         heads.memory_bytes() + bounds.memory_bytes();
}

SortedEntries SortEntries(MemtableArena arena, ArenaPosition begin, ArenaPosition end,
                          size_t earlier) {
  SortedEntries sorted = {begin, end};
  const std::string_view prefix = SampleAndSort(arena, earlier, sorted);
  sorted.heads = KeyHeads(std::string(prefix), HeadsOf(arena, sorted.positions, prefix.size()));
  sorted.bounds = PositionBounds(sorted.positions);
  return sorted;
}

SortedEntries MergeEntries(MemtableArena arena, const SortedEntries& older,
                           const SortedEntries& newer) {
  WINNOW_ASSERT(older.end == newer.begin);
  const size_t skip = SharedLength(older.heads.prefix(), newer.heads.prefix());
  PageVector<ArenaPosition> positions;
  PageVector<uint64_t> heads;
  positions.reserve(older.positions.size() + newer.positions.size());
  heads.reserve(positions.capacity());
  const auto is_less = [&](SortItem a, SortItem b) {
    return a.head != b.head ? a.head < b.head
                            : CompareKeys(arena.key(a.position), arena.key(b.position)) < 0;
  };
  MergeSide old_side(arena, older, skip);
  MergeSide new_side(arena, newer, skip);
  while (!old_side.empty() || !new_side.empty()) {
    old_side.MoveWhile([&](SortItem old) { return new_side.empty() || is_less(old, new_side[0]); },
                       positions, heads);
    new_side.MoveWhile(
        [&](SortItem recent) { return old_side.empty() || !is_less(old_side[0], recent); },
        positions, heads);
  }

  SortedEntries merged = {older.begin, newer.end, newer.last_sequence, std::move(positions),
                          KeyHeads(older.heads.prefix().substr(0, skip), std::move(heads))};
  merged.bounds = PositionBounds(merged.positions);
  merged.samples.reserve(older.samples.size() + newer.samples.size());
  for (const SortedEntries* part : {&older, &newer}) {
    merged.samples.insert(merged.samples.end(), part->samples.begin(), part->samples.end());
  }
  return merged;
}

}  // namespace winnow
