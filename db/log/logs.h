#pragma once

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "db/format/batch.h"
#include "db/format/manifest.h"
#include "db/memtable/memtable.h"
#include "db/values/value_log.h"

namespace winnow {

// A store's open logs, as its write side uses them: a LogChain if it has one writer, and
// SharedLogs otherwise.
//
// Unless they say otherwise, the calls are for the one thread whose turn it is to write.
class Logs {
 public:
  virtual ~Logs() = default;

  // The one that takes writes. The installer keeps it alive.
  Memtable& memtable() const { return *memtable_; }

  // Whether the store has logged enough lately to be worth preparing for more.
  virtual bool is_busy() const = 0;
  virtual bool has_log() const = 0;
  virtual bool is_broken() const = 0;
  // Whether StartNext must come before the next append, or would make that cheaper.
  virtual bool wants_next(bool has_large_values) const = 0;
  // Goes on in a new log, and in `new_memtable` unless that is null.
  virtual absl::Status StartNext(std::shared_ptr<Memtable> new_memtable, bool has_large_values) = 0;

  // Makes the records for a group's large values, which the next Append writes first.
  virtual ValueLog::Separated Separate(std::span<const Changes> group, Sequence first) = 0;
  virtual absl::Status Append(Sequence first, std::span<const Changes> group, bool sync) = 0;
  // Lets readers see what has been appended, once the memtable has it too.
  virtual void Publish(Sequence last) noexcept = 0;
  // For a writer that is about to sleep. A drain takes its core, so now is the time for one.
  virtual void DrainEarly() noexcept {}
  // Makes every append so far durable. An error halts the store.
  virtual absl::Status Sync() = 0;
  // Gives up what only a busy store needs. It may sync the logs, so it is for just after a flush.
  virtual absl::Status Shrink() { return absl::OkStatus(); }
  // Syncs the logs, unless the store has halted, and lets go of them. The last writer to go records
  // their lengths.
  virtual absl::Status Close() = 0;

  // These two are for a flush, on any thread. The first syncs the value files of the logs that have
  // ended, and returns them. The second lets go of the logs that the manifest no longer lists.
  virtual absl::StatusOr<std::vector<ListedValueFile>> SyncEndedValues() {
    return std::vector<ListedValueFile>();
  }
  virtual void ReleaseFlushed() noexcept {}

 protected:
  void set_memtable(Memtable* memtable) { memtable_ = memtable; }

 private:
  Memtable* memtable_ = nullptr;
};

}  // namespace winnow
