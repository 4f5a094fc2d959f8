// What a run of dbbench was asked to do, once its flags have been checked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/compression.h"
#include "tools/common/command_line.h"
#include "tools/dbbench/benchmarks.h"
#include "winnow/options.h"

namespace winnow::tools::bench {

struct EngineType;

enum class KeyShape : uint8_t {
  kDigits,  // Consecutive even numbers, in decimal.
  kUrl,
  kRandom,  // Random numbers as 8 bytes, the most significant first.
  kSparse,  // Random numbers in decimal.
  kDigest,  // As kRandom, with 24 more random bytes.
};

// The calls by which seenset adds keys to Winnow.
enum class Via : uint8_t {
  kKeys,    // The store's own.
  kSet,     // A named set's.
  kClaims,  // A claim for each call, and its commit.
  kClaim,   // One claim for all of a thread's calls.
};

constexpr bool IsDrawn(KeyShape shape) { return shape >= KeyShape::kRandom; }
constexpr bool HasDigits(KeyShape shape) {
  return shape == KeyShape::kDigits || shape == KeyShape::kSparse;
}

// What flags and output call the enumerators, in their order.
inline constexpr std::string_view kKeyShapeNames[] = {"digits", "url", "random", "sparse",
                                                      "digest"};
inline constexpr std::string_view kDistributionNames[] = {"uniform", "zipfian", "latest",
                                                          "shuffled", "sorted"};
inline constexpr std::string_view kViaNames[] = {"keys", "set", "claims", "claim"};

constexpr std::string_view NameOf(KeyShape shape) {
  return kKeyShapeNames[static_cast<size_t>(shape)];
}
constexpr std::string_view NameOf(FilterKind kind) {
  return kTableFilterNames[static_cast<size_t>(kind)];
}

// The keys and values. They are the same for every engine and every seed.
struct DataSettings {
  uint64_t key_count = 1'000'000;
  KeyShape key_shape = KeyShape::kDigits;
  size_t key_size = 16;
  std::string keys_file = {};  // If given, it takes the place of the shape and the size.
  size_t value_size = 100;
  double compression_ratio = 0.5;
  bool for_growth = false;  // The growth run has keys of its own, and empty values.
};

// What a user who stores large values would know of them, and tune an engine by.
struct LargeValues {
  size_t value_size = 0;
  bool compressible = false;
};

// How to set an engine up. Each engine turns these into its own best tuning.
struct StoreSettings {
  size_t write_buffer_size = Options{}.write_buffer_size;
  size_t cache_size = Options{}.block_cache_size;
  Compression compression = Options{}.compression;  // LevelDB has only Snappy.
  FilterKind filter = FilterKind::kAuto;
  double bits_per_key = 10;  // Real bits. Above 0 unless `filter` is kNone.
  bool transactions = false;
  size_t memory_budget = 0;              // Only Winnow has one.
  double range_bits_per_key = 0;         // Only Winnow has range filters.
  bool map_files = Options{}.map_files;  // For Winnow.
  size_t large_value_bytes = Options{}.large_value_bytes;
  std::optional<LargeValues> large_values = {};  // Set if this run's values reach that size.
};

// One entry of --benchmarks, with the flags that apply to it.
struct Step {
  static constexpr int kMaxThreads = 1024;
  static constexpr int kMaxRounds = 100;  // Each has a generation of its own.

  int round_count() const { return benchmark->takes_rounds() ? rounds.value_or(1) : 1; }

  std::string label = {};  // As typed, such as "readmissing:threads=2".
  const Benchmark* benchmark = nullptr;
  int threads = 1;
  std::optional<uint64_t> reads = {};
  std::optional<uint64_t> writes = {};
  std::optional<int> rounds = {};
  std::optional<uint16_t> seek_nexts = {};
  std::optional<int> read_percent = {};
  double stats_interval_seconds = 0;
  uint64_t warmup = 0;
  double duration_seconds = 0;
  std::optional<uint32_t> batch_size = {};
  std::optional<Distribution> distribution = {};
  double miss_ratio = 0;
  double repeat_ratio = 0.6;
  Via via = Via::kKeys;
  uint64_t range_tombstones = 1000;
  uint64_t pops = 100'000;
  // The growth run is one step for each size at which it measures the store.
  uint64_t grows_from = 0;
  uint64_t grows_to = 0;
  bool sync = false;
  bool cold = false;
  bool histogram = false;
};

struct Settings {
  std::vector<const EngineType*> engines = {};
  std::vector<Step> steps = {};
  DataSettings data = {};
  StoreSettings store = {};
  bool key_count_given = false;
  uint64_t seed = 1;
  std::string folder = {};  // Empty for a temporary one.
  bool use_existing_db = false;
  bool json = false;
  std::string report_path = {};
};

}  // namespace winnow::tools::bench
