#include "db/write/commit_queue.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "util/out_of_memory.h"

namespace winnow {
namespace {

// A commit with no sync is over sooner than a thread can sleep and wake, so a writer first spins.
constexpr absl::Duration kSpinTime = absl::Microseconds(5);
constexpr absl::Duration kMostGatherTime = absl::Milliseconds(1);

}  // namespace

absl::Status CommitQueue::Write(const Changes& changes, bool sync) {
  if (!sync && !IsRunningAlone() && TakeTurnSoon()) {
    const absl::Cleanup end_turn = [&] { EndTurn(); };
    return AmongPeers([&] { return commit_({&changes, 1}, sync); });
  }
  Request request = {changes, changes.encoded.size(), sync};
  return Submit(request);
}

absl::Status CommitQueue::Write(size_t bytes, bool sync, Resolve resolve) {
  if (!sync && !IsRunningAlone() && TakeTurnSoon()) {
    const absl::Cleanup end_turn = [&] { EndTurn(); };
    return AmongPeers([&] {
      const Changes changes = resolve(nullptr);
      return commit_({&changes, 1}, sync);
    });
  }
  Request request = {{}, bytes, sync, &resolve};
  return Submit(request);
}

bool CommitQueue::SpinForTurn() {
  bool has_turn = false;
  clock_.Spin(kSpinTime, [&] {
    return has_turn = turn_.load(std::memory_order_relaxed) == Turn::kFree && TakeFreeTurn();
  });
  return has_turn;
}

void CommitQueue::EndTurn() noexcept {
  Turn taken = Turn::kTaken;
  if (turn_.compare_exchange_strong(taken, Turn::kFree, std::memory_order_release)) return;
  const std::lock_guard lock(mutex_);
  first_->Wake(Request::State::kLeading);
}

absl::Status CommitQueue::WithSharedTurn(absl::FunctionRef<absl::Status()> action, bool may_wait) {
  WINNOW_RETURN_IF_ERROR(shared_->Begin(may_wait));
  has_shared_turn_ = true;
  const absl::Cleanup end_turn = [&] {
    has_shared_turn_ = false;
    shared_->End();
  };
  return action();
}

absl::Status CommitQueue::Submit(Request& request) {
  if (IsRunningAlone()) return Commit(request, request);
  std::unique_lock lock = AwaitTurn(request);
  if (request.state == Request::State::kDone) return std::move(request.status);
  if (request.sync) GatherSyncWriters(lock);
  const Request& last = LastOfGroup(request);
  lock.unlock();

  const absl::Cleanup hand_over = [&] { HandOver(last, request.status); };
  request.status =
      CatchOutOfMemory([&] { return AmongPeers([&] { return Commit(request, last); }); });
  return request.status;
}

void CommitQueue::GatherSyncWriters(std::unique_lock<std::mutex>& lock) {
  clock_.Wait(gathered_, lock, std::min(last_sync_time_ / 2, kMostGatherTime),
              [&] { return sync_writers_ >= expected_sync_writers_; });
}

const CommitQueue::Request& CommitQueue::LastOfGroup(const Request& leader) const {
  const Request* last = &leader;
  size_t bytes = leader.bytes;
  for (; last->next != nullptr && !last->next->runs_alone; last = last->next) {
    bytes += last->next->bytes;
    if (bytes > most_group_bytes_ || (last->next->sync && !leader.sync)) break;
  }
  return *last;
}

absl::Status CommitQueue::Commit(const Request& first, const Request& last) {
  group_.clear();
  GroupChanges earlier(group_);
  bool sync = false;
  for (const Request* member = &first;; member = member->next) {
    group_.push_back(member->resolve != nullptr
                         ? (*member->resolve)(group_.empty() ? nullptr : &earlier)
                         : member->changes);
    sync |= member->sync;
    if (member == &last) break;
  }
  if (!sync) return commit_(group_, sync);
  const absl::Duration start = clock_.Elapsed();
  absl::Status status = commit_(group_, sync);
  last_sync_time_ = clock_.Elapsed() - start;
  return status;
}

absl::Status CommitQueue::RunLast(absl::FunctionRef<absl::Status()> action) {
  return RunAloneInProcess([&] {
    const absl::Cleanup renounce = [&] {
      if (shared_ != nullptr) shared_->Renounce();
    };
    return AmongPeers(action);
  });
}

absl::Status CommitQueue::RunAloneInProcess(absl::FunctionRef<absl::Status()> action) {
  if (IsRunningAlone()) return action();
  Request request = {.runs_alone = true};
  const bool queues = !TakeTurnSoon();
  if (queues) AwaitTurn(request);
  running_alone_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  const absl::Cleanup end_turn = [&] {
    running_alone_.store(std::thread::id(), std::memory_order_relaxed);
    queues ? HandOver(request, absl::OkStatus()) : EndTurn();
  };
  return action();
}

void CommitQueue::RunIfIdle(absl::FunctionRef<void()> action) {
  if (!TakeFreeTurn()) return;
  const absl::Cleanup end_turn = [&] { EndTurn(); };
  const auto run = [&] {
    action();
    return absl::OkStatus();
  };
  AmongPeers(run, /*may_wait=*/false).IgnoreError();
}

std::unique_lock<std::mutex> CommitQueue::AwaitTurn(Request& request) {
  std::unique_lock lock(mutex_);
  if (request.sync && ++sync_writers_ == expected_sync_writers_) gathered_.notify_one();
  (first_ == nullptr ? first_ : last_->next) = &request;
  last_ = &request;
  if (turn_.exchange(Turn::kTakenWithQueue) == Turn::kFree) return lock;
  clock_.Wait(request.wake.emplace(), lock, absl::InfiniteDuration(),
              [&] { return request.state != Request::State::kWaiting; });
  return lock;
}

void CommitQueue::HandOver(const Request& last, const absl::Status& status) noexcept {
  const std::lock_guard lock(mutex_);
  if (first_->sync) expected_sync_writers_ = sync_writers_;
  sync_writers_ -= first_->sync;
  while (first_ != &last) {
    first_ = first_->next;
    sync_writers_ -= first_->sync;
    // A copy that shares nothing: ThreadSanitizer cannot see a prebuilt Abseil count references.
    first_->status =
        ErrorWithoutThrowing(status.code(), [&] { return Reworded(status, MessageOf(status)); });
    first_->Wake(Request::State::kDone);
  }
  first_ = last.next;
  if (first_ != nullptr) return first_->Wake(Request::State::kLeading);
  turn_ = Turn::kFree;
}

}  // namespace winnow
