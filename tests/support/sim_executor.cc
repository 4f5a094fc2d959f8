#include "tests/support/sim_executor.h"

#include <algorithm>
#include <stdexcept>

namespace winnow::test {
namespace {

constexpr uint64_t kMostTasksInARow = 200'000;

}  // namespace

void SimExecutor::Post(Lane lane, absl::Duration delay, std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  // The clock counts whole microseconds.
  const absl::Duration due = clock_->Elapsed() + absl::Ceil(delay, absl::Microseconds(1));
  if (!stopped_) tasks_.push_back({lane, due, std::move(task)});
}

void SimExecutor::Await(std::condition_variable& /*progress*/, std::unique_lock<std::mutex>& lock) {
  const absl::Duration pause = TimeToNextTask();
  if (pause == absl::InfiniteDuration()) {
    throw std::runtime_error("the store waits for a task, but none is posted");
  }
  if (++waits_ > kMostTasksInARow) {
    throw std::runtime_error("the store waits for something that its tasks never bring about");
  }
  lock.unlock();
  clock_->Advance(pause);
  RunOneOf([](Lane) { return true; });
  lock.lock();
}

void SimExecutor::Stop() {
  std::vector<Task> dropped;  // Destroyed after the lock is released: a destructor may post.
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  dropped.swap(tasks_);
}

bool SimExecutor::RunOne() {
  waits_ = 0;
  return RunOneOf([](Lane) { return true; });
}

bool SimExecutor::RunOne(Lane lane) {
  return RunOneOf([lane](Lane other) { return other == lane; });
}

uint64_t SimExecutor::RunDue() {
  uint64_t count = 0;
  while (RunOne()) {
    if (++count > kMostTasksInARow) throw std::runtime_error("background work never ends");
  }
  return count;
}

void SimExecutor::RunFor(absl::Duration duration) {
  const absl::Duration end = clock_->Elapsed() + absl::Ceil(duration, absl::Microseconds(1));
  for (RunDue(); clock_->Elapsed() < end; RunDue()) {
    clock_->Advance(std::min(TimeToNextTask(), end - clock_->Elapsed()));
  }
}

bool SimExecutor::RunOneOf(const std::function<bool(Lane)>& wanted) {
  std::unique_lock lock(mutex_);
  const absl::Duration now = clock_->Elapsed();
  auto chosen = tasks_.end();
  uint64_t candidates = 0;
  for (auto task = tasks_.begin(); task != tasks_.end(); ++task) {
    if (task->due <= now && wanted(task->lane) && random_.OneIn(++candidates)) chosen = task;
  }
  if (chosen == tasks_.end()) return false;
  const std::function<void()> run = std::move(chosen->run);
  tasks_.erase(chosen);
  lock.unlock();
  run();
  return true;
}

absl::Duration SimExecutor::TimeToNextTask() {
  const std::lock_guard lock(mutex_);
  absl::Duration next = absl::InfiniteDuration();
  for (const Task& task : tasks_) next = std::min(next, task.due);
  return std::max(next - clock_->Elapsed(), absl::ZeroDuration());
}

}  // namespace winnow::test
