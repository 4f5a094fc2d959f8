#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "db/format/manifest.h"
#include "table/sorted_run.h"

namespace winnow {

// Names a sorted run for as long as it lasts, while its tables and its place change.
using RunId = uint64_t;

struct Run {
  bool is_flushed() const { return tables.front().standing == Standing::kFlushed; }

  RunId id = 0;
  std::vector<TableRef> tables = {};  // At least one.
};

// One atomic change to a version.
struct VersionEdit {
  bool empty() const { return newest.empty() && !quarantined && removed.empty() && added.empty(); }

  // A flushed table, or the tables of a load, which become the newest run.
  std::vector<TableRef> newest = {};
  std::optional<TableRef> quarantined = {};  // Leaves its run.
  std::vector<TableRef> removed = {};
  // Tables for the runs with these ids, which are merged runs from then on. An id that no run has
  // makes a new run, the oldest. A table that is also removed just moves.
  std::vector<Run> added = {};
};

// An immutable picture of the tree: a stack of sorted runs. Of two entries or tombstones for a key,
// the one in the earlier run is the newer.
//
// The newest runs are flushed ones, each a single table. Below them lie the merged runs. A
// load makes a merged run, and so every run below it counts as one.
//
// A table that compaction cannot read is quarantined, so that the rest of the tree can go on. It is
// then a run by itself after all the others, whatever its age. Reads still consult it, and go by
// sequences to tell whether its change to a key is the newest.
struct Version {
  // From the tables that a manifest lists, in its order.
  static Version Of(std::span<const ListedTable> listed, std::span<const TableRef> tables);
  Version Edited(const VersionEdit& edit) const;

  size_t flushed_runs() const;
  // The runs, and then each quarantined table.
  std::vector<SortedRun> AllRuns() const;
  // Their tables, in that order.
  std::vector<TableRef> Tables() const;
  std::vector<TableRef*> MutableTables();
  std::vector<ListedTable> ListTables() const;
  // Summed over the tables, so a key that is in several counts for each.
  uint64_t KeyCount() const;

  std::vector<Run> runs = {};  // Newest first.
  std::vector<TableRef> quarantine = {};
};

// What a manifest says of `table`.
ListedTable ListingOf(const Table& table, Place place);

// Roughly what share of a table's entries, from 0 to 1, lies in `range`.
double ShareInRange(const Table& table, const KeyRange& range);

}  // namespace winnow
