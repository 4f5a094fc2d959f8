// A cuckoo filter's buckets: fingerprints packed end to end, with zero for an empty slot.
#pragma once

#include <cstdint>

#include "filter/remix.h"
#include "util/coding.h"

namespace winnow {

// Shorter fingerprints give a bucket too few partners for a large table to fill.
inline constexpr int kMinCuckooBits = 8;
inline constexpr int kMaxCuckooBits = 32;

class CuckooTable {
 public:
  static constexpr uint64_t kSlots = 4;

  struct Entry {
    uint64_t bucket;
    uint64_t fingerprint;
  };

  static uint64_t Bytes(uint64_t buckets, int bits) {
    return (buckets * kSlots * static_cast<uint64_t>(bits) + 7) / 8;
  }

  // A whole word must be readable at each byte of `data`.
  CuckooTable(char* data, uint64_t buckets, int bits)
      : data_(data),
        buckets_(buckets),
        bits_(static_cast<uint64_t>(bits)),
        mask_((uint64_t{1} << bits) - 1) {}

  Entry EntryOf(uint64_t hash) const {
    return {Reduce(hash, buckets_), 1 + Reduce(hash * 0xd1342543de82ef95, mask_)};
  }

  // The same fingerprint in its other bucket. Subtraction undoes itself for any number of buckets,
  // where the usual exclusive or needs a power of two.
  Entry Partner(Entry entry) const {
    const uint64_t sum = Reduce(Mix(entry.fingerprint), buckets_);
    return {sum - entry.bucket + (sum < entry.bucket ? buckets_ : 0), entry.fingerprint};
  }

  uint64_t Get(uint64_t bucket, uint64_t slot) const {
    const uint64_t bit = (bucket * kSlots + slot) * bits_;
    return (LoadFixed<uint64_t>(data_ + bit / 8) >> (bit % 8)) & mask_;
  }

  // Returns what the slot held.
  uint64_t Exchange(uint64_t bucket, uint64_t slot, uint64_t fingerprint) {
    const uint64_t bit = (bucket * kSlots + slot) * bits_;
    const auto word = LoadFixed<uint64_t>(data_ + bit / 8);
    const uint64_t old = (word >> (bit % 8)) & mask_;
    StoreFixed(data_ + bit / 8, word ^ ((old ^ fingerprint) << (bit % 8)));
    return old;
  }

  uint64_t Count(Entry entry) const {
    uint64_t count = 0;
    for (uint64_t slot = 0; slot < kSlots; ++slot) {
      count += Get(entry.bucket, slot) == entry.fingerprint ? 1U : 0U;
    }
    return count;
  }

  // Changes one slot of the bucket that holds `from`, if there is one.
  bool Replace(uint64_t bucket, uint64_t from, uint64_t to) {
    for (uint64_t slot = 0; slot < kSlots; ++slot) {
      if (Get(bucket, slot) != from) continue;
      Exchange(bucket, slot, to);
      return true;
    }
    return false;
  }

 private:
  char* data_;
  uint64_t buckets_;
  uint64_t bits_;
  uint64_t mask_;
};

}  // namespace winnow
