// Random choices that replay from a seed, on every platform.
#pragma once

#include <cstdint>

#include "util/hash.h"

namespace winnow::tools::bench {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(Mix(seed)) {}

  uint64_t Next() { return Mix(state_ += 0x9e3779b97f4a7c15); }
  uint64_t Below(uint64_t limit) { return Reduce(Next(), limit); }
  // In [0, 1).
  double Fraction() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

 private:
  uint64_t state_;
};

// A random order of [0, size) that takes no memory. Positions past the end wrap around.
class Shuffle {
 public:
  Shuffle(uint64_t size, uint64_t seed);
  uint64_t operator[](uint64_t position) const;

 private:
  uint64_t size_;
  uint64_t seed_;
  int half_bits_;
};

// Ranks in [0, size), with rank r about as likely as 1 / (r + 1)^0.99. This is the method that
// YCSB uses, from Gray and others, "Quickly generating billion-record synthetic databases".
class Zipfian {
 public:
  explicit Zipfian(uint64_t size);
  uint64_t Rank(Random& random) const;

 private:
  uint64_t size_;
  double total_weight_;
  double tail_scale_;
};

}  // namespace winnow::tools::bench
