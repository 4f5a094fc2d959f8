#pragma once

#include <cstdint>
#include <span>

namespace winnow {

// Sorts `hashes` by Remix(hash, salt), in linear time, and returns how many distinct ones it saw.
// `scratch` is at least as long as `hashes`.
uint64_t SortByRemix(std::span<uint64_t> hashes, uint64_t salt, std::span<uint64_t> scratch);

}  // namespace winnow
