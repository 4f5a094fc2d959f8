#include "db/memtable/memtable.h"

#include <algorithm>
#include <mutex>
#include <string>
#include <utility>

#include "util/counter.h"
#include "util/hash.h"
#include "util/prefetch.h"
#include "util/status.h"

namespace winnow {
namespace {

// With entries of 100 to 150 bytes these give a bucket, and about 16 filter bits, to each.
constexpr size_t kBufferBytesPerBucket = 128;
constexpr size_t kBufferBytesPerFilterWord = 512;

// What a range tombstone takes beside its keys, in its set and the set's index.
constexpr size_t kTombstoneOverheadBytes = 128;

ArenaPosition LoadLink(ArenaPosition& link) {
  return std::atomic_ref(link).load(std::memory_order_acquire);
}

}  // namespace

absl::StatusOr<std::shared_ptr<Memtable>> Memtable::Create(size_t buffer_bytes, size_t least_room) {
  const size_t scale = std::max(buffer_bytes, least_room);
  const size_t filter_words = scale / kBufferBytesPerFilterWord + 1;
  const size_t bucket_count = (scale / kBufferBytesPerBucket / 2 + 1) * 2;
  const size_t least_bytes = filter_words * sizeof(uint64_t) +
                             bucket_count * sizeof(ArenaPosition) + MemtableArena::kUnitBytes +
                             least_room;
  WINNOW_ASSIGN_OR_RETURN(PageBuffer memory,
                          PageBuffer::Allocate(std::max(buffer_bytes, least_bytes)));
  return std::make_shared<Memtable>(std::move(memory), filter_words, bucket_count);
}

absl::StatusOr<std::shared_ptr<const Memtable>> Memtable::Merge(const Memtable& older,
                                                                const Memtable& newer) {
  WINNOW_ASSIGN_OR_RETURN(std::shared_ptr<Memtable> merged,
                          Create(0, older.entry_bytes() + newer.entry_bytes()));
  RangeTombstoneSets tombstones;
  for (const Memtable* part : {&older, &newer}) {
    for (ArenaPosition at = MemtableArena::kFirst; at != part->end_; at = part->arena_.After(at)) {
      merged->AddEntry(part->arena_.Read(at));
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

Memtable::Memtable(PageBuffer memory, size_t filter_words, size_t bucket_count)
    : memory_(std::move(memory)),
      filter_({memory_.as<uint64_t>(), filter_words}),
      buckets_(memory_.as<ArenaPosition>() + 2 * filter_words, bucket_count),
      arena_(reinterpret_cast<char*>(buckets_.data() + bucket_count)),
      capacity_bytes_(static_cast<size_t>(memory_.data() + memory_.size() - arena_.address(0))),
      order_(arena_) {}

Memtable::Prepared Memtable::Prepare(std::span<const Changes> group, Sequence first) const {
  Prepared prepared;
  std::vector<RangeTombstone> added;
  for (const Changes& changes : group) {
    PrefetchFor(changes);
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

void Memtable::PrefetchFor(const Changes& changes) const {
  constexpr size_t kMostChanges = 16;
  Decoder in(changes.encoded);
  for (size_t i = 0; i < std::min(changes.count, kMostChanges); ++i) {
    const std::string_view key = DecodeChange(in).key;
    filter_.Prefetch(HashKey(key));
    FetchLine(&Bucket(key));
  }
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
    ForEachChange(changes.encoded, first, [&](const Entry& change) {
      WINNOW_ASSERT(change.kind != EntryKind::kRangeDelete || changes.has_range_deletes);
      user_bytes += change.key.size() + change.value.size();
      if (change.kind != EntryKind::kRangeDelete) AddEntry(change);
      last_sequence_.store(change.sequence, std::memory_order_relaxed);
    });
    AddAsOnlyWriter(change_count_, changes.count);
    first += changes.count;
  }
  return user_bytes;
}

void Memtable::AddEntry(const Entry& entry) {
  const ArenaPosition position = end_.load(std::memory_order_relaxed);
  ArenaPosition* link = &Bucket(entry.key);
  const uint64_t hash = HashKey(entry.key);
  FetchLine(link);
  MemtableArena::Node& node = arena_.Write(position, entry);
  node.next_key = LoadLink(*link);
  if (filter_.Add(hash)) {
    // The key may be here already. If so the new entry takes its place in the chain, so that a key
    // that is written often does not slow the others in its bucket.
    for (ArenaPosition* at = link; const ArenaPosition other = LoadLink(*at);
         at = &arena_.node(other).next_key) {
      if (!SameKey(arena_.key(other), entry.key)) continue;
      node.older = other;
      node.next_key = LoadLink(arena_.node(other).next_key);
      link = at;
      break;
    }
  }
  std::atomic_ref(*link).store(position, std::memory_order_release);
  end_.store(arena_.After(position), std::memory_order_release);

  if (entry.kind == EntryKind::kDelete) AddAsOnlyWriter(garbage_.deletes, 1);
  if (entry.kind == EntryKind::kExpiringPut) {
    AddAsOnlyWriter(garbage_.expiring_entries, 1);
    if (entry.expiry < garbage_.earliest_expiry) garbage_.earliest_expiry = entry.expiry;
  }
}

Match Memtable::Find(std::string_view key, Sequence sequence, Entry& found) const {
  ArenaPosition at = LoadLink(Bucket(key));
  while (at != 0 && !SameKey(arena_.key(at), key)) at = LoadLink(arena_.node(at).next_key);
  if (at == 0) return Match::kNone;
  while (at != 0 && TagSequence(arena_.node(at).tag) > sequence) at = arena_.node(at).older;
  if (at == 0) return Match::kTooNew;
  found = arena_.Read(at);
  return Match::kFound;
}

size_t Memtable::LongestChain() const {
  size_t longest = 0;
  for (ArenaPosition& bucket : buckets_) {
    size_t length = 0;
    for (ArenaPosition at = LoadLink(bucket); at != 0; at = LoadLink(arena_.node(at).next_key)) {
      ++length;
    }
    longest = std::max(longest, length);
  }
  return longest;
}

size_t Memtable::memory_bytes() const {
  const size_t untouched = prefaulted_ ? 0 : capacity_bytes_ - entry_bytes();
  return memory_.ResidentBytes(memory_.size() - untouched) + tombstone_bytes_ +
         order_.memory_bytes();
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
