#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "db/format/batch.h"

namespace winnow {

// Puts writers in one order. The first in line leads: it commits its own changes and those queued
// behind it as one group, so that they share a log write and a sync. Thread-safe.
class CommitQueue {
 public:
  using CommitGroup = std::function<absl::Status(std::span<const Changes> group, bool sync)>;

  // `commit` is never called by two threads at once, nor with this queue's lock held.
  CommitQueue(CommitGroup commit, size_t most_group_bytes,
              std::chrono::nanoseconds most_gather_time = std::chrono::milliseconds(1))
      : commit_(std::move(commit)),
        most_group_bytes_(most_group_bytes),
        most_gather_time_(most_gather_time) {}

  absl::Status Write(const Changes& changes, bool sync);

  // Starts a new group, and asks `condition` once all earlier writes are applied. If it says no,
  // the changes are left out, but any sync still happens.
  absl::Status WriteIf(const Changes& changes, bool sync, absl::FunctionRef<bool()> condition);

  // Runs `action` between two groups.
  absl::Status RunAlone(absl::FunctionRef<absl::Status()> action);
  // The same, but only if that needs no waiting.
  void RunIfIdle(absl::FunctionRef<void()> action);

 private:
  struct Writer {
    enum class State { kWaiting, kLeading, kDone };

    bool can_share_sync() const { return sync && !must_lead; }

    Changes changes = {};
    bool sync = false;
    bool must_lead = false;
    std::atomic<State> state = State::kWaiting;
    absl::Status status = {};
    Writer* next = nullptr;
    std::optional<std::condition_variable> wake = {};  // Made only if it has to sleep.
  };

  absl::Status Submit(Writer& writer, const absl::FunctionRef<bool()>* condition);
  // Queues `writer`, and returns with the lock held once it leads or is done.
  std::unique_lock<std::mutex> AwaitTurn(Writer& writer);
  // Writers that sync in a loop would settle into two groups that take turns at the disk. So before
  // a sync, the leader waits briefly until as many are in line as when the last one ended.
  void GatherSyncWriters(std::unique_lock<std::mutex>& lock);
  absl::Status CommitAndTime(bool sync);
  // Ends the turn of the writers up to `last`, and makes the next one the leader.
  void HandOver(const Writer& last, const absl::Status& status);

  const CommitGroup commit_;
  const size_t most_group_bytes_;
  const std::chrono::nanoseconds most_gather_time_;
  std::mutex mutex_;
  Writer* first_ = nullptr;
  Writer* last_ = nullptr;
  size_t sync_writers_ = 0;  // Those in line that can share a sync.
  size_t expected_sync_writers_ = 0;
  std::condition_variable gathered_;

  // The leader's.
  std::vector<Changes> group_;
  std::chrono::nanoseconds last_sync_time_ = {};
};

}  // namespace winnow
