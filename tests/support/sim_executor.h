#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/time/time.h"
#include "tests/support/sim_clock.h"
#include "tests/support/sim_random.h"
#include "util/executor.h"

namespace winnow::test {

// An executor with no threads. Tasks run only inside Await and the Run calls, in an order that the
// seed picks from those that are due.
//
// A wait that can never end, or tasks that never stop posting more, throw std::runtime_error, which
// fails the test.
class SimExecutor final : public Executor {
 public:
  explicit SimExecutor(std::shared_ptr<SimClock> clock, uint64_t seed = 1)
      : clock_(std::move(clock)), random_(seed) {}

  void Post(Lane lane, absl::Duration delay, Task task) override;
  // Runs one task. If none is due, it first advances the clock to the next one.
  void Await(std::condition_variable& progress, std::unique_lock<std::mutex>& lock) override;
  void Stop() override;

  // These two return whether a task was due.
  bool RunOne();
  bool RunOne(Lane lane);
  // Runs tasks until none is due, and returns how many ran.
  uint64_t RunDue();
  // Advances the clock by `duration`, running each task as it comes due.
  void RunFor(absl::Duration duration);
  // Infinite if there is no task.
  absl::Duration TimeToNextTask();

 private:
  struct Posted {
    Lane lane;
    absl::Duration due;
    Task run;
  };

  absl::Duration After(absl::Duration delay) const;
  bool RunOneOf(std::optional<Lane> lane);

  const std::shared_ptr<SimClock> clock_;
  std::mutex mutex_;
  SimRandom random_;
  std::list<Posted> tasks_;
  bool stopped_ = false;
  // Calls to Await since the test itself last ran a task.
  std::atomic<uint64_t> waits_ = 0;
};

}  // namespace winnow::test
