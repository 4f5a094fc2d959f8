#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "db/format/manifest.h"
#include "table/sorted_run.h"

namespace winnow {

// An immutable picture of the tree of tables. Each table of level 0 is a sorted run, and so is each
// other level. Of two entries or tombstones for a key, the one in the earlier run is the newer.
//
// A table that compaction cannot read is quarantined, so that the rest of the tree can go on. It is
// then a run by itself after all the others, whatever its age. Reads still consult it, and go by
// sequences to tell whether its change to a key is the newest.
struct Version {
  // The runs that are not empty, from the newest to the oldest.
  std::vector<SortedRun> Runs() const;
  // Their tables, in that order.
  std::vector<TableRef> Tables() const;
  std::vector<ListedTable> ListTables() const;
  // Summed over the tables, so a key that is in several counts for each.
  uint64_t KeyCount() const;

  // Level 0 is newest first. After the last level comes the quarantine.
  std::array<std::vector<TableRef>, kQuarantine + 1> levels = {};
};

// The level under which stats count a table. The quarantine, like level 0, has tables that overlap.
inline size_t ReportedLevel(size_t level) { return level == kQuarantine ? 0 : level; }

// What a manifest says of `table`.
ListedTable ListingOf(const TableRef& table);

// Roughly what share of a table's entries, from 0 to 1, lies in `range`.
double ShareInRange(const Table& table, const KeyRange& range);

}  // namespace winnow
