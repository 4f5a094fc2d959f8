#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "absl/status/statusor.h"
#include "db/compaction/run_writer.h"
#include "db/format/manifest.h"
#include "db/tree/read_view.h"

namespace winnow {

// What a store holds at one moment, as the files of a store with no log. Most are the store's own.
// The rest it writes to `output`: a table for the memtables, and any that it rewrites. The
// references must outlive it.
class Capture {
 public:
  Capture(const TableOutput& output, const ReadView& view, const Moment& moment);

  // Call first.
  absl::Status WriteMemtables();
  // Rewrites each table and value file of which more is dead than live, unless it is damaged.
  absl::Status LeaveOutDeadBytes();
  // Does without these value files of the store's. DataLoss if a live value in them is damaged.
  absl::Status Collect(const std::set<uint64_t>& files);

  // Those of the store's own files that it needs.
  std::vector<TableRef> store_tables() const;
  const std::vector<ValueFileRef>& store_value_files() const { return store_value_files_; }
  Manifest manifest() const;

 private:
  struct Part {
    ListedTable listed;
    TableRef table;  // Null if nothing is left of it.
    size_t run = 0;  // Its place among the tree's.
    bool is_new = false;
  };

  absl::Status Purge(Part& part, const Collection& collection);

  const TableOutput& output_;
  const ReadView& view_;
  const Moment moment_;
  std::vector<ListedTable> flushed_;
  std::vector<Part> parts_;
  std::vector<ValueFileRef> store_value_files_;
  std::vector<ListedValueFile> new_value_files_;
};

}  // namespace winnow
