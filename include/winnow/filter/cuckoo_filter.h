#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "winnow/filter/stored_filter.h"

namespace winnow {

// A hash table of fingerprints, each in one of two buckets of four. It removes items in about a
// quarter of a counting filter's memory, but it can fill up.
class CuckooFilter : public StoredFilter<CuckooFilter> {
 public:
  // The table is 95% full at `expected_items`, whatever their number. InvalidArgument if the rate
  // is outside (0, 1) or beyond 32-bit fingerprints; ResourceExhausted if memory cannot be had.
  static absl::StatusOr<CuckooFilter> Create(uint64_t expected_items, double false_positive_rate,
                                             uint64_t seed = 0);

  // ResourceExhausted, with nothing changed, if there is no room. An item that is added twice takes
  // two slots and must be removed twice; there is room for at most eight copies.
  absl::Status Add(std::string_view item);
  bool MayContain(std::string_view item) const;
  // Only for an item that was added: removing a false positive loses another item. Returns false,
  // and changes nothing, if the item is certainly absent.
  bool Remove(std::string_view item);

  // Exact, and counting every copy.
  uint64_t EstimatedItems() const { return items_; }
  double EstimatedFalsePositiveRate() const;

  uint64_t capacity() const { return capacity_; }
  int fingerprint_bits() const { return fingerprint_bits_; }
  uint64_t seed() const { return seed_; }
  size_t memory_bytes() const { return slots_.size(); }

 private:
  friend class filter_internal::Codec;

  CuckooFilter(uint64_t buckets, int fingerprint_bits, uint64_t capacity, uint64_t seed,
               filter_internal::Array slots);
  void CountItems();

  filter_internal::Array slots_;
  uint64_t buckets_;
  int fingerprint_bits_;
  uint64_t salt_;
  uint64_t seed_;
  uint64_t capacity_;
  uint64_t items_ = 0;
};

}  // namespace winnow
