// The growth run: one store is filled with URLs to any size, and measured on the way. A key is made
// from its number when it is needed, so the run holds none in memory.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "tools/dbbench/engine.h"
#include "tools/dbbench/result.h"

namespace winnow::tools::bench {

inline constexpr size_t kGrowthKeyBytes = 57;
inline constexpr uint64_t kMaxGrowthKeys = 1'000'000'000'000;
inline constexpr uint64_t kGrowthDescriptors = 1024;
// Under Winnow's default options, with room for its compactions.
inline constexpr uint64_t kGrowthDiskBytesPerKey = 24;

// The sizes at which a run to `keys` is measured: ten million, its doublings below half of `keys`,
// that half, and `keys`.
std::vector<uint64_t> GrowthSizes(uint64_t keys);

// Lowers this process's limit to kGrowthDescriptors.
absl::Status LimitDescriptors();

// Puts the step's keys, waits for the store to settle, and times absent keys. Sets figures.growth.
absl::Status Grow(const Step& step, const EngineType& type, Engine& engine, Figures& figures);

// Looks up a sample of all the keys that have been put, up to the step's last.
absl::Status CheckGrownKeys(const Step& step, uint64_t seed, Engine& engine, Figures& figures);

}  // namespace winnow::tools::bench
