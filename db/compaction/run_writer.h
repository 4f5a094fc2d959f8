#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "db/base/store_context.h"
#include "db/format/manifest.h"
#include "db/merge/compaction_stream.h"

namespace winnow {

struct RunSpec {
  std::string directory = {};
  size_t level = 0;  // Level 0 gets one table, however large; any other, tables of the usual size.
  // The store's keys for each of this run's. The higher, the wider its filters may be loaded.
  double store_to_run_ratio = 1;
  const std::atomic<bool>* cancel = nullptr;
  size_t expected_keys_per_table = 0;  // Only a hint.
};

// Writes what survives in `stream` as a sorted run of synced tables, each with a new filter. All
// versions of a key go in one table, and range tombstones are clipped where tables meet. After an
// error no new file is left.
absl::StatusOr<std::vector<ListedTable>> WriteRun(StoreContext& context, CompactionStream& stream,
                                                  const RunSpec& spec);

}  // namespace winnow
