#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "winnow/filter/sizing.h"
#include "winnow/filter/stored_filter.h"

namespace winnow {

// A Bloom filter with a 4-bit counter in place of each bit, so that items can be removed. A counter
// that reaches 15 stays there, so an overflow never loses an item.
class CountingBloomFilter : public StoredFilter<CountingBloomFilter> {
 public:
  // Fails as BloomFilter::Create does.
  static absl::StatusOr<CountingBloomFilter> Create(uint64_t expected_items,
                                                    double false_positive_rate, uint64_t seed = 0);

  // An item that is added twice must be removed twice.
  void Add(std::string_view item);
  bool MayContain(std::string_view item) const;
  // Only for an item that was added: removing a false positive loses other items. Returns false,
  // and changes nothing, if the item is certainly absent.
  bool Remove(std::string_view item);

  // From the counters in use, so they read the whole filter, and count a repeated item once.
  uint64_t EstimatedItems() const;
  double EstimatedFalsePositiveRate() const;

  uint64_t capacity() const { return capacity_; }
  // Its `bits` are the counters.
  BloomSize size() const { return size_; }
  uint64_t seed() const { return seed_; }
  size_t memory_bytes() const { return counters_.size(); }

 private:
  friend class filter_internal::Codec;

  CountingBloomFilter(BloomSize size, uint64_t capacity, uint64_t seed,
                      filter_internal::Array counters);

  filter_internal::Array counters_;
  BloomSize size_;
  uint64_t salt_;
  uint64_t seed_;
  uint64_t capacity_;
};

}  // namespace winnow
