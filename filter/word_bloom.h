#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "util/hash.h"
#include "util/prefetch.h"

namespace winnow {

// A Bloom filter over borrowed words that sets all of a key's bits in one word, so that one
// relaxed atomic adds or probes a key while other threads probe. It takes more bits than blocked
// Bloom for the same rate: about 0.4% at 16 bits per key.
//
// Two threads that add at once may lose a key, so a caller that needs them all adds from one.
class WordBloom {
 public:
  WordBloom() = default;
  // The words start as zeros, and there is at least one.
  explicit WordBloom(std::span<uint64_t> words) : words_(words) {}

  void Prefetch(uint64_t hash) const { FetchLine(&words_[Reduce(hash, words_.size())]); }

  bool MayContain(uint64_t hash) const {
    return (Bits(hash) & ~Word(hash).load(std::memory_order_relaxed)) == 0;
  }

  // Returns what MayContain would have said before.
  bool Add(uint64_t hash) const {
    const uint64_t before = Word(hash).load(std::memory_order_relaxed);
    Word(hash).store(before | Bits(hash), std::memory_order_relaxed);
    return (Bits(hash) & ~before) == 0;
  }

  void Clear() const {
    for (uint64_t& word : words_) std::atomic_ref(word).store(0, std::memory_order_relaxed);
  }

  static constexpr int kProbes = 5;

 private:
  static uint64_t Bits(uint64_t hash) {
    uint64_t bits = 0;
    for (int i = 0; i < kProbes; ++i) bits |= uint64_t{1} << ((hash >> (6 * i)) & 63);
    return bits;
  }

  std::atomic_ref<uint64_t> Word(uint64_t hash) const {
    return std::atomic_ref(words_[Reduce(hash, words_.size())]);
  }

  std::span<uint64_t> words_;
};

}  // namespace winnow
