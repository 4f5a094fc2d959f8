#pragma once

#include <utility>

#include <optional>
#include "absl/status/statusor.h"
#include "db/base/event_reporter.h"
#include "db/base/file_reaper.h"
#include "db/base/store_counters.h"
#include "db/tree/memory_budget.h"
#include "db/tree/version.h"

namespace winnow {

// Opens a store's tables, and loads their filters within its budget. A filter that is damaged or
// unknown is counted and reported, and is no error. Thread-safe.
class TableLoader {
 public:
  // Tables are mapped if `mapping` is given.
  TableLoader(Folder folder, std::optional<Inheritance> mapping, MemoryBudget& budget,
              FileReaper& reaper, EventReporter events, StoreCounters& counters)
      : folder_(std::move(folder)),
        mapping_(mapping),
        budget_(budget),
        reaper_(reaper),
        events_(std::move(events)),
        counters_(counters) {}

  // These two load no filter yet. A new table's file goes with its last user unless it is
  // installed.
  absl::StatusOr<TableRef> OpenListed(const ListedTable& listed) const;
  absl::StatusOr<TableRef> OpenNew(const ListedTable& written) const;
  // Removes a new table that will not be opened.
  void Discard(const ListedTable& written) const {
    reaper_.Remove({FileType::kTable, written.number});
  }

  // Moves the version's filters toward their shares of the budget, reading only those that change.
  // A filter that is replaced lives on until its readers leave, so one call replaces only a small
  // part of them, narrowing first. Returns whether that left more to do.
  bool LoadFilters(Version& version) const;
  // The options under which it does that.
  FilterOptions FilterOptionsFor(const Version& version) const;
  // Tells the memory budget that `version` is the one in use.
  void ChargeBudget(const Version& version) const noexcept;

 private:
  absl::StatusOr<TableRef> Open(const ListedTable& listed, bool is_listed) const;
  absl::Status ReadFilterInfo(TableRef& table) const;
  absl::Status ReadRangeFilterInfo(TableRef& table) const;
  void SetWidth(TableRef& table, RibbonColumns columns) const;
  absl::Status LoadFilter(TableRef& table, RibbonColumns columns) const;
  absl::Status LoadRangeFilter(TableRef& table) const;
  // Takes that filter away if `status` says that it is damaged. Returns any other error.
  absl::Status NoteFilterDamage(TableRef& table, Section filter, const absl::Status& status) const;

  const Folder folder_;
  const std::optional<Inheritance> mapping_;
  MemoryBudget& budget_;
  FileReaper& reaper_;
  const EventReporter events_;
  StoreCounters& counters_;
};

}  // namespace winnow
