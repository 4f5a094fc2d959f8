// Keys and counters that the microbenchmarks share.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "util/coding.h"
#include "util/hash.h"
#include "util/status.h"

namespace winnow::microbench {

// The keys numbered from `first`: 16 bytes each, all different.
class Keys {
 public:
  Keys(uint64_t first, size_t count) : bytes_(count * kKeyBytes, '\0') {
    for (size_t i = 0; i < count; ++i) {
      StoreFixed(&bytes_[i * kKeyBytes], Mix(first + i));
      StoreFixed(&bytes_[i * kKeyBytes + 8], first + i);
    }
  }

  size_t size() const { return bytes_.size() / kKeyBytes; }
  std::string_view operator[](size_t i) const { return {&bytes_[i * kKeyBytes], kKeyBytes}; }

  template <typename Visitor>
  void ForEach(Visitor visit) const {
    for (size_t i = 0, count = size(); i < count; ++i) visit((*this)[i]);
  }

  template <typename Visitor>
  void ForEachBatch(Visitor visit) const {
    std::string_view batch[kBatchKeys];
    for (size_t first = 0; first < size(); first += kBatchKeys) {
      const size_t count = std::min(kBatchKeys, size() - first);
      for (size_t i = 0; i < count; ++i) batch[i] = (*this)[first + i];
      visit(std::span<const std::string_view>(batch, count));
    }
  }

 private:
  static constexpr size_t kKeyBytes = 16;
  static constexpr size_t kBatchKeys = 1024;

  std::string bytes_;
};

template <typename Filter>
uint64_t CountMaybes(const Filter& filter, const Keys& keys) {
  uint64_t count = 0;
  keys.ForEach([&](std::string_view key) { count += filter.MayContain(key); });
  return count;
}

template <typename Filter>
uint64_t CountMaybesInBatches(const Filter& filter, const Keys& keys) {
  uint64_t count = 0;
  keys.ForEachBatch([&](std::span<const std::string_view> batch) {
    for (const uint8_t answer : filter.MayContainBatch(batch)) count += answer;
  });
  return count;
}

inline double Ratio(uint64_t part, uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

// Shows the time for each of the `count` things that one iteration does.
inline void ReportTimeEach(benchmark::State& state, const std::string& name, size_t count) {
  state.counters[name] = {
      static_cast<double>(count),
      benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

// Unless `holds`, marks the benchmark as failed, and makes the program exit with 1.
bool Require(benchmark::State& state, bool holds, std::string_view otherwise);
inline bool Require(benchmark::State& state, const absl::Status& status) {
  return Require(state, status.ok(), MessageOf(status));
}

void BillionKeys(benchmark::State& state);

}  // namespace winnow::microbench
