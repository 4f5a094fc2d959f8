#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "table/table.h"
#include "winnow/verify.h"

namespace winnow {

// Tables in key order that do not overlap.
using TableRun = std::vector<const Table*>;

// Adds a table, which comes in the manifest's order, to the runs from the newest to the oldest.
class RunList {
 public:
  void Add(const Table& table, size_t level) {
    if (level == 0 || level != last_level_) runs_.emplace_back();
    runs_.back().push_back(&table);
    last_level_ = level;
  }
  const std::vector<TableRun>& runs() const { return runs_; }

 private:
  std::vector<TableRun> runs_;
  size_t last_level_ = 0;
};

// Lists each table that breaks the rule on which reads rely: of two changes to a key, the one in
// the earlier run is the newer. The tables must be sound by themselves.
absl::StatusOr<std::vector<Damage>> CheckRunOrder(const std::vector<TableRun>& runs);

}  // namespace winnow
