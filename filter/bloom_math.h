// What the Bloom filters share: where the classic layout probes, and what a fill implies.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "filter/remix.h"
#include "winnow/filter/sizing.h"
#include "winnow/filter/stored_filter.h"

namespace winnow {

// Far beyond any memory, and low enough that no size computed from it overflows.
inline constexpr uint64_t kMaxFilterBits = uint64_t{1} << 58;

// The positions of a remixed hash in the classic layout. Each comes from the high bits of a
// congruential generator, since plain double hashing repeats itself in a small filter.
class BloomPositions {
 public:
  BloomPositions(uint64_t hash, uint64_t count) : state_(hash), count_(count) {}

  uint64_t Next() {
    const uint64_t position = Reduce(state_, count_);
    state_ = state_ * 0xd1342543de82ef95 + kGoldenRatio;
    return position;
  }

 private:
  uint64_t state_;
  uint64_t count_;
};

// Returns how many bits it changed.
inline uint64_t SetBloomBits(uint64_t* words, BloomSize size, uint64_t hash) {
  BloomPositions positions(hash, size.bits);
  uint64_t changed = 0;
  for (int i = 0; i < size.probes; ++i) {
    const uint64_t bit = positions.Next();
    changed += (~words[bit / 64] >> (bit % 64)) & 1;
    words[bit / 64] |= uint64_t{1} << (bit % 64);
  }
  return changed;
}

inline bool HasBloomBits(const uint64_t* words, BloomSize size, uint64_t hash) {
  BloomPositions positions(hash, size.bits);
  uint64_t all = 1;
  // Three at a time: their misses overlap, and the branch then mostly goes one way.
  for (int i = 0; i < size.probes; ++i) {
    const uint64_t bit = positions.Next();
    all &= words[bit / 64] >> (bit % 64);
    if (i % 3 == 2 && all == 0) return false;
  }
  return all != 0;
}

// InvalidArgument, with the reason.
absl::Status CheckFalsePositiveRate(double rate);
absl::Status CheckBloomSize(BloomSize size, BloomLayout layout);

uint64_t CountSetBits(const filter_internal::Array& array);

// How many distinct items set `set_bits`, on average.
uint64_t BloomItemsFromFill(BloomSize size, uint64_t set_bits, BloomLayout layout);

// The chance that `probes` positions among `bits` are all set.
double BloomRateFromFill(BloomSize size, uint64_t set_bits);

}  // namespace winnow
