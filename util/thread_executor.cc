#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>

#include "util/executor.h"
#include "util/fork.h"
#include "util/status.h"

namespace winnow {
namespace {

// With too few cores, compactions give way to callers and to flushes, which callers wait for. They
// cannot fall far behind, since the write gate then holds the writers back.
constexpr int kCompactionNiceness = 10;
// A drain must not wait while the next log is made, or the disk's reserve grows.
constexpr int kLogTasks = 3;
// The last idle worker of a lane waits this long for another task.
constexpr std::chrono::seconds kIdleLifetime(3);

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

// One executor's share of one lane. The workers' lock guards it.
struct Quota {
  Executor::Lane lane;
  int most_running;
  int running = 0;
  bool stopped = false;
};

// The process's background threads. One of them, the dispatcher, waits for tasks to come due and
// starts the workers, so that no worker inherits the low priority of another. If it cannot start
// one, it runs the task itself.
class Workers {
 public:
  // The process's own, which are made if nobody holds them.
  static std::shared_ptr<Workers> Shared();

  Workers() {
    const SignalsBlocked blocked;
    dispatcher_ = std::thread([this] { Dispatch(); });
  }
  Workers(const Workers&) = delete;

  ~Workers() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
      changed_.notify_one();
      for (Lane& lane : lanes_) lane.task_due.notify_all();
    }
    dispatcher_.join();
    for (Worker& worker : workers_) worker.thread.join();
  }

  void Post(Quota& quota, absl::Duration delay, Executor::Task task) {
    const std::lock_guard lock(mutex_);
    LaneOf(quota).tasks.emplace(After(delay), Posted{&quota, std::move(task)});
    changed_.notify_one();
  }

  // Destroys the quota's waiting tasks, and waits for those that run.
  void Stop(Quota& quota) {
    Tasks dropped;  // Destroyed without the lock.
    std::unique_lock lock(mutex_);
    quota.stopped = true;
    task_ended_.wait(lock, [&] { return quota.running == 0; });
    Tasks& tasks = LaneOf(quota).tasks;
    for (auto next = tasks.begin(); next != tasks.end();) {
      const auto task = next++;
      if (task->second.quota == &quota) dropped.insert(tasks.extract(task));
    }
  }

 private:
  using Time = std::chrono::steady_clock::time_point;

  struct Posted {
    Quota* quota;
    Executor::Task task;
  };
  using Tasks = std::multimap<Time, Posted>;

  struct Lane {
    // The earliest task whose executor may run another.
    Tasks::iterator Next() {
      return std::ranges::find_if(tasks, [](const Tasks::value_type& task) {
        const Quota& quota = *task.second.quota;
        return !quota.stopped && quota.running < quota.most_running;
      });
    }
    Time NextDue() {
      const auto next = Next();
      return next == tasks.end() ? Time::max() : next->first;
    }

    int niceness = 0;
    Tasks tasks = {};
    int idle_workers = 0;  // Those that are still starting count too.
    std::condition_variable task_due = {};
  };

  struct Worker {
    std::thread thread;
    bool has_ended = false;
  };

  static Time Now() { return std::chrono::steady_clock::now(); }
  static Time After(absl::Duration delay) { return Now() + absl::ToChronoNanoseconds(delay); }
  Lane& LaneOf(const Quota& quota) { return lanes_[static_cast<size_t>(quota.lane)]; }

  void Dispatch() {
    std::unique_lock lock(mutex_);
    while (!closing_) {
      if (JoinEndedWorker(lock)) continue;
      Time wake = Time::max();
      Lane* unserved = nullptr;
      for (Lane& lane : lanes_) {
        if (const Time due = lane.NextDue(); due > Now()) {
          wake = std::min(wake, due);
        } else if (lane.idle_workers > 0) {
          lane.task_due.notify_one();
        } else if (!StartWorker(lane) && unserved == nullptr) {
          unserved = &lane;
        }
      }
      if (unserved != nullptr) {
        RunNext(*unserved, lock);
      } else if (wake == Time::max()) {
        changed_.wait(lock);
      } else {
        changed_.wait_until(lock, wake);
      }
    }
  }

  bool StartWorker(Lane& lane) noexcept {
    try {
      std::list<Worker> started(1);
      started.front().thread = std::thread(&Workers::Work, this, &lane, &started.front());
      workers_.splice(workers_.end(), started);
      ++lane.idle_workers;
      return true;
    } catch (const std::system_error&) {
      return false;
    } catch (const std::bad_alloc&) {
      return false;
    }
  }

