#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "util/out_of_memory.h"

namespace winnow {

// Runs a store's background tasks. Tasks never wait for each other, and are right in any order, so
// a test may run them all on one thread in an order of its choosing.
class Executor {
 public:
  // Tasks in one lane never wait for a thread behind tasks in another.
  enum class Lane { kFlush, kCompaction, kLog };

  // Returns how long to wait before running it again, or nothing if it is done. Running it again
  // takes no memory, so it cannot fail. A task must not throw.
  using Task = std::function<std::optional<absl::Duration>()>;

  virtual ~Executor() = default;

  // Runs `task` no sooner than `delay` from now, and never inside this call.
  virtual void Post(Lane lane, absl::Duration delay, Task task) = 0;

  // Waits once for `progress`, which tasks notify; the caller rechecks its condition. An executor
  // with no threads releases `lock`, runs a task, and takes the lock again.
  virtual void Await(std::condition_variable& progress, std::unique_lock<std::mutex>& lock) = 0;

  // Waits for running tasks. Those that have not started, and any posted later, are destroyed.
  virtual void Stop() = 0;

  // Posts work that nothing depends on. It is left undone if memory runs out.
  template <typename Work>
  void PostHint(Lane lane, Work work) {
    Post(lane, absl::ZeroDuration(), [work = std::move(work)] {
      CatchOutOfMemory(work);
      return std::optional<absl::Duration>();
    });
  }
};

// Runs one task at a time in the flush lane, `compaction_threads` in that lane, and a few in the
// log's, on threads that the whole process shares. They start when there is work for them, and the
// last of them ends when the last such executor stops. They block every signal but those that their
// own faults raise.
absl::StatusOr<std::shared_ptr<Executor>> NewThreadExecutor(int compaction_threads);

}  // namespace winnow
