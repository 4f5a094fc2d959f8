// What one compaction does, and how a merge of sorted runs is cut into compactions. Pure.
//
// A large merge goes from low keys to high in slices, each installed by itself. So it needs little
// spare disk and memory, other work goes on between its slices, and a crash loses only one.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "db/base/environment.h"
#include "db/tree/version.h"
#include "db/values/value_files.h"
#include "db/values/value_mover.h"

namespace winnow {

// Merges the keys in `range`, of some neighbouring runs, into the oldest of those runs. The parts
// of an input that lie outside the range are written back to the input's own run.
struct CompactionPlan {
  std::vector<TableRef> InputTables() const;

  std::string_view reason = {};
  std::vector<RunId> run_ids = {};  // Newest first. It has these runs to itself.
  KeyRange range = {};
  std::vector<Run> inputs = {};            // Those of each run's tables that it takes, if any.
  std::vector<TableRef> quarantined = {};  // Inputs too.
  // The input tables overlap nothing on their way, and go down without a rewrite.
  bool is_move = false;
  // It rewrites tables of one run, and leaves out all that the other runs have made needless.
  bool is_purge = false;
  // Such a purge that first looks whether anything is dead, and otherwise changes nothing.
  bool is_sweep = false;
  Collection collection = {};
};

uint64_t RunBytes(std::span<const Run> runs);
KeyRange RunsRange(std::span<const Run> runs);

// The size of the tables that a compaction writes for a run of this size.
uint64_t TableBytesFor(uint64_t run_bytes, const Tuning& tuning);
// A smaller table than this is not worth a place of its own in such a run.
uint64_t SmallTableBytes(uint64_t run_bytes, const Tuning& tuning);
// Roughly the most that one compaction reads.
uint64_t SliceBytes(const Version& version, const Tuning& tuning);

// The size at which a compaction's value files end. It grows with the store, so they stay few.
uint64_t ValueFileBytes(const ValueFiles& values, const Tuning& tuning);
// Has a merge join the small value files that only its own tables point into. A value is copied
// only to a file of three times the size, so it is copied only a few times.
void GatherSmallValueFiles(const ValueFiles& values, const Tuning& tuning, CompactionPlan& plan);

// The first slice of a merge of `runs` over `range`, which overlaps some table of theirs. Its range
// takes in whole tables of the oldest run, and ends after that table's first key in `range`.
CompactionPlan PlanSlice(std::string_view reason, std::span<const Run> runs, const KeyRange& range,
                         uint64_t slice_bytes, const Tuning& tuning);

// The next slice of a Compact: of all that is in `range`, and in a run with a change up to
// `last_sequence`, into the oldest run. None if there is no such table.
std::optional<CompactionPlan> PlanManualSlice(const Version& version, const KeyRange& range,
                                              Sequence last_sequence, const Tuning& tuning);

// A merge of all tables, the quarantined ones too. It is not sliced: only the whole of a table can
// leave the quarantine.
CompactionPlan PlanMergeOfAll(const Version& version);

}  // namespace winnow
