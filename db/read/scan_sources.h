#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "db/base/store_context.h"
#include "db/merge/range_tombstones.h"
#include "db/read/lookup.h"
#include "table/cursor.h"
#include "winnow/options.h"

namespace winnow {

// The keys that an iterator's bounds and prefix leave: [lower, upper).
struct ScanBounds {
  static ScanBounds Of(const IteratorOptions& options);

  std::string lower = {};
  std::optional<std::string> upper = {};
};

// What a scan must merge: every memtable, and each table that is within the bounds and that its
// prefix filter does not rule out. The view must outlive it.
class ScanSources {
 public:
  ScanSources(const ReadScope& scope, const ScanBounds& bounds,
              const std::optional<std::string>& prefix, StoreCounters& counters);

  // Call once. The cursors must not outlive this object.
  std::vector<std::unique_ptr<Cursor>> TakeCursors() { return std::move(cursors_); }
  // From every memtable and table, since a tombstone's table may lack the keys that it deletes.
  const RangeTombstoneSets& range_tombstones() const { return range_tombstones_; }
  // No entry of `source` is newer than this.
  Sequence LargestSequence(const Cursor* source) const;

 private:
  std::vector<std::unique_ptr<Cursor>> cursors_;
  std::vector<std::pair<const Cursor*, Sequence>> largest_sequences_;
  std::vector<std::vector<const Table*>> filtered_runs_;
  RangeTombstoneSets range_tombstones_;
};

}  // namespace winnow
