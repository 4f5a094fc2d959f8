// Some of a memtable's entries, put in order.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "db/memtable/memtable_arena.h"
#include "db/memtable/position_bounds.h"
#include "util/key_search.h"
#include "util/page_buffer.h"

namespace winnow {

// The entries of one stretch of an arena.
struct SortedEntries {
  size_t LowerBound(MemtableArena arena, std::string_view key) const {
    return heads.CountLess<false>(
        key, [&](size_t i) { return arena.key(positions[i]).substr(heads.prefix().size()); });
  }

  // The position of the first entry that is newer than `sequence`, or else `end`.
  ArenaPosition FirstNewerThan(MemtableArena arena, Sequence sequence) const;
  size_t memory_bytes() const;

  ArenaPosition begin = 0;
  ArenaPosition end = 0;
  Sequence last_sequence = 0;
  PageVector<ArenaPosition> positions = {};  // By key, and then from the newest.
  KeyHeads heads = {};
  PositionBounds bounds = {};
  std::vector<ArenaPosition> samples = {};  // Evenly spaced, in the arena's order.
};

// The positions of the entries in [begin, end), by key and then from the newest.
PageVector<ArenaPosition> SortedPositions(MemtableArena arena, ArenaPosition begin,
                                          ArenaPosition end);

// Sorts the entries in [begin, end), of which there is at least one. The arena has `earlier`
// entries before them.
SortedEntries SortEntries(MemtableArena arena, ArenaPosition begin, ArenaPosition end,
                          size_t earlier);

// `newer` begins where `older` ends. It mostly copies, with no look at the entries.
SortedEntries MergeEntries(MemtableArena arena, const SortedEntries& older,
                           const SortedEntries& newer);

}  // namespace winnow
