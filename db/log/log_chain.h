#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "db/base/disk_reserve.h"
#include "db/base/environment.h"
#include "db/base/file_id_source.h"
#include "db/base/store_counters.h"
#include "db/log/log_writer.h"
#include "db/tree/installer.h"
#include "db/values/value_log.h"
#include "util/executor.h"

namespace winnow {

// A store's open logs, each with any ring and value file: the one that takes writes, those that
// have ended and wait for a flush, and a spare.
//
// A small store has only the first. It ends a log by syncing it, and installing a manifest that
// records its length and lists the next. A busy one has a background task make and list the next
// log ahead of time, with a ring. Its writer just moves on to that, and leaves the old log
// unsynced.
//
// Unless they say otherwise, the calls are for the one thread whose turn it is to write.
class LogChain {
 public:
  LogChain(Folder folder, const Options& options, const Tuning& tuning, FileIdSource& file_ids,
           const ValueFileLoader& value_loader, Installer& installer, const DiskReserve& reserve,
           Executor& executor, StoreCounters& counters);

  // Whether the store has logged enough lately to be worth a spare.
  bool is_busy() const { return is_busy_.load(std::memory_order_relaxed); }
  bool has_log() const { return current_ != nullptr; }
  bool is_broken() const { return current_ != nullptr && current_->broken(); }
  // Whether StartNext must come before the next append, or would make that cheaper.
  bool wants_next(bool has_large_values) const {
    return current_ == nullptr || current_->broken() || (has_large_values && !current_->values) ||
           (current_->writer->ring_bytes() == 0 && spare_has_ring_.load(std::memory_order_relaxed));
  }
  // Goes on in a new log, and in `new_memtable` unless that is null.
  absl::Status StartNext(const std::shared_ptr<const Memtable>& new_memtable,
                         bool has_large_values);

  // Makes the records for a group's large values, which the next Append writes first.
  ValueLog::Separated Separate(std::span<const Changes> group, Sequence first) {
    return current_->values->Separate(group, first);
  }
  absl::Status Append(Sequence first, std::span<const Changes> group, bool sync);
  // For a writer that is about to sleep. A drain takes its core, so now is the time for one.
  void DrainEarly() noexcept;
  // Makes every append so far durable. An error halts the store.
  absl::Status Sync();
  // Makes a busy store small again, which gives up its rings and its spare. It syncs the logs, so
  // it is for just after a flush.
  absl::Status Shrink();
  // Syncs the logs and records their lengths, unless the store has halted, and lets go of them.
  absl::Status Close();

  // These two are for a flush, on any thread. The first syncs the value files of the logs that have
  // ended, and returns them. The second lets go of the logs that the manifest no longer lists.
  absl::StatusOr<std::vector<ListedValueFile>> SyncEndedValues();
  void ReleaseFlushed() noexcept;

 private:
  struct OpenLog {
    bool broken() const { return writer->broken() || (values && values->broken()); }

    std::unique_ptr<LogWriter> writer;
    std::optional<ValueLog> values;
    std::mutex values_mutex;  // Held to sync them, which a flush may do once the log has ended.
  };
  using Logs = std::list<std::shared_ptr<OpenLog>>;

  // These need making_mutex_.
  bool MoveToSpare(bool has_large_values) noexcept;
  absl::Status CloseAllAndStartNext(const std::shared_ptr<const Memtable>& new_memtable);
  // Makes one log, and installs `edit` with it. After an error no file of it is left.
  absl::StatusOr<Logs> InstallLog(Edit edit, uint64_t ring_bytes);
  // Records the lengths of the open files, which have been synced, and drops the spare.
  Edit ClosingEdit() const;

  uint64_t logged_bytes() const { return counters_.log_bytes + counters_.value_bytes; }
  void RequestSpare() noexcept;
  void MakeSpare();
  void RequestDrain() noexcept;
  absl::StatusOr<ListedValueFile> SyncValues(OpenLog& log);
  Logs EndedLogs() const;
  // Returns the error that the store has halted with, if the log has lost records.
  absl::Status HaltOnLoss(const LogWriter& log, const absl::Status& status);

  const Folder folder_;
  const ValueOptions value_options_;
  const uint64_t busy_bytes_;
  const uint64_t ring_bytes_;
  FileIdSource& file_ids_;
  const ValueFileLoader& value_loader_;
  Installer& installer_;
  const DiskReserve& reserve_;
  Executor& executor_;
  StoreCounters& counters_;

  OpenLog* current_ = nullptr;  // The last of `logs_`. None until the first write.
  uint64_t busy_at_bytes_ = busy_bytes_;
  std::atomic<bool> is_busy_ = false;
  std::atomic<bool> spare_has_ring_ = false;

  std::mutex making_mutex_;  // Held while a log is made, so that logs are listed in order.
  Logs spare_;               // At most one.
  bool has_had_large_values_ = false;

  mutable std::mutex logs_mutex_;  // Taken last.
  Logs logs_;                      // Oldest first.
};

}  // namespace winnow
