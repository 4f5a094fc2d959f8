#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "db/base/disk_reserve.h"
#include "db/base/environment.h"
#include "db/base/store_counters.h"
#include "db/log/logs.h"
#include "db/log/open_log.h"
#include "db/tree/installer.h"
#include "util/executor.h"

namespace winnow {

// The capacity of the rings that a store's logs get. It is 0 if they get none.
uint64_t RingBytesFor(const Options& options, const Tuning& tuning);

// The open logs of a store that has one writer: the one that takes writes, those that have ended
// and wait for a flush, and a spare.
//
// A small store has only the first. It ends a log by syncing it, and installing a manifest that
// records its length and lists the next. A busy one has a background task make and list the next
// log ahead of time, with a ring. Its writer just moves on to that, and leaves the old log
// unsynced.
class LogChain final : public Logs {
 public:
  // `memtable` is the one that the installer has published.
  LogChain(const Options& options, const Tuning& tuning, const LogKeeper& keeper, ReadState& state,
           Installer& installer, const DiskReserve& reserve, Executor& executor,
           const StoreCounters& counters, Memtable& memtable);

  bool is_busy() const override { return is_busy_.load(std::memory_order_relaxed); }
  bool has_log() const override { return current_ != nullptr; }
  bool is_broken() const override { return current_ != nullptr && current_->broken(); }
  bool wants_next(bool has_large_values) const override {
    return current_ == nullptr || current_->broken() || (has_large_values && !current_->values) ||
           (current_->writer->ring_bytes() == 0 && spare_has_ring_.load(std::memory_order_relaxed));
  }
  absl::Status StartNext(std::shared_ptr<Memtable> new_memtable, bool has_large_values) override;

  ValueLog::Separated Separate(std::span<const Changes> group, Sequence first) override {
    return current_->values->Separate(group, first);
  }
  absl::Status Append(Sequence first, std::span<const Changes> group, bool sync) override;
  void Publish(Sequence last) noexcept override {
    last_visible_.store(last, std::memory_order_release);
  }
  void DrainEarly() noexcept override;
  absl::Status Sync() override;
  // It gives up the rings and the spare.
  absl::Status Shrink() override;
  absl::Status Close() override;

  absl::StatusOr<std::vector<ListedValueFile>> SyncEndedValues() override;
  void ReleaseFlushed() noexcept override;

 private:
  using OpenLogs = std::list<std::shared_ptr<OpenLog>>;

  // These need making_mutex_.
  bool MoveToSpare(bool has_large_values) noexcept;
  absl::Status CloseAllAndStartNext(const std::shared_ptr<const Memtable>& new_memtable);
  // Makes one log, and installs `edit` with it.
  absl::StatusOr<OpenLogs> InstallLog(Edit edit, uint64_t ring_bytes);
  // Records the lengths of the open files, which have been synced, and drops the spare.
  Edit ClosingEdit() const;

  uint64_t logged_bytes() const { return counters_.log_bytes + counters_.value_bytes; }
  void RequestSpare() noexcept;
  void MakeSpare();
  void RequestDrain() noexcept;
  OpenLogs EndedLogs() const;

  const uint64_t busy_bytes_;
  const uint64_t ring_bytes_;
  const LogKeeper& keeper_;
  std::atomic<Sequence>& last_visible_;
  Installer& installer_;
  const DiskReserve& reserve_;
  Executor& executor_;
  const StoreCounters& counters_;

  OpenLog* current_ = nullptr;  // The last of `logs_`. None until the first write.
  uint64_t busy_at_bytes_ = busy_bytes_;
  std::atomic<bool> is_busy_ = false;
  std::atomic<bool> spare_has_ring_ = false;

  std::mutex making_mutex_;  // Held while a log is made, so that logs are listed in order.
  OpenLogs spare_;           // At most one.
  bool has_had_large_values_ = false;

  mutable std::mutex logs_mutex_;  // Taken last.
  OpenLogs logs_;                  // Oldest first.
};

}  // namespace winnow
