#include "db/compaction/shape_chooser.h"

#include <algorithm>

namespace winnow {
namespace {

// With fewer lookups than this, the probes of a wide tree cost less than its merges save.
constexpr uint64_t kChangesPerLookup = 4;
// An iterator reads every run, where a lookup only probes its filter.
constexpr uint64_t kLookupsPerIterator = 32;
constexpr double kMostDeadShare = 0.05;
constexpr size_t kWideRunsPerNarrow = 3;

bool HasManyDeadBytes(const SpaceAccount& account) {
  double excess = 0;
  for (const SpaceAccount::Table& table : account.tables) {
    excess += (table.dead_share - kMostDeadShare) * static_cast<double>(table.bytes);
  }
  return excess > 0;
}

}  // namespace

void ShapeChooser::Observe(const Activity& activity, const SpaceAccount& account) {
  const uint64_t reads = activity.lookups - start_.lookups +
                         (activity.iterators - start_.iterators) * kLookupsPerIterator;
  const uint64_t changes = activity.changes - start_.changes;
  if (reads * kChangesPerLookup > std::max(changes, tuning_.burst_changes) ||
      HasManyDeadBytes(account)) {
    Restart(Shape::kNarrow, activity);
  } else if (changes >= tuning_.burst_changes) {
    Restart(Shape::kWide, activity);
  }
}

void ShapeChooser::Restart(Shape shape, const Activity& activity) {
  if (shape_ == Shape::kWide) excused_runs_ = SIZE_MAX;
  shape_ = shape;
  start_ = activity;
}

size_t ShapeChooser::BacklogRuns(const Version& version) {
  const size_t runs = BacklogOf(version, tuning_, shape_).runs;
  if (shape_ == Shape::kWide) return runs / kWideRunsPerNarrow;
  excused_runs_ = std::min(excused_runs_, runs - std::min(runs, tuning_.flushed_runs_to_merge));
  return runs - excused_runs_;
}

}  // namespace winnow
