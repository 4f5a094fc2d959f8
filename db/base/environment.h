// What a store takes from the world around it, and the settings that users need not see. Tests
// replace these to replay a whole run from a seed.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "util/clock.h"
#include "util/executor.h"
#include "util/file_system.h"
#include "winnow/options.h"
#include "winnow/verify.h"

namespace winnow {

class DB;

struct Tuning {
  // A copy with each size that is 0 worked out from the write buffer.
  Tuning WithDefaults(const Options& options) const;
  // The scale of data blocks: see TableOptions.
  size_t block_bytes = 2048;
  // A compaction's tables end at this size or more; 0 is a quarter of the write buffer.
  uint64_t table_bytes = 0;
  // Tables grow with their sorted run, so that it has about this many.
  uint64_t tables_per_run = 128;
  // A merge goes in slices of this size or more; 0 is four write buffers.
  uint64_t slice_bytes = 0;
  // Threads share a merge only in pieces of this size or more.
  uint64_t least_piece_bytes = 4 << 20;
  // A merge's value files end at this size or more; 0 is the write buffer's, which is that of a
  // log's.
  uint64_t value_file_bytes = 0;
  // A store that has logged this much since Open is busy, and gets a spare log and a ring.
  uint64_t busy_log_bytes = 1 << 20;
  // The capacity of a ring; 0 is an eighth of the write buffer, up to 8 MiB.
  uint64_t ring_bytes = 0;
  // How many flushed runs start a compaction.
  size_t flushed_runs_to_merge = 5;
  // After this many changes with few reads among them, the tree takes its wide shape.
  uint64_t burst_changes = 500'000;
  // How many sorted runs that wait to be merged slow writers, and stop them.
  size_t slowdown_runs = 20;
  size_t stop_runs = 36;
  // The most of them that one background compaction takes.
  size_t most_flushed_runs_merged = 36;
  // A seek pays for each sorted run that it reads beyond the first. Each such read earns the
  // merging of this many bytes, once there have been the second number of them.
  uint64_t bytes_per_surplus_seek = 2048;
  uint64_t least_surplus_seeks = 50'000;
  // If false, only Compact merges or moves tables, and writers are never held back for it.
  bool automatic_compaction = true;
  // A load takes a sequence at least this far ahead of the last write's.
  uint64_t least_load_gap = uint64_t{1} << 22;
  // How soon after a change the store looks for dead bytes. After this long with no write, it is at
  // rest.
  absl::Duration upkeep_interval = absl::Seconds(1);
  // How soon after a change it sweeps every dead byte away, whatever that costs.
  absl::Duration sweep_interval = absl::Hours(7 * 24);
  // A flush or merge of fewer keys codes none with symbols, which take 4 KiB of each table.
  uint64_t least_keys_for_symbols = 8192;
  // A batch takes a search that lasts this long to have waited for the disk.
  absl::Duration least_disk_time = absl::Microseconds(20);
  // An iterator steps over this many versions of one key, and then seeks.
  size_t versions_before_seek = 16;
  // An iterator that skips this many entries between two live keys notes the range as dead.
  size_t skips_before_note = 16;
  // The memory for those notes; 0 is their share of the budget.
  size_t dead_range_bytes = 0;
  // The widths of filters are reconsidered after at least this many false reads, if by then the
  // tables have this many samples of their misses on average.
  int64_t false_reads_per_revision = 256;
  uint64_t samples_per_revised_table = 16;
};

struct Environment {
  uint64_t ChooseSeed() const;
  // The file system as a store uses it: within the options' limit on descriptors.
  std::shared_ptr<FileSystem> LimitedFiles(const Options& options) const;
  std::shared_ptr<FileSystem> files = PosixFileSystem();
  std::shared_ptr<Clock> clock = std::make_shared<Clock>();
  // Null is threads of the store's own. Close stops it, so each Open needs a new one.
  std::shared_ptr<Executor> executor = nullptr;
  // The source of file identities and filter seeds; none is a random one.
  std::optional<uint64_t> seed = {};
  Tuning tuning = {};
};

// DB::Open, Verify and Repair, in a given environment.
absl::StatusOr<std::unique_ptr<DB>> OpenIn(const Environment& environment, std::string_view path,
                                           const Options& options);
absl::StatusOr<VerifyReport> VerifyIn(const Environment& environment, std::string_view path);
absl::StatusOr<RepairReport> RepairIn(const Environment& environment, std::string_view path);

}  // namespace winnow
