#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "winnow/filter/sizing.h"
#include "winnow/filter/stored_filter.h"

namespace winnow {

// A Bloom filter of a fixed size. It takes any number of items, but past its capacity its
// false-positive rate climbs. Use it by one of the two names below.
template <BloomLayout kLayout>
class BasicBloomFilter : public StoredFilter<BasicBloomFilter<kLayout>> {
 public:
  // Fails as BloomSizeFor does, or with ResourceExhausted if the memory cannot be had.
  static absl::StatusOr<BasicBloomFilter> Create(uint64_t expected_items,
                                                 double false_positive_rate, uint64_t seed = 0);
  // Its capacity is the number of items that sets about half its bits.
  static absl::StatusOr<BasicBloomFilter> CreateWithSize(BloomSize size, uint64_t seed = 0);

  void Add(std::string_view item);
  bool MayContain(std::string_view item) const;

  // Faster for a large filter, since the items' cache misses overlap. An answer is 1 or 0.
  void AddBatch(std::span<const std::string_view> items);
  std::vector<uint8_t> MayContainBatch(std::span<const std::string_view> items) const;

  // Any number of threads may call these two at once, but no other method meanwhile.
  void AddConcurrently(std::string_view item);
  bool MayContainConcurrently(std::string_view item) const;

  // Both give InvalidArgument, and change nothing, unless size, probes and seed match. A union is,
  // bit for bit, the filter of both sets. An intersection keeps every common item, but has a higher
  // rate than a filter built from them, and overestimates their number.
  absl::Status Union(const BasicBloomFilter& other);
  absl::Status Intersect(const BasicBloomFilter& other);

  // From the bits that are set, so they read the whole filter, and count a repeated item once.
  uint64_t EstimatedItems() const;
  double EstimatedFalsePositiveRate() const;

  uint64_t capacity() const { return capacity_; }
  BloomSize size() const { return size_; }
  uint64_t seed() const { return seed_; }
  size_t memory_bytes() const { return bits_.size(); }

 private:
  friend class filter_internal::Codec;

  BasicBloomFilter(BloomSize size, uint64_t capacity, uint64_t seed, filter_internal::Array bits);

  filter_internal::Array bits_;
  BloomSize size_;
  uint64_t salt_;
  bool use_avx2_;
  uint64_t seed_;
  uint64_t capacity_;
};

// The textbook filter: the smaller of the two.
using BloomFilter = BasicBloomFilter<BloomLayout::kClassic>;
// One cache miss for each item: the faster of the two.
using BlockedBloomFilter = BasicBloomFilter<BloomLayout::kBlocked>;

}  // namespace winnow
