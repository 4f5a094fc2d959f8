// Chooses the compactions that keep the tree in shape. Pure: it takes no lock and does no I/O, so a
// test can give it any tree.
//
// Filters make sorted runs cheap to read, so the tree is tiered: a run is left alone until the
// newer runs above it are about as large, and then they are all merged into it at once. The number
// of runs, and of times that a key is written, both grow with the logarithm of the store's size.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "db/base/environment.h"
#include "db/compaction/compaction_plan.h"
#include "db/compaction/space_account.h"
#include "db/tree/version.h"

namespace winnow {

// Each run costs every lookup a probe, and each merge costs every key a rewrite. So while a store
// does little but take new keys, it waits for more runs, and merges them all at once.
enum class Shape {
  kNarrow,
  kWide,
  kCramped,  // Narrow, on a disk that has room only for small slices.
};

// What waits to be merged into an older run.
struct CompactionBacklog {
  size_t runs = 0;     // Flushed runs count even before they are due.
  uint64_t bytes = 0;  // Flushed runs count once they are due.
};
CompactionBacklog BacklogOf(const Version& version, const Tuning& tuning,
                            Shape shape = Shape::kNarrow);

// The most pressing compaction that needs none of the `busy` runs, or nothing if the tree is in
// shape. Flushed runs come first, then the other merges that are due, then tables whose filter is
// damaged. `account` tells how little of a run a merge would have to write again.
std::optional<CompactionPlan> PickCompaction(const Version& version, const Tuning& tuning,
                                             const SpaceAccount& account,
                                             std::span<const RunId> busy,
                                             Shape shape = Shape::kNarrow);

// The next slice of a merge of all the runs, which makes seeks cheaper. Nothing if a run is `busy`,
// or the slice has more than `most_bytes`.
std::optional<CompactionPlan> PickMergeForSeeks(const Version& version, const Tuning& tuning,
                                                std::span<const RunId> busy, uint64_t most_bytes);

}  // namespace winnow
