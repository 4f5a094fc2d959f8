#pragma once

#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <shared_mutex>
#include <span>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "db/format/batch.h"
#include "db/memtable/memtable_arena.h"
#include "db/memtable/memtable_index.h"
#include "db/memtable/memtable_order.h"
#include "db/merge/range_tombstones.h"
#include "util/coding.h"
#include "util/page_buffer.h"
#include "util/random.h"

namespace winnow {

// Recent writes: an arena of entries under an index, in one allocation of fixed size, of which it
// touches only what it needs. One thread writes while any number read. A point read sees whatever
// was applied before it learnt its sequence.
class Memtable {
 public:
  // Takes about `buffer_bytes`, or more if that is what `least_room` needs.
  static absl::StatusOr<std::shared_ptr<Memtable>> Create(size_t buffer_bytes, size_t least_room);
  // One that holds all of the parts, which come oldest first, and has `room` to spare. None may be
  // written meanwhile.
  static absl::StatusOr<std::shared_ptr<Memtable>> Merge(
      std::initializer_list<const Memtable*> parts, size_t room = 0);
  // The index is made for `scale_bytes` of entries.
  Memtable(PageBuffer memory, size_t scale_bytes);

  // The most room that applying `changes` can take.
  static size_t RoomFor(const Changes& changes) {
    return changes.encoded.size() + changes.count * (sizeof(MemtableArena::Node) + 5);
  }

  // What applying a group needs from the heap, which is the range tombstones as they will be
  // afterwards, and the hashes of its first key.
  struct Prepared {
    MemtableIndex::Hashes first_hashes = {};
    RangeTombstoneSets tombstones = {};  // Empty if the group has none.
    size_t tombstone_bytes = 0;
  };

  // For the writer. Prepare changes nothing, and starts to fetch what the changes will touch. Apply
  // needs the room, cannot fail, and returns the bytes of keys and values.
  bool HasRoom(size_t room) const { return used_bytes() + room <= capacity_bytes_; }
  size_t capacity_bytes() const { return capacity_bytes_; }
  Prepared Prepare(std::span<const Changes> group, Sequence first) const;
  size_t Apply(std::span<const Changes> group, Sequence first, Prepared prepared) noexcept;
  size_t Apply(const Changes& changes, Sequence first) {
    return Apply({&changes, 1}, first, Prepare({&changes, 1}, first));
  }

  void Prefetch(uint64_t hash) const { index_.PrefetchFilter(hash); }
  bool MayContain(uint64_t hash) const { return index_.MayContain(hash); }
  // Looks for the newest entry of `key` at or below `sequence`. Range tombstones are not applied.
  // It takes no lock, unless the key has so many newer entries that it pays to sort the memtable.
  Match Find(std::string_view key, Sequence sequence, Entry& found) const;

  const MemtableIndex& index() const { return index_; }

  // Adds cursors that between them show at least the entries so far from `lower` up to `upper`. The
  // memtable must outlive them.
  void AddCursors(std::vector<std::unique_ptr<Cursor>>& cursors, std::string_view lower = {},
                  std::optional<std::string_view> upper = {}) const {
    order_.AddCursors(end_.load(std::memory_order_acquire), lower, upper, cursors);
  }

  // Visits at most about `most` of the entries in `range`, evenly spread, each with how many it
  // stands for.
  void Sample(const KeyRange& range, size_t most,
              absl::FunctionRef<void(const Entry&, size_t weight)> visit) const {
    order_.Sample(end_.load(std::memory_order_acquire), range, most, visit);
  }

  // Visits the entries in the order of their writing, from `first` on, each with the room that it
  // takes. Returns where to go on from.
  ArenaPosition ForEachEntry(ArenaPosition first,
                             absl::FunctionRef<void(const Entry&, size_t bytes)> visit) const;

  bool has_range_tombstones() const { return has_tombstones_.load(std::memory_order_relaxed); }
  void AddRangeTombstones(RangeTombstoneSets& sets) const;
  // The newest range tombstone over `key`, at or below `visible`; 0 if there is none.
  Sequence NewestRangeTombstone(std::string_view key, Sequence visible) const;

  bool empty() const { return last_sequence() == 0; }
  Sequence last_sequence() const { return last_sequence_.load(std::memory_order_relaxed); }
  uint64_t change_count() const { return change_count_.load(std::memory_order_relaxed); }
  bool has_expiring_entries() const { return has_expiring_entries_; }
  // What its entries have in value files.
  uint64_t large_bytes() const { return large_bytes_.load(std::memory_order_relaxed); }
  size_t used_bytes() const { return entry_bytes() + tombstone_bytes_; }
  // The pages that it has touched, its range tombstones, and its order.
  size_t memory_bytes() const;
  bool is_mostly_full() const { return used_bytes() > capacity_bytes_ / 2; }
  // Spares the writer its page faults, each of which zeroes a huge page. For any other thread.
  void Prefault() const { prefaulted_ = memory_.Prefault(); }

 private:
  size_t entry_bytes() const { return end_ * MemtableArena::kUnitBytes; }
  // Returns the bytes of their keys and values. The second fetches what each will touch well ahead.
  size_t AddChange(const Entry& change, MemtableIndex::Hashes hashes);
  size_t AddChanges(const Changes& changes, Sequence first);
  void AddEntry(const Entry& entry, MemtableIndex::Hashes hashes);
  RangeTombstoneSets TombstonesWith(std::vector<RangeTombstone> added) const;

  // All but fixed, and read by every lookup. The memory holds the small index, the arena, and the
  // full index, in that order, so that a small memtable touches only its first pages.
  const PageBuffer memory_;
  const MemtableArena arena_;
  const size_t capacity_bytes_;
  MemtableIndex index_;
  std::atomic<bool> has_tombstones_ = false;

  // Changed by every write, so kept off those cache lines.
  alignas(kCacheLineBytes) std::atomic<ArenaPosition> end_ = MemtableArena::kFirst;
  size_t small_entries_ = 0;  // Those added before the index grew.
  std::atomic<Sequence> last_sequence_ = 0;
  std::atomic<uint64_t> change_count_ = 0;
  std::atomic<size_t> tombstone_bytes_ = 0;
  std::atomic<uint64_t> large_bytes_ = 0;
  std::atomic<bool> has_expiring_entries_ = false;
  mutable std::atomic<bool> prefaulted_ = false;

  mutable MemtableOrder order_;
  mutable std::shared_mutex tombstones_mutex_;
  RangeTombstoneSets tombstones_;  // Each set is larger than all that follow it.
};

}  // namespace winnow
