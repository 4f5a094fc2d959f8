#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "db/base/environment.h"
#include "db/base/file_id_source.h"
#include "db/format/manifest.h"
#include "db/merge/compaction_stream.h"
#include "db/tree/memory_budget.h"
#include "db/values/value_mover.h"
#include "table/table_builder.h"

namespace winnow {

// Where new tables and their value files go, and how they are made.
struct TableOutput {
  // `tuning` has its defaults filled in.
  TableOutput(Folder folder, FileIdSource& file_ids, const Options& options, const Tuning& tuning)
      : folder(std::move(folder)),
        file_ids(file_ids),
        options{tuning.block_bytes, options.compression, options.filter},
        values{options.large_value_bytes, options.compression},
        tuning(tuning),
        most_table_keys(MemoryShares::Of(options).most_table_keys) {
    WINNOW_ASSERT(tuning.table_bytes > 0);
  }

  Folder folder;
  FileIdSource& file_ids;
  TableOptions options;
  ValueOptions values;
  Tuning tuning;
  uint64_t most_table_keys;
};

struct RunSpec {
  Standing standing = Standing::kFlushed;  // A flush writes one table, however large.
  uint64_t run_bytes = 0;  // Of the run that the tables will join, which sets their size.
  // The store's keys for each of this run's. The higher, the wider its filters may be loaded.
  double store_to_run_ratio = 1;
  const std::atomic<bool>* cancel = nullptr;
  // Of the input. Only hints.
  uint64_t input_keys = 0;
  uint64_t input_bytes = 0;
  // Asked about a sample of the keys, to estimate how many replace an older one.
  std::function<bool(std::string_view key)> older_table_has = nullptr;
  Collection collection = {};
  uint64_t value_file_bytes = 0;  // If that is more than the tuning's.
};

inline double KeyRatio(uint64_t store_keys, uint64_t run_keys) {
  return static_cast<double>(store_keys) / static_cast<double>(std::max(run_keys, uint64_t{1}));
}

struct WrittenRun {
  std::vector<ListedTable> tables = {};
  std::vector<ListedValueFile> value_files = {};
};

// For tables of up to that many of the keys in `stream`, which has not started. It may be null.
std::shared_ptr<const SymbolCoder> ChooseSymbols(CompactionStream& stream, uint64_t table_keys,
                                                 const Tuning& tuning);

// Writes what survives in `stream` as a sorted run of synced tables, each with a new filter, and
// the value files that they need beside those of their input. All
// versions of a key go in one table, and range tombstones are clipped where tables meet. After an
// error no new file is left.
absl::StatusOr<WrittenRun> WriteRun(const TableOutput& output, CompactionStream& stream,
                                    const RunSpec& spec);

}  // namespace winnow
