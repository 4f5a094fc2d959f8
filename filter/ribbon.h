// The bumped ribbon filter (Dillinger, Hübschle-Schneider, Sanders and Walzer).
//
// Each key is one linear equation over GF(2): the parity of 64 neighbouring slots, under the key's
// coefficients, equals its fingerprint. The filter is a solution of all the equations. Each bit of
// the fingerprint has a column of its own, so dropping columns narrows the filter and loses no key.
//
// Slots are grouped in buckets, and buckets in layers. A bucket that cannot take all its keys bumps
// those that start below a threshold to the next layer, which lets nearly every slot be used.
//
// Further columns can give back a small number that was stored with each key: its hint. The lowest
// bits of a hash then carry that number to Build, and take no other part.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "filter/instruction_set.h"
#include "filter/remix.h"
#include "util/page_buffer.h"
#include "util/prefetch.h"

namespace winnow {

inline constexpr int kMaxRibbonColumns = 32;  // With those of hints.
inline constexpr int kMaxHintColumns = 6;
inline constexpr size_t kMaxRibbonLayers = 64;
inline constexpr uint64_t kRibbonBlockSlots = 64;  // One word of each column.
inline constexpr uint64_t kRibbonBucketSlots = 128;

// A bucket's two-bit code bumps the keys that start in its first 0, 18, 40 or 128 slots.
constexpr uint64_t RibbonThreshold(uint32_t code) { return (0x80281200U >> (8 * code)) & 0xff; }
// The equation of a remixed hash. Bit 0 of the coefficients stands for the slot where it starts.
constexpr uint64_t RibbonCoefficients(uint64_t hash) { return (hash * 0xd1342543de82ef95) | 1; }
constexpr uint32_t RibbonFingerprint(uint64_t hash) {
  return static_cast<uint32_t>(hash * 0xaf251af3b0f025b5 >> 32);
}

// The columns of a ribbon: those of the fingerprint, and after them those of the hint.
struct RibbonColumns {
  int total() const { return fingerprint + hint; }
  // The bits of a hash that carry a hint.
  uint64_t hint_mask() const { return (uint64_t{1} << hint) - 1; }

  int fingerprint = 0;
  int hint = 0;
};

// What a ribbon's size depends on.
struct RibbonShape {
  // Reads and checks the shape of what Ribbon::AppendTo wrote. DataLoss if it is malformed.
  static absl::StatusOr<RibbonShape> Parse(std::string_view encoded);

  // Equations that start in the last bucket reach one block past it.
  uint64_t blocks() const { return buckets * (kRibbonBucketSlots / kRibbonBlockSlots) + 1; }
  size_t threshold_bytes() const { return (buckets + 3) / 4; }
  size_t BufferBytes(int loaded_columns) const;

  uint64_t buckets = 0;
  uint32_t layers = 0;
  int columns = 0;  // With those of hints.
};

class Ribbon {
 public:
  struct Probe {
    uint64_t hash;  // As remixed for the layer that holds it.
    uint64_t slot;
  };

  struct Built;

  // There may be no hashes. Duplicates cost time, but next to no room, and get the hint of one of
  // them. It reorders `hashes`; but for that choice, the result does not depend on their order.
  static absl::StatusOr<Built> Build(std::span<uint64_t> hashes, RibbonColumns columns,
                                     uint64_t seed, InstructionSet set = BestInstructionSet());

  // Copies the first `columns` of an encoded ribbon, whose last `stored_hints` are those of hints,
  // and then either all of those or none.
  static absl::StatusOr<Ribbon> Load(std::string_view encoded, RibbonColumns columns,
                                     int stored_hints, uint64_t seed,
                                     InstructionSet set = BestInstructionSet());

  // Only to be assigned to.
  Ribbon() = default;

  void AppendTo(std::string& out) const;

  // Finds the key's slot, and prefetches its two blocks.
  Probe Start(uint64_t hash) const {
    Probe probe = {Remix(hash & hash_mask_, salt_), 0};
    probe.slot = Reduce(probe.hash, first_layer_slots_);
    FetchHead(probe);  // Without waiting for the threshold, which seldom moves the key.
    if (IsBumped(probe.slot)) [[unlikely]] {
      probe = FollowBumps(probe);
      FetchHead(probe);
    }
    return probe;
  }

