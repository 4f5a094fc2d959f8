#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "winnow/filter/sizing.h"
#include "winnow/filter/stored_filter.h"

namespace winnow {

// A Bloom filter for when the number of items is not known. When a stage is full it adds one twice
// as large, with a lower rate, so that the sum of the rates stays under the target.
class ScalableBloomFilter : public StoredFilter<ScalableBloomFilter> {
 public:
  // `expected_items` sizes the first stage. Fails as BloomFilter::Create does.
  static absl::StatusOr<ScalableBloomFilter> Create(uint64_t expected_items,
                                                    double false_positive_rate, uint64_t seed = 0);

  // Fails, and changes nothing, only if it cannot make a new stage. A repeated item takes no room.
  absl::Status Add(std::string_view item);
  bool MayContain(std::string_view item) const;

  uint64_t EstimatedItems() const;
  double EstimatedFalsePositiveRate() const;

  // Of the stages so far.
  uint64_t capacity() const;
  size_t stage_count() const { return stages_.size(); }
  uint64_t seed() const { return seed_; }
  size_t memory_bytes() const;

 private:
  friend class filter_internal::Codec;

  struct Stage {
    filter_internal::Array bits;
    BloomSize size;
    uint64_t capacity;
    uint64_t salt;
    uint64_t set_bits;
    uint64_t most_set_bits;  // With more, it would pass its share of the rate.
  };

  ScalableBloomFilter(double false_positive_rate, uint64_t seed)
      : rate_(false_positive_rate), seed_(seed) {}
  double NextStageRate() const;
  absl::Status Grow(uint64_t capacity);
  void AppendStage(BloomSize size, uint64_t capacity, filter_internal::Array bits,
                   uint64_t set_bits);
  bool MayContainHash(uint64_t hash) const;

  std::vector<Stage> stages_;
  double rate_;
  uint64_t seed_;
};

}  // namespace winnow
