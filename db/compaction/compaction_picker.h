// Chooses compactions. Pure: it takes no lock and does no I/O, so a test can give it any tree.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "db/base/environment.h"
#include "db/base/snapshot_list.h"
#include "db/tree/version.h"

namespace winnow {

// The part of the tree that a compaction has to itself while it runs.
struct CompactionBounds {
  // Compactions out of level 0 also go one at a time, oldest tables first.
  bool Conflicts(const CompactionBounds& other) const {
    return (first_level == 0 && other.first_level == 0) ||
           (first_level <= other.output_level && other.first_level <= output_level &&
            range.Overlaps(other.range));
  }
  bool operator==(const CompactionBounds&) const = default;

  size_t first_level = 0;
  size_t output_level = 0;
  KeyRange range = {};
};

struct CompactionPlan {
  std::string_view reason = {};
  CompactionBounds bounds = {};
  std::vector<TableRef> inputs = {};  // In the version's order.
  // The one input table overlaps nothing on its way, and goes down without a rewrite.
  bool is_move = false;
  std::vector<KeyRange> older_ranges = {};  // Of the tables below the output level.
  std::vector<TableRef> quarantined = {};  // Those that overlap the inputs, and are not among them.
  uint64_t store_keys = 0;
};

// The size that each level should keep to. The tree fills from the last level, whose own size sets
// the others'. Level 0, the last level, and those not needed yet have 0.
std::array<uint64_t, kLevelCount> LevelTargets(const Version& version, const Tuning& tuning);

// The bytes by which levels are over those sizes, with all of level 0 if it is due.
uint64_t CompactionBacklog(const Version& version, const Tuning& tuning);

// The most pressing compaction that conflicts with none of `busy`, or nothing if the tree is in
// shape. Levels over their size come first, then tables whose rewrite frees space or mends a
// filter.
std::optional<CompactionPlan> PickCompaction(const Version& version, const Tuning& tuning,
                                             const Horizon& horizon,
                                             std::span<const CompactionBounds> busy);

// Merges all tables that touch `range`, or all if there is none, into the last level. Only a merge
// of all takes in the quarantined tables.
std::optional<CompactionPlan> PlanManualCompaction(const Version& version,
                                                   const std::optional<KeyRange>& range);

}  // namespace winnow
