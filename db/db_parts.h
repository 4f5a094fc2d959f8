// What an open store is made of. Each member uses only those above it, and is given them when it
// is made: open.cc has all the wiring.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "db/log/open_log.h"
#include "db/recovery/follower.h"
#include "db/sharing/deferred_events.h"
#include "db/sharing/mirror.h"
#include "db/sharing/shared_manifest.h"
#include "db/tree/filter_tuner.h"
#include "db/write/commit_queue.h"
#include "db/write/write_buffer.h"
#include "db/write/writer.h"
#include "util/out_of_memory.h"
#include "winnow/db.h"

namespace winnow {

struct DB::Parts {
  // What only a store that is open for writing has.
  struct WriteSide {
    WriteSide(Parts& parts, std::shared_ptr<Executor> task_executor,
              std::unique_ptr<Logs> open_logs, SharedTurn* shared_turn);

    const std::shared_ptr<Executor> executor;
    const std::unique_ptr<Logs> logs;
    RunBuilder builder;
    JobRunner jobs;
    Reclaimer reclaimer;
    Scheduler scheduler;
    WriteGate gate;
    WriteBuffer buffer;
    CommitQueue queue;
    Upkeep upkeep;
    BulkLoads loads;
    Writer writer;
  };

  Parts(const Environment& environment, const Options& options, Folder store_folder,
        std::unique_ptr<FileLock> lock, std::unique_ptr<Membership> membership);

  StoreCounters counters;
  const Options options;
  const Tuning tuning;
  const std::shared_ptr<Clock> wall_clock;
  const EventReporter events;
  DeferredEvents filter_events{events};  // Only for a shared store.
  const Folder folder;
  std::unique_ptr<FileLock> lock;  // Null if read-only or shared.
  // Iterators share these two.
  const std::shared_ptr<ReadState> state;
  const std::shared_ptr<Reader> reader;
  FileIdSource file_ids;
  const TableOutput table_output;
  DiskReserve reserve;
  const std::shared_ptr<FileReaper> reaper;
  MemoryBudget budget;
  const TableLoader loader;
  const ValueFileLoader value_loader;
  std::optional<Installer> installer;  // Made once the folder has been read.
  std::optional<FilterTuner> tuner;
  std::optional<LogKeeper> log_keeper;
  // Only a shared store has these two.
  std::optional<Mirror> mirror;
  std::optional<SharedManifest> shared_manifest;
  // A store has one of these two.
  std::optional<WriteSide> write_side;
  std::optional<Follower> follower;
  std::once_flag close_once;
};

// For the public calls that are not members of DB.
inline const std::shared_ptr<DB::Parts>& PartsOf(const DB& db) { return db.parts_; }

// Calls `write(Writer&)` if the store may be written here.
template <typename Write>
auto WithWriter(DB::Parts& parts, const Write& write) {
  return CatchOutOfMemory([&]() -> decltype(write(parts.write_side->writer)) {
    if (!parts.reader->is_open()) return parts.reader->NotOpenError();
    if (!parts.write_side) {
      return absl::FailedPreconditionError(
          Cat(parts.folder.path(), ": the store is open read-only"));
    }
    return write(parts.write_side->writer);
  });
}

inline Snapshot SnapshotOf(const DB::Parts& parts) {
  if (parts.reader->is_inherited()) return {};
  return parts.follower || parts.mirror ? parts.reader->KeepPresent()
                                        : parts.state->snapshots.Take();
}

}  // namespace winnow
