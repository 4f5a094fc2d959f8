#pragma once

#include <cstdint>
#include <span>

#include "db/memtable/memtable_arena.h"

namespace winnow {

// An entry, with eight bytes of its key as an integer that orders like them.
struct SortItem {
  uint64_t head;
  ArenaPosition position;
};

// A radix sort, in place and in linear time. Items with equal heads end up in no particular order.
void SortByHead(std::span<SortItem> items);

}  // namespace winnow
