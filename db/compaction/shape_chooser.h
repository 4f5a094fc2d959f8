#pragma once

#include <cstddef>
#include <cstdint>

#include "db/base/environment.h"
#include "db/compaction/compaction_picker.h"
#include "db/compaction/space_account.h"

namespace winnow {

// Chooses the tree's shape by what the store has lately been asked to do: wide during a long burst
// of inserts, and narrow again as soon as there are reads, dead bytes or a rest. Not thread-safe.
class ShapeChooser {
 public:
  // Since Open.
  struct Activity {
    uint64_t changes = 0;
    uint64_t lookups = 0;
    uint64_t iterators = 0;
  };

  explicit ShapeChooser(const Tuning& tuning) : tuning_(tuning) {}

  Shape shape() const { return shape_; }
  void Observe(const Activity& activity, const SpaceAccount& account);
  void NoteRest(const Activity& activity) { Restart(Shape::kNarrow, activity); }
  // The runs that wait to be merged, as writers should be held to them. In a wide tree each counts
  // for less, and those that it leaves behind are not held against the writers that come after.
  size_t BacklogRuns(const Version& version);

 private:
  void Restart(Shape shape, const Activity& activity);

  const Tuning tuning_;
  Shape shape_ = Shape::kNarrow;
  Activity start_;  // Of the stretch that is being judged.
  size_t excused_runs_ = 0;
};

}  // namespace winnow
