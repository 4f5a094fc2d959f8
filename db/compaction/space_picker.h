// Chooses the job that gives dead bytes back. Pure, so a test can give it any account.
//
// Every job has a gain, the bytes that it frees, and a cost, the bytes that it writes. The one with
// the best ratio runs, if that reaches a threshold. For what is overdue the threshold is zero.
//
// Picking always ends. A purge leaves its tables with nothing dead. A collection moves live values
// from files that have dead bytes to files that have none, and only a purge makes more of those.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "db/compaction/space_account.h"

namespace winnow {

struct SpaceRules {
  double threshold = 0;
  // A job takes in more tables until it costs this much.
  uint64_t job_bytes = 0;
  // A collection takes in more value files until it moves this much, and much more than it rewrites
  // of tables. With 0 it takes as few as it can, since it needs spare disk for what it moves.
  uint64_t round_bytes = 0;
};

// Rewrites some neighbouring tables of one run in place, without what is dead in them: a purge. If
// it has value files, it also copies those tables' values out of them: a step of their collection.
struct SpaceJob {
  size_t first_table = 0;  // These two are places in the account.
  size_t end_table = 0;
  std::vector<uint64_t> value_files = {};
  // For a collection, these are of all its steps.
  double gain = 0;
  double cost = 0;
};

// Nothing if no job pays that needs none of the `busy` runs.
std::optional<SpaceJob> PickSpaceJob(const SpaceAccount& account, const SpaceRules& rules,
                                     std::span<const RunId> busy);

// The dead bytes beyond those that a store may hold while writes go on, and while merges are
// reading `merging_bytes`. Negative if it has fewer.
double ExcessDeadBytes(const SpaceAccount& account, uint64_t slice_bytes,
                       uint64_t merging_bytes = 0);

// Whether flushing the memtable pays, with the purges that it would make due.
bool FlushPays(const SpaceAccount& account, double threshold);

}  // namespace winnow
