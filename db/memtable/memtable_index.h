#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "db/memtable/memtable_arena.h"
#include "filter/word_bloom.h"
#include "util/hash.h"
#include "util/prefetch.h"

namespace winnow {

// Finds a key's newest entry in an arena: a filter, and a hash table under it. One thread adds
// while any number read, and a reader sees whatever was added before it learnt its sequence.
//
// Keys scatter over the index, so a few hundred would touch every page of one that is made for a
// full arena. It therefore starts small, and moves to its full size once, when Grow is called.
class MemtableIndex {
 public:
  // Fetches what Newest will touch, a link at each step, for a caller with other work to do between
  // the steps.
  class Prefetcher {
   public:
    Prefetcher() = default;
    Prefetcher(const MemtableIndex& index, std::string_view key);

    void Step() {
      if (link_ != nullptr) FollowLink();
    }

   private:
    void FollowLink();

    const MemtableArena* arena_ = nullptr;
    ArenaPosition* link_ = nullptr;
  };

  // The sizes for an arena of about `arena_bytes`. Both are multiples of 8.
  static size_t SmallBytes(size_t arena_bytes);
  static size_t FullBytes(size_t arena_bytes);

  // `small` and `full` are zeroed memory of those sizes. Nothing touches `full` before Grow.
  MemtableIndex(MemtableArena arena, size_t arena_bytes, char* small, char* full);

  void PrefetchFilter(uint64_t hash) const { filter().Prefetch(hash); }
  bool MayContain(uint64_t hash) const { return filter().MayContain(hash); }
  void PrefetchBucket(std::string_view key) const {
    if (has_grown()) FetchLine(&Bucket(key));
  }
  // 0 if the key has none.
  ArenaPosition Newest(std::string_view key) const;

  bool has_grown() const { return has_grown_.load(std::memory_order_acquire); }
  // The most entries that it may hold before it has grown.
  size_t small_capacity() const { return slots_.size() / 2; }

  // For the writer. Add links an entry that has just been written to the key's previous one.
  struct Hashes {
    uint64_t filter;
    uint64_t secret;
  };
  Hashes PrefetchForAdd(std::string_view key) const;
  void Add(ArenaPosition position, std::string_view key, Hashes hashes);
  void Grow();

  // The most keys that one lookup may have to pass, once it has grown. It walks the whole table.
  size_t LongestChain() const;

 private:
  const WordBloom& filter() const { return filters_[has_grown()]; }
  // The slot that holds the key's newest entry, or the empty one that would.
  ArenaPosition& Slot(std::string_view key, ArenaPosition& held) const;
  ArenaPosition& Bucket(std::string_view key) const;
  ArenaPosition& BucketAt(uint64_t hash) const { return buckets_[Reduce(hash, buckets_.size())]; }

  std::atomic<bool> has_grown_ = false;
  const std::array<WordBloom, 2> filters_;  // The small one, and the full one.
  // The small table probes linearly, which leaves the entries' links to the full one's chains. So
  // Grow changes nothing that a reader may be following.
  const std::span<ArenaPosition> slots_;
  const std::span<ArenaPosition> buckets_;
  const MemtableArena arena_;
};

}  // namespace winnow
