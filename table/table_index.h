// A table's index: where each data block lies, and which keys it may hold. It stays in memory for
// as long as its table is open, so it is packed to a few bytes for a block.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <algorithm>
#include "table/table_format.h"
#include "util/key_layers.h"
#include "util/key_search.h"
#include "util/page_buffer.h"
#include "util/prefetch.h"

namespace winnow {

// Sorted keys, each held as what it does not share with the one before. They come in groups whose
// first keys are whole, so a search finds its group by their heads, and then walks that one.
class PrefixCodedKeys {
 public:
  // For each key, `coded` has exactly how many bytes it shares with the one before (varint), and
  // the rest (sized). None if it is malformed or out of order. The time and memory that this takes
  // follow the size of `coded`, and not that of the whole keys.
  static std::optional<PrefixCodedKeys> Parse(std::string_view coded);

  size_t size() const { return groups_.empty() ? 0 : groups_.back().first_key(); }
  std::string key(size_t i) const;
  size_t memory_bytes() const;

  void Prefetch(std::string_view key) const { heads_.Prefetch(key, groups_.data()); }
  // The index of the first key that is not less than `key`, and of the first that is greater.
  size_t LowerBound(std::string_view key) const;
  size_t UpperBound(std::string_view key) const;

 private:
  // Enough for the index of two terabytes.
  static constexpr int kCountBits = 30;
  static constexpr int kByteBits = 64 - kCountBits;

  struct Group {
    size_t first_key() const { return packed >> kByteBits; }
    size_t first_byte() const { return packed & ((uint64_t{1} << kByteBits) - 1); }

    uint64_t packed;
  };

  template <bool kOrEqual>
  size_t CountLess(std::string_view key) const;
  std::string_view GroupBytes(size_t group) const;

  KeyHeads heads_;            // Of each group's first key.
  PageVector<Group> groups_;  // And lastly where the last one ends.
  PageVector<char> bytes_;    // Coded as for Parse, without the prefix that all keys share.
};

// Ascending file offsets, most of them held in two bytes.
class PackedOffsets {
 public:
  PackedOffsets() = default;
  explicit PackedOffsets(std::span<const uint64_t> offsets);

  uint64_t operator[](size_t i) const {
    const Group& group = groups_[i / kGroupOffsets];
    const size_t position = i % kGroupOffsets;
    if (group.base >= kWide) [[unlikely]] {
      return wide_[group.base - kWide + position];
    }
    return group.base + group.distances[position];
  }
  void Prefetch(size_t first, size_t last) const {
    for (size_t i = first / kGroupOffsets; i < last / kGroupOffsets; i += 2) FetchLine(&groups_[i]);
    FetchLine(&groups_[last / kGroupOffsets]);
  }
  size_t memory_bytes() const { return sizeof(Group) * groups_.capacity() + 8 * wide_.capacity(); }

 private:
  static constexpr size_t kGroupOffsets = 12;
  // Added to a position in `wide_`, as the base of a group whose distances do not fit.
  static constexpr uint64_t kWide = uint64_t{1} << 63;

  // Half a cache line.
  struct Group {
    uint64_t base;
    std::array<uint16_t, kGroupOffsets> distances;
  };

  PageVector<Group> groups_;
  PageVector<uint64_t> wide_;
};

// The blocks come in segments of equal count, but for the last. Each segment has a limit: a key
// that is not less than any in it, and less than the next one's first, unless one key's versions
// span the two. A block that is not a cell is a segment by itself.
struct TableIndex {
  size_t segment_count() const { return limits.size(); }
  size_t SegmentOf(size_t block) const { return block >> segment_bits; }
  // For the segment after the last, it is block_count.
  size_t FirstBlockOf(size_t segment) const {
    return std::min(segment << segment_bits, block_count);
  }
  BlockExtent Extent(size_t first, size_t end) const { return {offsets[first], offsets[end]}; }
  size_t memory_bytes() const {
    return offsets.memory_bytes() + layers.memory_bytes() + limits.memory_bytes();
  }

  // The first segment that may hold `key`, or one past the last.
  size_t SegmentFor(std::string_view key) const {
    return layers.empty() ? limits.LowerBound(key) : layers.Find(key).lower;
  }
  void PrefetchSegmentFor(std::string_view key) const {
    layers.empty() ? limits.Prefetch(key) : static_cast<void>(layers.Prefetch(key));
  }
  // The same, and perhaps its blocks' offsets, for a search that has nothing else to do meanwhile.
  void PrefetchBlocksFor(std::string_view key) const {
    if (layers.empty()) return limits.Prefetch(key);
    const KeyLayers::Bounds guess = layers.Prefetch(key);
    offsets.Prefetch(FirstBlockOf(guess.lower), FirstBlockOf(guess.upper));
  }

  bool has_cells = false;
  int segment_bits = 0;  // A segment has 2 to this power blocks.
  size_t block_count = 0;
  PackedOffsets offsets = {};  // Of each block, and lastly of the end of the data.
  // The limits again, in a form that is searched faster, where they are few enough to afford it.
  KeyLayers layers = {};
  PrefixCodedKeys limits = {};
};

class TableIndexBuilder {
 public:
  // `next_key` is the first key of the block that follows, if one does.
  void Add(uint64_t stored_bytes, std::string_view last_key,
           std::optional<std::string_view> next_key);
  size_t block_count() const { return block_count_; }
  // How much of `limit` the index would have to store, if it were the next block's.
  size_t UnsharedBytes(std::string_view limit) const {
    return limit.size() - SharedLength(last_limit_, limit);
  }
  // `segment_bits` is given for cells.
  std::string Finish(std::optional<int> segment_bits) const;

 private:
  size_t block_count_ = 0;
  std::string limits_;  // Of every block.
  std::string sizes_;
  std::string last_limit_;
};

// Reads an index of that format version, for the data in `data`. Safe on any bytes.
std::optional<TableIndex> ParseIndex(std::string_view bytes, uint32_t version, BlockExtent data);

}  // namespace winnow
