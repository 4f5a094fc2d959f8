#include "db/memtable/memtable.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <string>
#include <utility>

#include "table/value_address.h"
#include "util/counter.h"
#include "util/status.h"

namespace winnow {
namespace {

// A memtable with more than this is no longer small, however few its entries: it takes huge pages.
constexpr size_t kMostSmallBytes = size_t{1} << 20;

// A lookup follows a key's versions this far, and then searches the sorted entries.
constexpr size_t kMostVersionsWalked = 64;

constexpr size_t kChangesFetchedAhead = 16;

// What a range tombstone takes beside its keys, in its set and the set's index.
constexpr size_t kTombstoneOverheadBytes = 128;

}  // namespace

absl::StatusOr<std::shared_ptr<Memtable>> Memtable::Create(size_t buffer_bytes, size_t least_room) {
  const size_t scale = std::max(buffer_bytes, least_room);
  const size_t small_index = MemtableIndex::SmallBytes(scale);
  const size_t least_bytes =
      small_index + MemtableArena::kUnitBytes + least_room + MemtableIndex::FullBytes(scale);
  // The small index takes no room from the entries, except where it could cost another huge page.
  const size_t bytes = buffer_bytes < kMostSmallBytes ? buffer_bytes + small_index : buffer_bytes;
  WINNOW_ASSIGN_OR_RETURN(PageBuffer memory, PageBuffer::Reserve(std::max(bytes, least_bytes)));
  return std::make_shared<Memtable>(std::move(memory), scale);
}

absl::StatusOr<std::shared_ptr<Memtable>> Memtable::Merge(
    std::initializer_list<const Memtable*> parts, size_t room) {
  for (const Memtable* part : parts) room += part->used_bytes();
  WINNOW_ASSIGN_OR_RETURN(std::shared_ptr<Memtable> merged, Create(0, room));
  RangeTombstoneSets tombstones;
  for (const Memtable* part : parts) {
    for (ArenaPosition at = MemtableArena::kFirst; at != part->end_; at = part->arena_.After(at)) {
      const Entry entry = part->arena_.Read(at);
      merged->AddEntry(entry, merged->index_.PrefetchForAdd(entry.key));
    }
    part->AddRangeTombstones(tombstones);
    merged->tombstone_bytes_ += part->tombstone_bytes_;
    merged->change_count_ += part->change_count();
    merged->last_sequence_ = std::max(merged->last_sequence(), part->last_sequence());
  }
  merged->has_tombstones_ = !tombstones.empty();
  if (!tombstones.empty()) merged->tombstones_ = merged->TombstonesWith(Flatten(tombstones));
  return merged;
}

Memtable::Memtable(PageBuffer memory, size_t scale_bytes)
    : memory_(std::move(memory)),
      arena_(memory_.data() + MemtableIndex::SmallBytes(scale_bytes)),
      capacity_bytes_(memory_.size() - MemtableIndex::SmallBytes(scale_bytes) -
                      MemtableIndex::FullBytes(scale_bytes)),
      index_(arena_, scale_bytes, memory_.data(), arena_.address(0) + capacity_bytes_),
      order_(arena_) {}

Memtable::Prepared Memtable::Prepare(std::span<const Changes> group, Sequence first) const {
  Prepared prepared;
  std::vector<RangeTombstone> added;
  if (group.front().count == 1) {
    Decoder in(group.front().encoded);
    prepared.first_hashes = index_.PrefetchForAdd(DecodeChange(in).key);
  }
  for (const Changes& changes : group) {
    if (changes.has_range_deletes) {
      ForEachChange(changes.encoded, first, [&](const Entry& change) {
        if (change.kind != EntryKind::kRangeDelete) return;
        added.push_back({{std::string(change.key), std::string(change.value)}, change.sequence});
        prepared.tombstone_bytes +=
            change.key.size() + change.value.size() + kTombstoneOverheadBytes;
      });
    }
    first += changes.count;
  }
  if (!added.empty()) prepared.tombstones = TombstonesWith(std::move(added));
  return prepared;
}

RangeTombstoneSets Memtable::TombstonesWith(std::vector<RangeTombstone> added) const {
  size_t kept = tombstones_.size();
  for (size_t count = added.size();
       kept > 0 && tombstones_[kept - 1]->tombstones().size() <= 2 * count; --kept) {
    count += tombstones_[kept - 1]->tombstones().size();
  }
  std::vector<RangeTombstone> merged = Flatten(std::span(tombstones_).subspan(kept));
  std::ranges::move(added, std::back_inserter(merged));
  RangeTombstoneSets sets = tombstones_;
  sets.resize(kept);
  sets.push_back(std::make_shared<const RangeTombstoneSet>(std::move(merged)));
  return sets;
}

size_t Memtable::Apply(std::span<const Changes> group, Sequence first, Prepared prepared) noexcept {
  WINNOW_ASSERT(first > last_sequence());
  if (!prepared.tombstones.empty()) {
    tombstone_bytes_ += prepared.tombstone_bytes;
    const std::lock_guard lock(tombstones_mutex_);
    tombstones_.swap(prepared.tombstones);
    has_tombstones_.store(true, std::memory_order_relaxed);
  }
  size_t user_bytes = 0;
  for (const Changes& changes : group) {
    WINNOW_ASSERT(entry_bytes() + RoomFor(changes) <= capacity_bytes_);
    WINNOW_ASSERT(!changes.has_range_deletes || has_range_tombstones());
    if (changes.count == 1 && &changes == &group.front()) {
      ForEachChange(changes.encoded, first, [&](const Entry& change) {
        user_bytes += AddChange(change, prepared.first_hashes);
      });
    } else {
      user_bytes += AddChanges(changes, first);
    }
    AddAsOnlyWriter(change_count_, changes.count);
    first += changes.count;
  }
  return user_bytes;
}

[[gnu::always_inline]] inline size_t Memtable::AddChange(const Entry& change,
                                                         MemtableIndex::Hashes hashes) {
  if (change.kind != EntryKind::kRangeDelete) AddEntry(change, hashes);
  last_sequence_.store(change.sequence, std::memory_order_relaxed);
  return change.key.size() + change.value.size();
}

size_t Memtable::AddChanges(const Changes& changes, Sequence first) {
  std::array<MemtableIndex::Hashes, kChangesFetchedAhead> hashes;
  Decoder ahead(changes.encoded);
  const auto fetch_next = [&](MemtableIndex::Hashes& place) {
    if (!ahead.empty()) place = index_.PrefetchForAdd(DecodeChange(ahead).key);
  };
  for (size_t i = 0; i < std::min(changes.count, hashes.size()); ++i) fetch_next(hashes[i]);
  size_t user_bytes = 0;
  ForEachChange(changes.encoded, first, [&](const Entry& change) {
    MemtableIndex::Hashes& own = hashes[(change.sequence - first) % hashes.size()];
    user_bytes += AddChange(change, own);
    fetch_next(own);
  });
  return user_bytes;
}

void Memtable::AddEntry(const Entry& entry, MemtableIndex::Hashes hashes) {
  const ArenaPosition position = end_.load(std::memory_order_relaxed);
  if (!index_.has_grown() && (++small_entries_ > index_.small_capacity() ||
                              entry_bytes() + entry.value.size() > kMostSmallBytes)) [[unlikely]] {
    memory_.UseHugePages();
    index_.Grow();
  }
  arena_.Write(position, entry);
  index_.Add(position, entry.key, hashes);
  end_.store(arena_.After(position), std::memory_order_release);

  if (IsLarge(entry.kind)) AddAsOnlyWriter(large_bytes_, LargeBytes(entry));
  if (IsExpiring(entry.kind)) has_expiring_entries_.store(true, std::memory_order_relaxed);
}

ArenaPosition Memtable::ForEachEntry(
    ArenaPosition first, absl::FunctionRef<void(const Entry&, size_t bytes)> visit) const {
  const ArenaPosition end = end_.load(std::memory_order_acquire);
  for (ArenaPosition at = first, next = 0; at != end; at = next) {
    next = arena_.After(at);
    visit(arena_.Read(at), (next - at) * MemtableArena::kUnitBytes);
  }
  return end;
}

Match Memtable::Find(std::string_view key, Sequence sequence, Entry& found) const {
  ArenaPosition at = index_.Newest(key);
  if (at == 0) return Match::kNone;
  for (size_t walked = 0; at != 0 && arena_.sequence(at) > sequence; ++walked) {
    at = walked < kMostVersionsWalked
             ? arena_.node(at).older
             : order_.Find(end_.load(std::memory_order_acquire), key, sequence);
  }
  if (at == 0) return Match::kTooNew;
  found = arena_.Read(at);
  return Match::kFound;
}

size_t Memtable::memory_bytes() const {
  const auto small_index = static_cast<size_t>(arena_.address(0) - memory_.data());
  const size_t front = prefaulted_ ? memory_.size() : small_index + entry_bytes();
  const bool has_grown = index_.has_grown();
  const size_t back = has_grown ? memory_.size() - small_index - capacity_bytes_ : 0;
  return memory_.ResidentBytes(front, back, has_grown) + tombstone_bytes_ + order_.memory_bytes();
}

void Memtable::AddRangeTombstones(RangeTombstoneSets& sets) const {
  if (!has_range_tombstones()) return;
  const std::shared_lock lock(tombstones_mutex_);
  sets.insert(sets.end(), tombstones_.begin(), tombstones_.end());
}

Sequence Memtable::NewestRangeTombstone(std::string_view key, Sequence visible) const {
  const std::shared_lock lock(tombstones_mutex_);
  return FindFragment(tombstones_, key, visible).sequence;
}

}  // namespace winnow
