// How a filter turns a key's hash into its own. These values reach disk and may never change.
#pragma once

#include <cstdint>

#include "util/hash.h"

namespace winnow {

inline constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

// Spreads a seed, so that the seeds 1 and 2 give unrelated filters.
constexpr uint64_t SaltOf(uint64_t seed) { return Mix(seed + kGoldenRatio); }

// One wide multiplication, which is enough for input that is already a hash.
constexpr uint64_t Remix(uint64_t hash, uint64_t salt) {
  const __uint128_t product = static_cast<__uint128_t>(hash ^ salt) * kGoldenRatio;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

}  // namespace winnow