  bool JoinEndedWorker(std::unique_lock<std::mutex>& lock) {
    const auto ended = std::ranges::find_if(workers_, &Worker::has_ended);
    if (ended == workers_.end()) return false;
    lock.unlock();
    ended->thread.join();
    lock.lock();
    workers_.erase(ended);
    return true;
  }

  void Work(Lane* lane, Worker* self) {
    // On Linux the priority is each thread's own. A seccomp filter may answer the call by killing
    // the process, as systemd's ~@resources does, and there is no way to ask whether it will.
    if (lane->niceness != 0 && prctl(PR_GET_SECCOMP) == 0) {
      setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + lane->niceness);
    }
    std::unique_lock lock(mutex_);
    for (Time last_task = Now(); !closing_;) {
      if (lane->NextDue() <= Now()) {
        --lane->idle_workers;
        RunNext(*lane, lock);
        ++lane->idle_workers;
        last_task = Now();
      } else if (lane->idle_workers > 1 || Now() >= last_task + kIdleLifetime) {
        break;
      } else {
        changed_.notify_one();  // The dispatcher waits for whatever comes due next.
        lane->task_due.wait_until(lock, last_task + kIdleLifetime);
      }
    }
    --lane->idle_workers;
    self->has_ended = true;
    changed_.notify_one();
  }

  // Runs the lane's next task, which is due, without the lock.
  void RunNext(Lane& lane, std::unique_lock<std::mutex>& lock) {
    Tasks::node_type posted = lane.tasks.extract(lane.Next());
    Quota& quota = *posted.mapped().quota;
    ++quota.running;
    changed_.notify_one();
    lock.unlock();
    const std::optional<absl::Duration> delay = posted.mapped().task();
    if (!delay) posted = {};
    lock.lock();
    if (delay) {
      posted.key() = After(*delay);
      lane.tasks.insert(std::move(posted));
    }
    --quota.running;
    if (quota.stopped) task_ended_.notify_all();
  }

  const ForkWatch fork_{ForkWatch::Forks::kAll};
  std::mutex mutex_;
  std::condition_variable changed_;  // For the dispatcher.
  std::condition_variable task_ended_;
  std::array<Lane, 3> lanes_ = {Lane{}, Lane{.niceness = kCompactionNiceness}, Lane{}};
  std::list<Worker> workers_;  // Only the dispatcher adds and removes them.
  bool closing_ = false;
  std::thread dispatcher_;
};

std::shared_ptr<Workers> Workers::Shared() {
  static constinit std::mutex mutex;
  // Never destroyed, because an exit handler may open a store.
  static std::weak_ptr<Workers>* const current = [] {
    auto made = std::make_unique<std::weak_ptr<Workers>>();
    const auto unlock = [] { mutex.unlock(); };
    HandleForks([] { mutex.lock(); }, unlock, unlock);
    return made.release();
  }();
  const std::lock_guard lock(mutex);
  std::shared_ptr<Workers> workers = current->lock();
  // A forked child has the object, but none of its threads.
  if (workers == nullptr || workers->fork_.has_forked()) {
    workers = std::make_shared<Workers>();
    *current = workers;
  }
  return workers;
}

class ThreadExecutor final : public Executor {
 public:
  explicit ThreadExecutor(int compaction_threads)
      : quotas_{Quota{Lane::kFlush, 1}, Quota{Lane::kCompaction, compaction_threads},
                Quota{Lane::kLog, kLogTasks}} {}
  ThreadExecutor(const ThreadExecutor&) = delete;
  ~ThreadExecutor() override { Stop(); }

  void Post(Lane lane, absl::Duration delay, Executor::Task task) override {
    const std::lock_guard lock(mutex_);
    if (workers_ == nullptr) return;
    workers_->Post(quotas_[static_cast<size_t>(lane)], delay, std::move(task));
  }

  void Await(std::condition_variable& progress, std::unique_lock<std::mutex>& lock) override {
    progress.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions): the caller loops.
  }

  void Stop() override {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Workers> workers = std::move(workers_);
    lock.unlock();
    if (workers == nullptr) return;
    for (Quota& quota : quotas_) workers->Stop(quota);
  }

 private:
  std::array<Quota, 3> quotas_;
  std::mutex mutex_;
  std::shared_ptr<Workers> workers_ = Workers::Shared();  // Null once stopped.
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
