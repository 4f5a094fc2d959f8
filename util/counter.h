#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "util/prefetch.h"

namespace winnow {

// Adds to a counter that other threads only read, without the cost of a locked instruction.
inline void AddAsOnlyWriter(std::atomic<uint64_t>& counter, uint64_t amount) {
  counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

// A counter that threads add to all the time. Each keeps to one of a few cache lines.
class SpreadCounter {
 public:
  void Add() {
    static std::atomic<size_t> threads = 0;
    thread_local const size_t part = threads++ % kParts;
    parts_[part].count.fetch_add(1, std::memory_order_relaxed);
  }

  uint64_t Sum() const {
    uint64_t sum = 0;
    for (const Part& part : parts_) sum += part.count;
    return sum;
  }

 private:
  static constexpr size_t kParts = 8;

  struct alignas(kCacheLineBytes) Part {
    std::atomic<uint64_t> count = 0;
  };

  std::array<Part, kParts> parts_;
};

}  // namespace winnow
