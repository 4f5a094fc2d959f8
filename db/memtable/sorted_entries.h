// Some of a memtable's entries, put in order.
#pragma once

#include <cstddef>
#include <string_view>

#include "db/memtable/memtable_arena.h"
#include "util/key_search.h"
#include "util/page_buffer.h"

namespace winnow {

struct SortedEntries {
  size_t LowerBound(MemtableArena arena, std::string_view key) const {
    return heads.CountLess<false>(
        key, [&](size_t i) { return arena.key(positions[i]).substr(heads.prefix().size()); });
  }

  PageVector<ArenaPosition> positions;
  KeyHeads heads;
};

// Sorts the entries in [begin, end), of which there is at least one.
SortedEntries SortEntries(MemtableArena arena, ArenaPosition begin, ArenaPosition end);

// Mostly copies `older`, with no look at its entries.
SortedEntries MergeEntries(MemtableArena arena, const SortedEntries& older,
                           const SortedEntries& newer);

}  // namespace winnow
