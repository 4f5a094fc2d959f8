#pragma once

#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "db/base/environment.h"
#include "db/base/file_id_source.h"
#include "db/format/manifest.h"
#include "db/merge/compaction_stream.h"
#include "db/tree/read_view.h"
#include "table/table_builder.h"

namespace winnow {

// Where new tables go, and how they are made.
struct TableOutput {
  // `tuning` has its defaults filled in.
  TableOutput(Folder folder, FileIdSource& file_ids, const Options& options, const Tuning& tuning)
      : folder(std::move(folder)),
        file_ids(file_ids),
        options{tuning.block_bytes, options.compression, options.filter},
        table_bytes(tuning.table_bytes) {
    WINNOW_ASSERT(table_bytes > 0);
  }

  Folder folder;
  FileIdSource& file_ids;
  TableOptions options;
  uint64_t table_bytes;
};

struct RunSpec {
  size_t level = 0;  // Level 0 gets one table, however large; any other, tables of the usual size.
  // The store's keys for each of this run's. The higher, the wider its filters may be loaded.
  double store_to_run_ratio = 1;
  const std::atomic<bool>* cancel = nullptr;
  size_t expected_keys_per_table = 0;  // Only a hint.
  const Tree* tree = nullptr;          // Which the run will join, if that has older tables.
};

// Writes what survives in `stream` as a sorted run of synced tables, each with a new filter. All
// versions of a key go in one table, and range tombstones are clipped where tables meet. After an
// error no new file is left.
absl::StatusOr<std::vector<ListedTable>> WriteRun(const TableOutput& output,
                                                  CompactionStream& stream, const RunSpec& spec);

}  // namespace winnow
