#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace winnow::tools::bench {

// Counts durations in buckets that are at most 1/64 wider than their lower edge.
class Histogram {
 public:
  void Add(uint64_t nanos) {
    const int shift = std::max(0, 63 - std::countl_zero(nanos) - kPrecisionBits);
    ++buckets_[(static_cast<size_t>(shift) << kPrecisionBits) + (nanos >> shift)];
    ++count_;
    longest_ = std::max(longest_, nanos);
  }

  void Merge(const Histogram& other) {
    for (size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
      buckets_[bucket] += other.buckets_[bucket];
    }
    count_ += other.count_;
    longest_ = std::max(longest_, other.longest_);
  }

  // A duration that at least `percent` of all did not exceed: its bucket's upper edge.
  uint64_t Percentile(double percent) const {
    uint64_t seen = 0;
    for (size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
      seen += buckets_[bucket];
      if (static_cast<double>(seen) * 100 < percent * static_cast<double>(count_)) continue;
      const size_t shift = std::max<size_t>(1, bucket >> kPrecisionBits) - 1;
      return std::min(longest_, ((bucket - (shift << kPrecisionBits) + 1) << shift) - 1);
    }
    return longest_;
  }

 private:
  static constexpr int kPrecisionBits = 6;

  std::array<uint64_t, (65 - kPrecisionBits) << kPrecisionBits> buckets_ = {};
  uint64_t count_ = 0;
  uint64_t longest_ = 0;
};

}  // namespace winnow::tools::bench
