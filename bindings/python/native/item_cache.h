#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace winnow::python {

// Remembers the items that were inserted last, whole, in a fixed amount of memory. It may forget an
// item at any time, but never claims one that it was not given. Not thread-safe.
//
// The items lie in a ring, where new ones overwrite the oldest, and a hash index holds their
// positions. Positions only grow, so an index slot shows by itself that its item is gone.
class ItemCache {
 public:
  // It holds nothing if `bytes` is too few, or cannot be had. A forked child finds it empty.
  explicit ItemCache(size_t bytes);
  ItemCache(const ItemCache&) = delete;
  ~ItemCache() { Release(); }

  bool Contains(std::string_view item) const;
  // 1 for each item that it holds. Faster than a loop, since the cache misses overlap.
  std::vector<uint8_t> ContainsEach(std::span<const std::string_view> items) const;

  void Insert(std::string_view item);
  void Erase(std::string_view item);
  void Clear();
  // Gives the memory back, and holds nothing from then on.
  void Release();

 private:
  // Some bits of the item's hash, above its position.
  using Slot = uint64_t;
  static constexpr size_t kSlotsInBucket = 8;  // One cache line.

  std::span<Slot, kSlotsInBucket> BucketOf(uint64_t hash) const;
  // The record that `slot` points to, if it is still there and may be that of `hash`.
  const char* RecordOf(Slot slot, uint64_t hash) const;
  Slot* Find(std::string_view item, uint64_t hash) const;

  std::span<char> memory_;
  std::span<Slot> index_;
  std::span<char> ring_;
  uint64_t end_ = 0;  // The position of the next record.
};

}  // namespace winnow::python
