// Estimates of the space that deletes and expiry would free, so that it comes back by itself. Work
// counts as worth doing once it frees a quarter of the bytes that it rewrites. Pure.
#pragma once

#include <span>

#include "db/base/snapshot_list.h"
#include "db/memtable/memtable.h"
#include "db/tree/version.h"

namespace winnow {

// Whether to push `tables`, which are in `level`, down through the tables that they overlap.
bool WorthReclaiming(const Version& version, size_t level, std::span<const TableRef> tables,
                     const Horizon& horizon);

// Whether to flush a memtable before it is full.
bool WorthFlushing(const Memtable& memtable, const Version& version, const Horizon& horizon);

}  // namespace winnow
