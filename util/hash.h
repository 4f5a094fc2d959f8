// Hashes. Their values reach disk, so none of these functions may ever change.
#pragma once

#include <cstdint>
#include <string_view>

namespace winnow {

// XXH3, 64 bits. A lookup computes it once, and each filter remixes it with its own seed.
uint64_t HashKey(std::string_view key);

// XXH3 of the bytes, mixed with `salt` so that the right bytes in the wrong place fail.
uint64_t Checksum(std::string_view bytes, uint64_t salt = 0);

// A bijection in which every input bit reaches every output bit (SplitMix64's finaliser).
constexpr uint64_t Mix(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

// Maps a uniform hash to [0, range) by its high bits, with no division.
constexpr uint64_t Reduce(uint64_t hash, uint64_t range) {
  return static_cast<uint64_t>((static_cast<__uint128_t>(hash) * range) >> 64);
}

}  // namespace winnow
