#include <sys/resource.h>

#include <array>
#include <chrono>
#include <map>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "util/executor.h"
#include "util/status.h"

namespace winnow {
namespace {

// With too few cores, compactions give way to callers and to flushes, which callers wait for. They
// cannot fall far behind, since the write gate then holds the writers back.
constexpr int kCompactionNiceness = 10;

// Threads that run one queue of tasks, each when it is due.
class WorkerPool {
 public:
  ~WorkerPool() { Stop(); }

  void AddThread(int niceness) {
    threads_.emplace_back([this, niceness] {
      // On Linux the priority is each thread's own.
      setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + niceness);
      Work();
    });
  }

  void Post(absl::Duration delay, std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    if (stopped_) return;
    tasks_.emplace(std::chrono::steady_clock::now() + absl::ToChronoNanoseconds(delay),
                   std::move(task));
    changed_.notify_all();
  }

  void Stop() {
    Tasks dropped;
    {
      const std::lock_guard lock(mutex_);
      stopped_ = true;
      dropped.swap(tasks_);
      changed_.notify_all();
    }
    for (std::thread& thread : std::exchange(threads_, {})) thread.join();
  }

 private:
  using Tasks = std::multimap<std::chrono::steady_clock::time_point, std::function<void()>>;

  void Work() {
    while (const std::function<void()> task = AwaitTask()) task();
  }

  std::function<void()> AwaitTask() {
    std::unique_lock lock(mutex_);
    while (!stopped_) {
      if (tasks_.empty()) {
        changed_.wait(lock);
      } else if (const auto due = tasks_.begin()->first; due > std::chrono::steady_clock::now()) {
        changed_.wait_until(lock, due);
      } else {
        return std::move(tasks_.extract(tasks_.begin()).mapped());
      }
    }
    return nullptr;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Tasks tasks_;
  bool stopped_ = false;
  std::vector<std::thread> threads_;
};

class ThreadExecutor final : public Executor {
 public:
  explicit ThreadExecutor(int compaction_threads) {
    pool(Lane::kFlush).AddThread(0);
    for (int i = 0; i < compaction_threads; ++i) {
      pool(Lane::kCompaction).AddThread(kCompactionNiceness);
    }
  }

  void Post(Lane lane, absl::Duration delay, std::function<void()> task) override {
    pool(lane).Post(delay, std::move(task));
  }

  void Await(std::condition_variable& progress, std::unique_lock<std::mutex>& lock) override {
    progress.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions): the caller loops.
  }

  void Stop() override {
    for (WorkerPool& pool : pools_) pool.Stop();
  }

 private:
  WorkerPool& pool(Lane lane) { return pools_[static_cast<size_t>(lane)]; }

  std::array<WorkerPool, 2> pools_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Executor>> NewThreadExecutor(int compaction_threads) {
  try {
    return std::make_shared<ThreadExecutor>(compaction_threads);
  } catch (const std::system_error& error) {
    return absl::ResourceExhaustedError(Cat("cannot start a background thread: ", error.what()));
  }
}

}  // namespace winnow
