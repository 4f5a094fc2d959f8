#include "db/write/commit_queue.h"

#include <algorithm>

namespace winnow {
namespace {

// A commit with no sync is over sooner than a thread can sleep and wake, so a writer first spins.
constexpr auto kSpinTime = std::chrono::microseconds(5);

}  // namespace

absl::Status CommitQueue::Write(const Changes& changes, bool sync) {
  Writer writer = {changes, sync};
  return Submit(writer, nullptr);
}

absl::Status CommitQueue::WriteIf(const Changes& changes, bool sync,
                                  absl::FunctionRef<bool()> condition) {
  Writer writer = {changes, sync, /*must_lead=*/true};
  return Submit(writer, &condition);
}

absl::Status CommitQueue::Submit(Writer& writer, const absl::FunctionRef<bool()>* condition) {
  std::unique_lock lock = AwaitTurn(writer);
  if (writer.state == Writer::State::kDone) return std::move(writer.status);
  if (writer.sync) GatherSyncWriters(lock);

  group_.assign(1, writer.changes);
  size_t bytes = writer.changes.encoded.size();
  bool sync = writer.sync;
  const Writer* last = &writer;
  for (; last->next != nullptr && !last->next->must_lead; last = last->next) {
    bytes += last->next->changes.encoded.size();
    if (bytes > most_group_bytes_) break;
    group_.push_back(last->next->changes);
    sync |= last->next->sync;
  }
  lock.unlock();

  if (condition != nullptr && !(*condition)()) group_.front() = {};
  absl::Status status = CommitAndTime(sync);
  HandOver(*last, status);
  return status;
}

void CommitQueue::GatherSyncWriters(std::unique_lock<std::mutex>& lock) {
  gathered_.wait_for(lock, std::min(last_sync_time_ / 2, most_gather_time_),
                     [&] { return sync_writers_ >= expected_sync_writers_; });
}

absl::Status CommitQueue::CommitAndTime(bool sync) {
  if (!sync) return commit_(group_, sync);
  const auto start = std::chrono::steady_clock::now();
  absl::Status status = commit_(group_, sync);
  last_sync_time_ = std::chrono::steady_clock::now() - start;
  return status;
}

absl::Status CommitQueue::RunAlone(absl::FunctionRef<absl::Status()> action) {
  Writer writer = {.must_lead = true};
  AwaitTurn(writer);
  absl::Status status = action();
  HandOver(writer, status);
  return status;
}

void CommitQueue::RunIfIdle(absl::FunctionRef<void()> action) {
  Writer writer;
  {
    const std::lock_guard lock(mutex_);
    if (first_ != nullptr) return;
    first_ = last_ = &writer;
  }
  action();
  HandOver(writer, absl::OkStatus());
}

std::unique_lock<std::mutex> CommitQueue::AwaitTurn(Writer& writer) {
  std::unique_lock lock(mutex_);
  if (writer.can_share_sync() && ++sync_writers_ == expected_sync_writers_) gathered_.notify_one();
  if (first_ == nullptr) {
    first_ = last_ = &writer;
    return lock;
  }
  last_ = last_->next = &writer;
  const auto has_turn = [&] { return writer.state != Writer::State::kWaiting; };
  if (!first_->sync && !writer.sync) {
    lock.unlock();
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    while (!has_turn() && std::chrono::steady_clock::now() < deadline) {
    }
    lock.lock();
  }
  if (!has_turn()) writer.wake.emplace().wait(lock, has_turn);
  return lock;
}

// A waiter leaves only with the lock, so it cannot vanish while it is being woken.
void CommitQueue::HandOver(const Writer& last, const absl::Status& status) {
  const auto wake = [](Writer& writer, Writer::State state) {
    writer.state = state;
    if (writer.wake) writer.wake->notify_one();
  };
  const std::lock_guard lock(mutex_);
  if (first_->sync) expected_sync_writers_ = sync_writers_;
  sync_writers_ -= first_->can_share_sync();
  while (first_ != &last) {
    first_ = first_->next;
    sync_writers_ -= first_->can_share_sync();
    // A copy that shares nothing: ThreadSanitizer cannot see a prebuilt Abseil count references.
    first_->status = absl::Status(status.code(), status.message());
    wake(*first_, Writer::State::kDone);
  }
  first_ = last.next;
  if (first_ != nullptr) wake(*first_, Writer::State::kLeading);
}

}  // namespace winnow
