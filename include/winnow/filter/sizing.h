// From items and a false-positive rate to a Bloom filter's size, and back. Nothing is allocated.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"

namespace winnow {

enum class BloomLayout : uint8_t {
  kClassic,  // An item's bits lie anywhere.
  kBlocked,  // An item's bits share one 512-bit cache line.
};

struct BloomSize {
  uint64_t bytes() const { return (bits + 7) / 8; }
  bool operator==(const BloomSize&) const = default;

  uint64_t bits = 0;  // A multiple of 512 in the blocked layout.
  int probes = 0;     // From 1 to 64, or to 32 in the blocked layout.
};

// The size, of at least 512 bits, that has `false_positive_rate` once it holds `items`.
// InvalidArgument if the rate is outside (0, 1), or so low that 64-bit hashes collide too often.
absl::StatusOr<BloomSize> BloomSizeFor(uint64_t items, double false_positive_rate,
                                       BloomLayout layout = BloomLayout::kClassic);

// The expected rate with `items`. It is 1 for a size that no filter can have.
double BloomFalsePositiveRate(BloomSize size, uint64_t items,
                              BloomLayout layout = BloomLayout::kClassic);

// The most items that keep the expected rate at or below `false_positive_rate`.
uint64_t BloomCapacity(BloomSize size, double false_positive_rate,
                       BloomLayout layout = BloomLayout::kClassic);

}  // namespace winnow
