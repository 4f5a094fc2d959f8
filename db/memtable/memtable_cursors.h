// Cursors over a memtable's entries. The arena must outlive them.
#pragma once

#include <cstddef>
#include <memory>

#include "db/memtable/memtable_arena.h"
#include "db/memtable/sorted_entries.h"
#include "table/cursor.h"

namespace winnow {

// Passes any number of entries that are not wanted in logarithmic time.
std::unique_ptr<Cursor> NewSortedCursor(MemtableArena arena,
                                        std::shared_ptr<const SortedEntries> part);

// Over the entries in [begin, end), which it sorts for itself. Null if there are more than a few.
std::unique_ptr<Cursor> NewCursorIfFew(MemtableArena arena, ArenaPosition begin, ArenaPosition end);

}  // namespace winnow
