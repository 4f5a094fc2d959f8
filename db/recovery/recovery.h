// Reads a store's folder into memory. It writes nothing, so a store that fails to open is
// unchanged.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "db/base/store_context.h"
#include "db/format/manifest.h"
#include "db/memtable/memtable.h"
#include "db/tree/installer.h"

namespace winnow {

// The end of the open log that could not be replayed, and that no sync is known to have covered.
struct DroppedTail {
  std::string path = {};
  uint64_t offset = 0;
  uint64_t bytes = 0;
  bool has_intact_records = false;
};

struct Recovered {
  // Each replayed log is a sealed memtable, behind an empty one for new writes.
  StoreState state = {};
  std::shared_ptr<Memtable> memtable = nullptr;
  Sequence last_sequence = 0;
  std::optional<DroppedTail> dropped_tail = {};
};

absl::StatusOr<Recovered> NewStoreState(StoreContext& context);

// Also resumes the context's clock and file numbers. For a read-only store it starts over whenever
// a live writer removes a file from under it.
absl::StatusOr<Recovered> Recover(StoreContext& context);

// DataLoss if `table` is not the file that the manifest of store `store_id` lists.
absl::Status CheckListedTable(const Table& table, const ListedTable& listed, uint64_t store_id);

// An error from opening a file that the manifest lists: one that is missing, or is not a table at
// all, is DataLoss.
absl::Status ListedFileError(const absl::Status& status, const std::string& path);

}  // namespace winnow
