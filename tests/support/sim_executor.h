#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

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

  void Post(Lane lane, absl::Duration delay, std::function<void()> task) override;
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

 private:
  struct Task {
    Lane lane;
    absl::Duration due;
    std::function<void()> run;
  };

  bool RunOneOf(const std::function<bool(Lane)>& wanted);
  // Infinite if there is no task.
  absl::Duration TimeToNextTask();

  const std::shared_ptr<SimClock> clock_;
  std::mutex mutex_;
  SimRandom random_;
  std::vector<Task> tasks_;
  bool stopped_ = false;
  // Calls to Await since the test itself last ran a task.
  std::atomic<uint64_t> waits_ = 0;
};

}  // namespace winnow::test
