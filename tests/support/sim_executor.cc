#include "tests/support/sim_executor.h"

#include <algorithm>
#include <stdexcept>

#include "tests/support/allocation_faults.h"

namespace winnow::test {
namespace {

constexpr uint64_t kMostTasksInARow = 200'000;

}  // namespace

// The clock counts whole microseconds.
absl::Duration SimExecutor::After(absl::Duration delay) const {
  return clock_->Elapsed() + absl::Ceil(delay, absl::Microseconds(1));
}

void SimExecutor::Post(Lane lane, absl::Duration delay, Task task) {
  const std::lock_guard lock(mutex_);
  if (!stopped_) tasks_.push_back({lane, After(delay), std::move(task)});
}

void SimExecutor::Await(std::condition_variable& /*progress*/, std::unique_lock<std::mutex>& lock) {
  const absl::Duration pause = TimeToNextTask();
  if (pause == absl::InfiniteDuration()) {
    const SparedAllocations spared;
    throw std::runtime_error("the store waits for a task, but none is posted");
  }
  if (++waits_ > kMostTasksInARow) {
    const SparedAllocations spared;
    throw std::runtime_error("the store waits for something that its tasks never bring about");
  }
  lock.unlock();
  clock_->Advance(pause);
  RunOneOf(std::nullopt);
  lock.lock();
}

void SimExecutor::Stop() {
  std::list<Posted> dropped;  // Destroyed after the lock is released: a destructor may post.
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  dropped.swap(tasks_);
}

bool SimExecutor::RunOne() {
  waits_ = 0;
  return RunOneOf(std::nullopt);
}

bool SimExecutor::RunOne(Lane lane) { return RunOneOf(lane); }

uint64_t SimExecutor::RunDue() {
  uint64_t count = 0;
  while (RunOne()) {
    if (++count > kMostTasksInARow) throw std::runtime_error("background work never ends");
  }
  return count;
}

void SimExecutor::RunFor(absl::Duration duration) {
  const absl::Duration end = After(duration);
  for (RunDue(); clock_->Elapsed() < end; RunDue()) {
    clock_->Advance(std::min(TimeToNextTask(), end - clock_->Elapsed()));
  }
}

bool SimExecutor::RunOneOf(std::optional<Lane> lane) {
  std::unique_lock lock(mutex_);
  const absl::Duration now = clock_->Elapsed();
  auto chosen = tasks_.end();
  uint64_t candidates = 0;
  for (auto task = tasks_.begin(); task != tasks_.end(); ++task) {
    if (task->due <= now && lane.value_or(task->lane) == task->lane &&
        random_.OneIn(++candidates)) {
      chosen = task;
    }
  }
  if (chosen == tasks_.end()) return false;
  std::list<Posted> running;
  running.splice(running.end(), tasks_, chosen);
  lock.unlock();
  if (const std::optional<absl::Duration> delay = chosen->run()) {
    const std::lock_guard again(mutex_);
    chosen->due = After(*delay);
    if (!stopped_) tasks_.splice(tasks_.end(), running);
  }
  return true;
}

absl::Duration SimExecutor::TimeToNextTask() {
  const std::lock_guard lock(mutex_);
  absl::Duration next = absl::InfiniteDuration();
  for (const Posted& task : tasks_) next = std::min(next, task.due);
  return std::max(next - clock_->Elapsed(), absl::ZeroDuration());
}

}  // namespace winnow::test
