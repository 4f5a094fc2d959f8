// An immutable picture of the tree of tables.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "db/base/store_context.h"
#include "db/format/manifest.h"
#include "filter/table_filter.h"
#include "table/table.h"

namespace winnow {

// A table of a store. Its file goes with its last user, unless the durable manifest lists it.
class StoredTable : public Table {
 public:
  // Opens table `number`. A filter that is damaged or unknown is reported, and is no error.
  static absl::StatusOr<std::shared_ptr<const StoredTable>> Open(StoreContext& context,
                                                                 uint64_t number);
  StoredTable(Table table, std::shared_ptr<FileReaper> reaper)
      : Table(std::move(table)), reaper_(std::move(reaper)) {}
  ~StoredTable();

  // Null if it has no filter that can be used.
  const TableFilterInfo* filter_info() const {
    return filter_info_ && !filter_damaged_ ? &*filter_info_ : nullptr;
  }
  bool filter_damaged() const { return filter_damaged_; }
  // Null if the filter cannot be loaded now.
  std::shared_ptr<const TableFilter> LoadFilter(StoreContext& context, int columns) const;

  void set_dead(bool dead) const { dead_ = dead; }

 private:
  // True if `status` says that the filter is damaged, which is then recorded.
  bool NoteFilterDamage(StoreContext& context, const absl::Status& status) const;

  const std::shared_ptr<FileReaper> reaper_;
  std::optional<TableFilterInfo> filter_info_;
  mutable std::atomic<bool> filter_damaged_ = false;
  mutable std::atomic<bool> dead_ = false;
};

// A table with its filter as one version has it loaded.
struct TableRef {
  const StoredTable* operator->() const { return table.get(); }
  int filter_columns() const { return filter == nullptr ? 0 : filter->columns(); }
  // With no filter loaded, every probe is a "maybe".
  double FalsePositiveRate() const;

  std::shared_ptr<const StoredTable> table = nullptr;
  std::shared_ptr<const TableFilter> filter = nullptr;
};

// Tables in key order that do not overlap: one table of level 0, or the whole of another level.
struct SortedTables {
  // The tables that overlap `range`.
  std::span<const TableRef> Overlapping(const KeyRange& range) const;

  size_t level = 0;
  std::span<const TableRef> tables = {};
};

// Of two entries or tombstones for a key, the one in the earlier run is the newer.
struct Version {
  // The runs that are not empty, from the newest to the oldest.
  std::vector<SortedTables> Runs() const;
  // For a level other than 0.
  SortedTables Run(size_t level) const { return {level, levels[level]}; }
  std::vector<ListedTable> ListTables() const;
  // Summed over the tables, so a key that is in several counts for each.
  uint64_t KeyCount() const;

  std::array<std::vector<TableRef>, kLevelCount> levels = {};  // Level 0 is newest first.
};

uint64_t TotalBytes(std::span<const TableRef> tables);
KeyRange TotalRange(std::span<const TableRef> tables);

// Roughly what share of a table's entries, from 0 to 1, lies in `range`.
double ShareInRange(const Table& table, const KeyRange& range);

}  // namespace winnow
