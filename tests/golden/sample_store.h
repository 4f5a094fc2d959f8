// A small store with every kind of entry, filter and compression, and keys of all byte values.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace winnow::test {

// The store's time when it is written. Some of its keys expire one second later.
inline constexpr absl::Time kSampleTime = absl::FromUnixSeconds(1'700'000'000);

// From version 3 on, it has this set, with the items "added N" and "committed N" for each round.
inline constexpr std::string_view kSampleSet = "sample \xe9";
inline constexpr absl::Duration kSampleSetTtl = absl::Hours(48);
// It also has a set that normalises and hashes, one of near-duplicates that holds SampleText(100),
// and a frontier with a task in each state. The frontier's last writes are in a ring.
inline constexpr std::string_view kSampleHashedSet = "hashed";
inline constexpr std::string_view kSampleNearSet = "near";
inline constexpr std::string_view kSampleFrontier = "frontier";

std::string SampleText(int words);

// Writes the same files each time, into a folder that does not exist.
absl::Status WriteSampleStore(const std::string& path);

// What it holds a day after kSampleTime.
std::map<std::string, std::string> SampleContents();

// Key `index` of the 300 that each of the five rounds of writes may touch.
std::string SampleKey(int index);

// The folder in tests/golden that holds the sample in this format version.
inline std::string GoldenName(uint32_t version) {
  return version == 1 ? "store" : "store-v" + std::to_string(version);
}

}  // namespace winnow::test
