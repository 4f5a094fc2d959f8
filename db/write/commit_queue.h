#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "db/format/batch.h"
#include "util/clock.h"

namespace winnow {

// Puts writers in one order. The first in line leads: it commits its own changes and those queued
// behind it as one group, so that they share a log write and a sync. Thread-safe.
class CommitQueue {
 public:
  using CommitGroup = std::function<absl::Status(std::span<const Changes> group, bool sync)>;

  // `commit` is never called by two threads at once, nor with this queue's lock held.
  CommitQueue(CommitGroup commit, size_t most_group_bytes, Clock& clock)
      : commit_(std::move(commit)), most_group_bytes_(most_group_bytes), clock_(clock) {}

  absl::Status Write(const Changes& changes, bool sync);

  // Starts a new group, and asks `condition` once all earlier writes are applied. If it says no,
  // the changes are left out, but any sync still happens.
  absl::Status WriteIf(const Changes& changes, bool sync, absl::FunctionRef<bool()> condition);

  // Runs `action` between two groups. Each of these calls gives up its turn whatever is thrown.
  absl::Status RunAlone(absl::FunctionRef<absl::Status()> action);
  // The same, but only if that needs no waiting.
  void RunIfIdle(absl::FunctionRef<void()> action);

 private:
  // One call's place in the queue.
  struct Request {
    enum class State { kWaiting, kLeading, kDone };

    bool can_share_sync() const { return sync && !must_lead; }

    Changes changes = {};
    bool sync = false;
    bool must_lead = false;
    std::atomic<State> state = State::kWaiting;
    absl::Status status = {};
    Request* next = nullptr;
    std::optional<std::condition_variable> wake = {};  // Made only if it has to sleep.
  };

  absl::Status Submit(Request& request, const absl::FunctionRef<bool()>* condition);
  // Queues `request`, and returns with the lock held once it leads or is done.
  std::unique_lock<std::mutex> AwaitTurn(Request& request);
  // Writers that sync in a loop would settle into two groups that take turns at the disk. So before
  // a sync, the leader waits briefly until as many are in line as when the last one ended.
  void GatherSyncWriters(std::unique_lock<std::mutex>& lock);
  absl::Status CommitAndTime(bool sync);
  // Ends the turn of the writers up to `last`, and makes the next one the leader.
  void HandOver(const Request& last, const absl::Status& status) noexcept;

  const CommitGroup commit_;
  const size_t most_group_bytes_;
  Clock& clock_;
  std::mutex mutex_;
  Request* first_ = nullptr;
  Request* last_ = nullptr;
  size_t sync_writers_ = 0;  // Those in line that can share a sync.
  size_t expected_sync_writers_ = 0;
  std::condition_variable gathered_;

  // The leader's.
  std::vector<Changes> group_;
  absl::Duration last_sync_time_;
};

}  // namespace winnow
