#include "db/memtable/memtable_index.h"

#include <algorithm>
#include <utility>

#include "util/hash.h"
#include "util/keys.h"
#include "util/prefetch.h"
#include "util/random.h"

namespace winnow {
namespace {

// An index is filter words, followed by this many positions for each.
constexpr size_t kBucketsPerWord = 4;
constexpr size_t kSlotsPerWord = 8;

// With entries of 100 to 150 bytes this gives a bucket, and about 16 filter bits, to each.
size_t FullWords(size_t arena_bytes) { return arena_bytes / 512 + 1; }
size_t SmallWords(size_t arena_bytes) { return std::min<size_t>(arena_bytes / 8192 + 1, 512); }

std::span<uint64_t> WordsAt(char* memory, size_t words) {
  return {reinterpret_cast<uint64_t*>(memory), words};
}

std::span<ArenaPosition> PositionsAfter(char* memory, size_t words, size_t per_word) {
  return {reinterpret_cast<ArenaPosition*>(memory + words * sizeof(uint64_t)), words * per_word};
}

ArenaPosition LoadLink(ArenaPosition& link) {
  return std::atomic_ref(link).load(std::memory_order_acquire);
}

void StoreLink(ArenaPosition& link, ArenaPosition position) {
  std::atomic_ref(link).store(position, std::memory_order_release);
}

}  // namespace

MemtableIndex::Prefetcher::Prefetcher(const MemtableIndex& index, std::string_view key) {
  if (!index.has_grown()) return;
  arena_ = &index.arena_;
  link_ = &index.Bucket(key);
  FetchLine(link_);
}

void MemtableIndex::Prefetcher::FollowLink() {
  const ArenaPosition next = LoadLink(*link_);
  link_ = next == 0 ? nullptr : &arena_->node(next).next_key;
  if (next != 0) FetchLines(arena_->address(next), 2 * kCacheLineBytes);
}

size_t MemtableIndex::SmallBytes(size_t arena_bytes) {
  return SmallWords(arena_bytes) * (sizeof(uint64_t) + kSlotsPerWord * sizeof(ArenaPosition));
}

size_t MemtableIndex::FullBytes(size_t arena_bytes) {
  return FullWords(arena_bytes) * (sizeof(uint64_t) + kBucketsPerWord * sizeof(ArenaPosition));
}

MemtableIndex::MemtableIndex(MemtableArena arena, size_t arena_bytes, char* small, char* full)
    : filters_{WordBloom(WordsAt(small, SmallWords(arena_bytes))),
               WordBloom(WordsAt(full, FullWords(arena_bytes)))},
      slots_(PositionsAfter(small, SmallWords(arena_bytes), kSlotsPerWord)),
      buckets_(PositionsAfter(full, FullWords(arena_bytes), kBucketsPerWord)),
      arena_(arena) {}

ArenaPosition& MemtableIndex::Slot(std::string_view key, ArenaPosition& held) const {
  for (size_t i = Reduce(SecretHash(key), slots_.size());; i = i + 1 < slots_.size() ? i + 1 : 0) {
    held = LoadLink(slots_[i]);
    if (held == 0 || SameKey(arena_.key(held), key)) return slots_[i];
  }
}

ArenaPosition& MemtableIndex::Bucket(std::string_view key) const {
  return BucketAt(SecretHash(key));
}

ArenaPosition MemtableIndex::Newest(std::string_view key) const {
  ArenaPosition at = 0;
  if (!has_grown()) {
    Slot(key, at);
    return at;
  }
  at = LoadLink(Bucket(key));
  while (at != 0 && !SameKey(arena_.key(at), key)) at = LoadLink(arena_.node(at).next_key);
  return at;
}

MemtableIndex::Hashes MemtableIndex::PrefetchForAdd(std::string_view key) const {
  const Hashes hashes = {HashKey(key), SecretHash(key)};
  PrefetchFilter(hashes.filter);
  FetchLine(&BucketAt(hashes.secret));
  return hashes;
}

void MemtableIndex::Add(ArenaPosition position, std::string_view key, Hashes hashes) {
  MemtableArena::Node& node = arena_.node(position);
  if (!has_grown()) [[unlikely]] {
    filter().Add(hashes.filter);
    return StoreLink(Slot(key, node.older), position);
  }
  ArenaPosition* link = &BucketAt(hashes.secret);
  node.next_key = LoadLink(*link);
  if (filters_.back().Add(hashes.filter)) {
    // The key may be here already. If so the new entry takes its place in the chain, so that a key
    // that is written often does not slow the others in its bucket.
    for (ArenaPosition* at = link; const ArenaPosition other = LoadLink(*at);
         at = &arena_.node(other).next_key) {
      if (!SameKey(arena_.key(other), key)) continue;
      node.older = other;
      node.next_key = LoadLink(arena_.node(other).next_key);
      link = at;
      break;
    }
  }
  StoreLink(*link, position);
}

void MemtableIndex::Grow() {
  for (ArenaPosition& slot : slots_) {
    const ArenaPosition newest = LoadLink(slot);
    if (newest == 0) continue;
    const std::string_view key = arena_.key(newest);
    filters_.back().Add(HashKey(key));
    ArenaPosition& bucket = Bucket(key);
    arena_.node(newest).next_key = std::exchange(bucket, newest);
  }
  has_grown_.store(true, std::memory_order_release);
}

size_t MemtableIndex::LongestChain() const {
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

}  // namespace winnow
