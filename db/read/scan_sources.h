#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "db/merge/range_tombstones.h"
#include "db/read/lookup.h"
#include "table/cursor.h"
#include "winnow/options.h"

namespace winnow {

// The same limits, with the bounds narrowed to the prefix, and always with a lower bound.
IteratorOptions WithTightBounds(IteratorOptions limits);

// What a scan must merge: every memtable, and each table that is within the bounds and that its
// prefix filter does not rule out. The view must outlive it.
class ScanSources {
 public:
  // `limits` has tight bounds.
  ScanSources(const ReadScope& scope, const IteratorOptions& limits);

  ScanSources(const ScanSources&) = delete;

  // Call once. The cursors must not outlive this object.
  std::vector<std::unique_ptr<Cursor>> TakeCursors() { return std::move(cursors_); }
  // From every memtable and table, since a tombstone's table may lack the keys that it deletes.
  const RangeTombstoneSets& range_tombstones() const { return range_tombstones_; }
  // No entry of `source` is newer than this.
  Sequence LargestSequence(const Cursor* source) const;

 private:
  std::vector<std::unique_ptr<Cursor>> cursors_;
  std::vector<std::pair<const Cursor*, Sequence>> largest_sequences_;
  RangeTombstoneSets range_tombstones_;
};

}  // namespace winnow
