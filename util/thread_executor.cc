#include <pthread.h>
#include <sys/resource.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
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

// A new thread starts with its creator's mask, so it never has a moment in which it could take a
// signal that is meant for the program.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t signals;
    sigfillset(&signals);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
      sigdelset(&signals, fault);
    }
    pthread_sigmask(SIG_BLOCK, &signals, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// Threads that run one queue of tasks, each when it is due.
class WorkerPool {
 public:
  ~WorkerPool() { Stop(); }

  void AddThread(int niceness) {
    const SignalsBlocked blocked;
    threads_.emplace_back([this, niceness] {
      // On Linux the priority is each thread's own.
      setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + niceness);
      Work();
    });
  }

  void Post(absl::Duration delay, Executor::Task task) {
    const std::lock_guard lock(mutex_);
    if (stopped_) return;
    tasks_.emplace(After(delay), std::move(task));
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
  using Tasks = std::multimap<std::chrono::steady_clock::time_point, Executor::Task>;

  static std::chrono::steady_clock::time_point After(absl::Duration delay) {
    return std::chrono::steady_clock::now() + absl::ToChronoNanoseconds(delay);
  }

  void Work() {
    while (Tasks::node_type task = AwaitTask()) {
      const std::optional<absl::Duration> delay = task.mapped()();
      if (!delay) continue;
      task.key() = After(*delay);
      const std::lock_guard lock(mutex_);
      if (!stopped_) tasks_.insert(std::move(task));
      changed_.notify_all();
    }
  }

  Tasks::node_type AwaitTask() {
    std::unique_lock lock(mutex_);
    while (!stopped_) {
      if (tasks_.empty()) {
        changed_.wait(lock);
      } else if (const auto due = tasks_.begin()->first; due > std::chrono::steady_clock::now()) {
        changed_.wait_until(lock, due);
      } else {
        return tasks_.extract(tasks_.begin());
      }
    }
    return {};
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

  void Post(Lane lane, absl::Duration delay, Executor::Task task) override {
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