  // Prefetches the rest of what Finish reads for a key that is present.
  void FetchTail(Probe probe) const {
    const uint64_t* block = tail() + probe.slot / kRibbonBlockSlots * tail_columns_;
    FetchLine(block);
    FetchLine(block + tail_columns_);
    FetchLine(block + 2 * size_t{tail_columns_} - 1);
  }

  bool Finish(Probe probe) const { return PassesHead(probe) && PassesTail(probe); }
  // The two halves of that.
  bool PassesHead(Probe probe) const {
    const uint32_t parities = Parities(head(), head_columns_, 0, probe);
    return static_cast<uint8_t>((parities ^ RibbonFingerprint(probe.hash)) & fingerprint_mask_) ==
           0;
  }
  bool PassesTail(Probe probe) const;

  // What was stored with the key. It is arbitrary for any other, and 0 if no hints are loaded.
  uint32_t Hint(Probe probe) const;

  const RibbonShape& shape() const { return shape_; }
  RibbonColumns columns() const { return columns_; }

 private:
  // The head holds each block's first eight columns, which is one cache line. The tail holds the
  // others, and only one absent key in 256 reads it.
  static constexpr uint32_t kHeadColumns = 8;

  // A ribbon with its layers and thresholds in place, and every column zero.
  static absl::StatusOr<Ribbon> Allocate(std::span<const uint64_t> layer_buckets,
                                         std::string_view thresholds, RibbonColumns columns,
                                         int stored_hints, uint64_t seed, InstructionSet set);
  // `words` holds one word for each column.
  void SetBlock(uint64_t block, const uint64_t* words);

  void FetchHead(Probe probe) const {
    const uint64_t* block = head() + probe.slot / kRibbonBlockSlots * head_columns_;
    FetchLine(block);
    FetchLine(block + kHeadColumns);
  }
  bool IsBumped(uint64_t slot) const {
    const uint64_t bucket = slot / kRibbonBucketSlots;
    const uint32_t code = (thresholds_[bucket / 4] >> (bucket % 4 * 2)) & 3;
    return slot % kRibbonBucketSlots < RibbonThreshold(code);
  }
  Probe FollowBumps(Probe probe) const;
  // Bit i is the equation's parity in column `first` + i of the head or the tail, for up to eight
  // of its `columns`. Further bits are arbitrary.
  uint8_t Parities(const uint64_t* part, uint32_t columns, uint32_t first, Probe probe) const {
    const uint64_t* const words = part + probe.slot / kRibbonBlockSlots * columns + first;
    return set_ == InstructionSet::kAvx2 ? ParitiesAvx2(words, columns, probe)
                                         : ParitiesPortable(words, columns, probe);
  }
  // The next block starts `columns` words after `words`. They read eight words of each.
  static uint8_t ParitiesPortable(const uint64_t* words, uint32_t columns, Probe probe);
  WINNOW_TARGET_AVX2 static uint8_t ParitiesAvx2(const uint64_t* words, uint32_t columns,
                                                 Probe probe);

  uint64_t* head() const { return buffer_.as<uint64_t>(); }
  uint64_t* tail() const { return head() + shape_.blocks() * head_columns_; }
  // The slot at which each layer ends.
  uint64_t* layer_ends() const { return tail() + shape_.blocks() * tail_columns_; }

  // What a probe reads comes first.
  uint64_t salt_ = 0;
  uint64_t hash_mask_ = 0;
  uint64_t first_layer_slots_ = 0;
  const uint8_t* thresholds_ = nullptr;
  uint8_t head_columns_ = 0;
  uint8_t tail_columns_ = 0;
  InstructionSet set_ = InstructionSet::kPortable;
  uint32_t fingerprint_mask_ = 0;
  PageBuffer buffer_;  // Head, tail, layer ends, thresholds.
  RibbonColumns columns_;
  RibbonShape shape_;
};

struct Ribbon::Built {
  Ribbon ribbon;
  uint64_t distinct_hashes;
};

}  // namespace winnow
