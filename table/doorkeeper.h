#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

#include "filter/word_bloom.h"

namespace winnow {

// Remembers roughly which blocks have missed the cache lately. Thread-safe: a race only forgets or
// admits a block.
class Doorkeeper {
 public:
  // It remembers about a quarter as many blocks as the cache holds. Reads that are spread evenly
  // over more data than fits then seldom pay to replace one block with another that is no better.
  explicit Doorkeeper(size_t cached_blocks)
      : words_(std::clamp<size_t>(cached_blocks / 4 / kHashesPerWord, 4, size_t{1} << 14)),
        filter_(words_) {}

  // Records a miss, and returns whether the block has missed lately too.
  bool MissedBefore(uint64_t hash) {
    if (filter_.Add(hash)) return true;
    if (first_misses_.fetch_add(1, std::memory_order_relaxed) >= words_.size() * kHashesPerWord) {
      first_misses_.store(0, std::memory_order_relaxed);
      filter_.Clear();
    }
    return false;
  }

 private:
  // With this many hashes in each word, about half of the filter's bits are set.
  static constexpr size_t kHashesPerWord = 8;

  std::vector<uint64_t> words_;
  WordBloom filter_;
  std::atomic<size_t> first_misses_ = 0;
};

}  // namespace winnow
