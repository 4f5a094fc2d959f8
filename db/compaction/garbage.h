// Estimates of the space that deletes, overwrites and expiry would free, so that it comes back by
// itself. Work counts as worth doing once it frees a quarter of the bytes that it rewrites. Pure.
#pragma once

#include <span>

#include "db/base/snapshot_list.h"
#include "db/memtable/memtable.h"
#include "db/tree/version.h"

namespace winnow {

inline constexpr double kWorthwhileShare = 0.25;

// Whether to push `tables` down through the runs below them, which are `older`.
bool WorthReclaiming(std::span<const TableRef> tables, std::span<const Run> older,
                     const Horizon& horizon);

// Whether to merge `runs` over `range` for the keys that newer ones have overwritten or deleted.
// The last of them is the oldest in the tree.
bool IsMuchReplaced(std::span<const Run> runs, const KeyRange& range);

// Whether to rewrite a table for its entries that have expired, or whose claims were abandoned.
bool IsMuchExpired(const Table& table, const Horizon& horizon);
bool IsMuchAbandoned(const Table& table, const Horizon& horizon);

// Whether to flush a memtable before it is full.
bool WorthFlushing(const Memtable& memtable, const Version& version, const Horizon& horizon);

}  // namespace winnow
