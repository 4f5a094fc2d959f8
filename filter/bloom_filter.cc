#include <algorithm>
#include <cmath>
#include <numbers>

#include "filter/remix.h"
#include "winnow/filter.h"

namespace winnow {

absl::StatusOr<BloomFilter> BloomFilter::Create(uint64_t expected_items,
                                                double false_positive_rate) {
  if (!(false_positive_rate > 0 && false_positive_rate < 1)) {
    return absl::InvalidArgumentError("the false-positive rate must be above 0 and below 1");
  }
  const double probes = -std::log2(false_positive_rate);
  BloomFilter filter;
  filter.probes_ = std::max(1, static_cast<int>(std::lround(probes)));
  filter.bits_.resize(
      64 + static_cast<size_t>(static_cast<double>(expected_items) * probes / std::numbers::ln2));
  return filter;
}

void BloomFilter::Add(std::string_view item) {
  uint64_t hash = HashKey(item);
  for (int i = 0; i < probes_; ++i) bits_[Reduce(Mix(hash += kGoldenRatio), bits_.size())] = true;
}

bool BloomFilter::MayContain(std::string_view item) const {
  uint64_t hash = HashKey(item);
  for (int i = 0; i < probes_; ++i) {
    if (!bits_[Reduce(Mix(hash += kGoldenRatio), bits_.size())]) return false;
  }
  return true;
}

}  // namespace winnow
