#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "db/memtable/memtable_arena.h"

namespace winnow {

// The least and greatest of each group of some positions, of each group of those groups, and so on.
// Positions rise with sequences, so among sorted entries this finds the next that is older or newer
// than some change in logarithmic time, however many lie between.
class PositionBounds {
 public:
  struct Bounds {
    ArenaPosition least;
    ArenaPosition greatest;
  };

  PositionBounds() = default;
  explicit PositionBounds(std::span<const ArenaPosition> positions) {
    if (positions.size() <= kGroup) return;
    levels_.push_back(Summarise(positions));
    while (levels_.back().size() > kGroup) {
      levels_.push_back(Summarise(std::span<const Bounds>(levels_.back())));
    }
  }

  // The first index in [begin, end) whose position is wanted, or going backward the last.
  // `may_be_wanted(Bounds)` says whether any position within the bounds is.
  template <typename MayBeWanted>
  std::optional<size_t> Find(std::span<const ArenaPosition> positions, size_t begin, size_t end,
                             bool forward, const MayBeWanted& may_be_wanted) const {
    // It passes the largest group that holds the next index and nothing wanted.
    while (begin < end) {
      const size_t index = forward ? begin : end - 1;
      if (may_be_wanted(BoundsOf(positions[index]))) return index;
      size_t shift = 0;
      for (const std::vector<Bounds>& level : levels_) {
        if (may_be_wanted(level[index >> (shift + kGroupBits)])) break;
        shift += kGroupBits;
      }
      if (forward) {
        begin = ((index >> shift) + 1) << shift;
      } else {
        end = index >> shift << shift;
      }
    }
    return std::nullopt;
  }

  size_t memory_bytes() const {
    size_t bytes = 0;
    for (const std::vector<Bounds>& level : levels_) bytes += level.capacity() * sizeof(Bounds);
    return bytes;
  }

 private:
  static constexpr size_t kGroupBits = 5;
  static constexpr size_t kGroup = size_t{1} << kGroupBits;

  static Bounds BoundsOf(ArenaPosition position) { return {position, position}; }
  static Bounds BoundsOf(Bounds bounds) { return bounds; }

  template <typename Item>
  static std::vector<Bounds> Summarise(std::span<const Item> items) {
    std::vector<Bounds> groups((items.size() + kGroup - 1) / kGroup);
    for (Bounds& group : groups) {
      Bounds all = {std::numeric_limits<ArenaPosition>::max(), 0};
      const size_t count = std::min(kGroup, items.size());
      for (const Item& item : items.first(count)) {
        all = {std::min(all.least, BoundsOf(item).least),
               std::max(all.greatest, BoundsOf(item).greatest)};
      }
      group = all;
      items = items.subspan(count);
    }
    return groups;
  }

  std::vector<std::vector<Bounds>> levels_;  // The smallest groups first.
};

}  // namespace winnow
