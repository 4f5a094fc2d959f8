#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "db/format/batch.h"
#include "db/write/group_changes.h"
#include "util/clock.h"
#include "util/page_buffer.h"

namespace winnow {

// The turn to write among the processes that share a store. One of them takes it only once it has
// settled which of its own threads writes.
class SharedTurn {
 public:
  virtual ~SharedTurn() = default;

  // Takes it, and catches up with all that others have written. Unless it `may_wait`, it fails if
  // another has it.
  virtual absl::Status Begin(bool may_wait) = 0;
  virtual void End() noexcept = 0;
  // Makes every later Begin fail.
  virtual void Renounce() noexcept = 0;
};

// Puts writers in one order, by giving each its turn. One that does not sync takes the turn as a
// short lock. The others queue for it, and so does one that cannot get it at once. The first in
// line then leads: it commits its own changes and those behind it as one group, so that they share
// a record and a sync. Thread-safe.
class CommitQueue {
 public:
  using CommitGroup = std::function<absl::Status(std::span<const Changes> group, bool sync)>;

  // `commit` is never called by two threads at once, nor with this queue's lock held.
  CommitQueue(CommitGroup commit, size_t most_group_bytes, Clock& clock,
              SharedTurn* shared = nullptr)
      : commit_(std::move(commit)),
        most_group_bytes_(most_group_bytes),
        clock_(clock),
        shared_(shared) {}

  absl::Status Write(const Changes& changes, bool sync);

  // For changes that depend on what the store holds. Whichever thread has the turn calls
  // `resolve` once all earlier groups are applied, and gives it the changes that come earlier in
  // this one, or null if there are none. What it returns is committed. `bytes` is roughly the size
  // of that.
  using Resolve = absl::FunctionRef<Changes(GroupChanges* earlier)>;
  absl::Status Write(size_t bytes, bool sync, Resolve resolve);

  // Runs `action` between two groups, and gives up its turn whatever is thrown. Any call that the
  // action itself makes here runs at once.
  absl::Status RunAlone(absl::FunctionRef<absl::Status()> action) {
    return RunAloneInProcess([&] { return AmongPeers(action); });
  }
  // The same, after which this process takes no more turns among its peers.
  absl::Status RunLast(absl::FunctionRef<absl::Status()> action);
  // The same, but only if that needs no waiting.
  void RunIfIdle(absl::FunctionRef<void()> action);
  // Whether the calling thread is inside RunAlone.
  bool IsRunningAlone() const {
    return running_alone_.load(std::memory_order_relaxed) == std::this_thread::get_id();
  }

 private:
  // One call's place in the queue.
  struct Request {
    enum class State { kWaiting, kLeading, kDone };

    // Needs the lock, without which a waiter does not leave, so it cannot vanish meanwhile.
    void Wake(State next_state) {
      state = next_state;
      if (wake) wake->notify_one();
    }

    Changes changes = {};
    size_t bytes = 0;
    bool sync = false;
    const Resolve* resolve = nullptr;
    bool runs_alone = false;
    State state = State::kWaiting;
    absl::Status status = {};
    Request* next = nullptr;
    std::optional<std::condition_variable> wake = {};  // Made only if it has to sleep.
  };

  enum class Turn : uint8_t { kFree, kTaken, kTakenWithQueue };

  // Takes the turn if it is free, or becomes so within a few microseconds.
  bool TakeTurnSoon() { return TakeFreeTurn() || SpinForTurn(); }
  bool TakeFreeTurn() {
    Turn free = Turn::kFree;
    return turn_.compare_exchange_strong(free, Turn::kTaken, std::memory_order_acquire);
  }
  bool SpinForTurn();
  // For a turn that one of those gave.
  void EndTurn() noexcept;

  absl::Status RunAloneInProcess(absl::FunctionRef<absl::Status()> action);
  // For the thread that has the turn in this process. Runs `action` while no other process writes.
  template <typename Action>
  absl::Status AmongPeers(const Action& action, bool may_wait = true) {
    if (shared_ == nullptr || has_shared_turn_) [[likely]] {
      return action();
    }
    return WithSharedTurn(action, may_wait);
  }
  absl::Status WithSharedTurn(absl::FunctionRef<absl::Status()> action, bool may_wait);

  absl::Status Submit(Request& request);
  // Queues `request`, and returns with the lock held once it leads or is done.
  std::unique_lock<std::mutex> AwaitTurn(Request& request);
  // Writers that sync in a loop would settle into two groups that take turns at the disk. So before
  // a sync, the leader waits briefly until as many are in line as when the last one ended.
  void GatherSyncWriters(std::unique_lock<std::mutex>& lock);
  // Needs the lock.
  const Request& LastOfGroup(const Request& leader) const;
  absl::Status Commit(const Request& first, const Request& last);
  // Ends the turn of the writers up to `last`, and makes the next one the leader.
  void HandOver(const Request& last, const absl::Status& status) noexcept;

  const CommitGroup commit_;
  const size_t most_group_bytes_;
  Clock& clock_;
  SharedTurn* const shared_;  // Null unless the store is shared.
  bool has_shared_turn_ = false;
  std::atomic<std::thread::id> running_alone_;

  alignas(kCacheLineBytes) std::atomic<Turn> turn_ = Turn::kFree;
  alignas(kCacheLineBytes) std::mutex mutex_;
  Request* first_ = nullptr;
  Request* last_ = nullptr;
  size_t sync_writers_ = 0;  // Those in line that want a sync.
  size_t expected_sync_writers_ = 0;
  std::condition_variable gathered_;

  // The leader's.
  std::vector<Changes> group_;
  absl::Duration last_sync_time_;
};

}  // namespace winnow
