#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "db/base/store_errors.h"
#include "db/compaction/scheduler.h"
#include "db/format/batch.h"
#include "db/log/logs.h"
#include "db/memtable/memtable.h"
#include "db/tree/installer.h"
#include "db/values/value_log.h"
#include "db/write/write_gate.h"
#include "util/fork.h"

namespace winnow {

// The way of writes through the log into the memtable. Used by one thread at a time, which the
// commit queue chooses.
class WriteBuffer {
 public:
  WriteBuffer(std::string directory, const Options& options, Installer& installer, Logs& logs,
              Scheduler& scheduler, WriteGate& gate, DiskReserve& reserve, ReadState& state,
              StoreCounters& counters)
      : directory_(std::move(directory)),
        installer_(installer),
        logs_(logs),
        scheduler_(scheduler),
        gate_(gate),
        reserve_(reserve),
        last_visible_(state.last_visible),
        bell_(*state.bell),
        counters_(counters),
        memtable_bytes_(options.write_buffer_size),
        value_options_({options.large_value_bytes, options.compression}),
        is_shared_(options.shared),
        is_replay_durable_(state.peers ? state.peers->header().is_replay_durable
                                       : own_is_replay_durable_) {}

  // Numbers a group's changes, logs them, applies them, and shows them all at once. With no
  // changes it only syncs. If it runs out of memory, nothing has reached the log.
  absl::Status Commit(std::span<const Changes> group, bool sync);

  // Hands the memtable over to be flushed, unless it is empty.
  absl::Status Seal();
  // The same, but it does nothing if that means waiting for an earlier flush.
  absl::Status SealWithoutWaiting();
  // Moves every change into tables, and leaves no record in any log, as a load needs.
  absl::Status Empty();
  // If nothing waits for a flush, this gives back what only a busy store needs.
  absl::Status Rest();
  size_t memtable_bytes() const { return memtable_bytes_; }
  // Says that the logs which Open replayed are durable, so a new log need not wait for their flush.
  void NoteDurableReplay() { is_replay_durable_ = true; }

  absl::Status Sync() { return installer_.halted().ok() ? logs_.Sync() : installer_.halted(); }
  // Syncs the logs and records their lengths. Nothing can be committed afterwards.
  absl::Status Close();

 private:
  absl::Status CheckWritable() const {
    if (fork_.has_forked()) return InheritedError(directory_);
    return closed_ ? ClosedError(directory_) : installer_.halted();
  }
  absl::Status Append(std::span<const Changes> group, size_t room, bool sync);
  // A flush that has no room may have enough once later deletes join it.
  bool MaySealNow() const;
  absl::Status MakeRoom(size_t room, bool has_large_values);
  // Returns the bytes of the keys and values.
  absl::StatusOr<size_t> LogAndApply(std::span<const Changes> group, Sequence first, bool sync);
  absl::Status StartNextLog(size_t room, bool has_large_values);
  absl::Status SwitchMemtable(size_t room, bool has_large_values);

  const ForkWatch fork_{ForkWatch::Forks::kAll};
  const std::string directory_;
  Installer& installer_;
  Logs& logs_;
  Scheduler& scheduler_;
  WriteGate& gate_;
  DiskReserve& reserve_;
  const std::atomic<Sequence>& last_visible_;
  Bell& bell_;
  StoreCounters& counters_;
  const size_t memtable_bytes_;
  const ValueOptions value_options_;
  const bool is_shared_;
  std::atomic<bool> own_is_replay_durable_ = false;
  std::atomic<bool>& is_replay_durable_;
  bool closed_ = false;
};

}  // namespace winnow
