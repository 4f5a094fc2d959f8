#include "tools/dbbench/random.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace winnow::tools::bench {
namespace {

constexpr double kSkew = 0.99;

// The sum of 1 / r^kSkew for r from 1 to `size`. An integral stands in for the long flat tail.
double TotalWeight(uint64_t size) {
  const uint64_t summed = std::min<uint64_t>(size, 1000);
  double total = 0;
  for (uint64_t rank = 1; rank <= summed; ++rank) {
    total += std::pow(static_cast<double>(rank), -kSkew);
  }
  const auto integral = [](uint64_t rank) {
    return std::pow(static_cast<double>(rank) + 0.5, 1 - kSkew) / (1 - kSkew);
  };
  return total + integral(size) - integral(summed);
}

}  // namespace

Shuffle::Shuffle(uint64_t size, uint64_t seed)
    : size_(size), seed_(Mix(seed)), half_bits_(static_cast<int>(std::bit_width(size) + 1) / 2) {}

// A Feistel network permutes a power of four; applying it until the value is in range again
// permutes the range.
uint64_t Shuffle::operator[](uint64_t position) const {
  const uint64_t mask = (uint64_t{1} << half_bits_) - 1;
  uint64_t value = position % size_;
  do {
    uint64_t left = value >> half_bits_;
    uint64_t right = value & mask;
    for (uint64_t round = 0; round < 4; ++round) {
      left = std::exchange(right, left ^ (Mix(seed_ + (round << 32) + right) & mask));
    }
    value = left << half_bits_ | right;
  } while (value >= size_);
  return value;
}

Zipfian::Zipfian(uint64_t size)
    : size_(size),
      total_weight_(TotalWeight(size)),
      tail_scale_(size <= 2 ? 0
                            : (1 - std::pow(2 / static_cast<double>(size), 1 - kSkew)) /
                                  (1 - TotalWeight(2) / total_weight_)) {}

uint64_t Zipfian::Rank(Random& random) const {
  const double fraction = random.Fraction();
  if (fraction * total_weight_ < 1) return 0;
  if (fraction * total_weight_ < 1 + std::pow(2, -kSkew)) return 1;
  const double share = std::pow(1 - tail_scale_ * (1 - fraction), 1 / (1 - kSkew));
  return std::min(size_ - 1, static_cast<uint64_t>(static_cast<double>(size_) * share));
}

}  // namespace winnow::tools::bench
