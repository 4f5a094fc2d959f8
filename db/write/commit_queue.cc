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
  Request request = {changes, changes.encoded.size(), sync};
  return Submit(request);
}

absl::Status CommitQueue::Write(size_t bytes, bool sync, Resolve resolve) {
  Request request = {{}, bytes, sync, &resolve};
  return Submit(request);
}

absl::Status CommitQueue::Submit(Request& request) {
  if (IsRunningAlone()) return Commit(request, request);
  std::unique_lock lock = AwaitTurn(request);
  if (request.state == Request::State::kDone) return std::move(request.status);
  if (request.sync) GatherSyncWriters(lock);
  const Request& last = LastOfGroup(request);
  lock.unlock();

  const absl::Cleanup hand_over = [&] { HandOver(last, request.status); };
  request.status = CatchOutOfMemory([&] { return Commit(request, last); });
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
    if (bytes > most_group_bytes_) break;
  }
  return *last;
}

absl::Status CommitQueue::Commit(const Request& first, const Request& last) {
  group_.clear();
  GroupChanges earlier(group_);
  bool sync = false;
  for (const Request* member = &first;; member = member->next) {
    group_.push_back(member->resolve != nullptr ? (*member->resolve)(earlier) : member->changes);
    sync |= member->sync;
    if (member == &last) break;
  }
  if (!sync) return commit_(group_, sync);
  const absl::Duration start = clock_.Elapsed();
  absl::Status status = commit_(group_, sync);
  last_sync_time_ = clock_.Elapsed() - start;
  return status;
}

absl::Status CommitQueue::RunAlone(absl::FunctionRef<absl::Status()> action) {
  if (IsRunningAlone()) return action();
  Request request = {.runs_alone = true};
  AwaitTurn(request);
  running_alone_ = std::this_thread::get_id();
  const absl::Cleanup hand_over = [&] {
    running_alone_ = std::thread::id();
    HandOver(request, absl::OkStatus());
  };
  return action();
}

void CommitQueue::RunIfIdle(absl::FunctionRef<void()> action) {
  Request request;
  {
    const std::lock_guard lock(mutex_);
    if (first_ != nullptr) return;
    first_ = last_ = &request;
  }
  const absl::Cleanup hand_over = [&] { HandOver(request, absl::OkStatus()); };
  action();
}

std::unique_lock<std::mutex> CommitQueue::AwaitTurn(Request& request) {
  std::unique_lock lock(mutex_);
  if (request.sync && ++sync_writers_ == expected_sync_writers_) gathered_.notify_one();
  if (first_ == nullptr) {
    first_ = last_ = &request;
    return lock;
  }
  last_ = last_->next = &request;
  const auto has_turn = [&] { return request.state != Request::State::kWaiting; };
  if (!first_->sync && !request.sync) {
    lock.unlock();
    clock_.Spin(kSpinTime, has_turn);
    lock.lock();
  }
  if (!has_turn()) clock_.Wait(request.wake.emplace(), lock, absl::InfiniteDuration(), has_turn);
  return lock;
}

// A waiter leaves only with the lock, so it cannot vanish while it is being woken.
void CommitQueue::HandOver(const Request& last, const absl::Status& status) noexcept {
  const auto wake = [](Request& request, Request::State state) {
    request.state = state;
    if (request.wake) request.wake->notify_one();
  };
  const std::lock_guard lock(mutex_);
  if (first_->sync) expected_sync_writers_ = sync_writers_;
  sync_writers_ -= first_->sync;
  while (first_ != &last) {
    first_ = first_->next;
    sync_writers_ -= first_->sync;
    // A copy that shares nothing: ThreadSanitizer cannot see a prebuilt Abseil count references.
    first_->status =
        ErrorWithoutThrowing(status.code(), [&] { return Reworded(status, MessageOf(status)); });
    wake(*first_, Request::State::kDone);
  }
  first_ = last.next;
  if (first_ != nullptr) wake(*first_, Request::State::kLeading);
}

}  // namespace winnow
