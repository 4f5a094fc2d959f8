#pragma once

#include <cstdint>
#include <initializer_list>

namespace winnow::test {

// Random choices that a seed replays with any compiler and standard library, as long as no
// expression draws twice: the order in which arguments are evaluated differs.
class SimRandom {
 public:
  explicit SimRandom(uint64_t seed) : state_(seed) { state_ = Next(); }

  // SplitMix64.
  uint64_t Next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  // `limit` must be positive.
  uint64_t Below(uint64_t limit) { return Next() % limit; }
  // Both ends are possible.
  uint64_t Between(uint64_t low, uint64_t high) { return low + Below(high - low + 1); }
  bool OneIn(uint64_t chances) { return Below(chances) == 0; }

  template <typename Value>
  Value Pick(std::initializer_list<Value> values) {
    return values.begin()[Below(values.size())];
  }

 private:
  uint64_t state_;
};

}  // namespace winnow::test
