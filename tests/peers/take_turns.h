#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <vector>

#include "tests/support/sim_random.h"

namespace winnow::test {

// Runs threads one at a time, in an order that a seed replays.
class TakeTurns {
 public:
  explicit TakeTurns(SimRandom& random) : random_(random) {}

  // Runs `body(0)` to `body(count - 1)` to their ends, and then throws what the first has thrown.
  void Run(size_t count, const std::function<void(size_t)>& body);

  // The rest is for the thread whose turn it is.
  size_t current() const { return current_; }
  bool has_failed() const { return failure_ != nullptr; }
  // Lets any of them go on. One that is `resting` gets no turn for about that many, if others can
  // run.
  void Yield(uint64_t resting = 0);

 private:
  struct Thread {
    std::condition_variable has_turn;
    uint64_t rests_until = 0;
    bool has_ended = false;
  };

  void PassOn();

  SimRandom& random_;
  std::mutex mutex_;
  std::vector<Thread> threads_;
  size_t current_ = 0;
  uint64_t turns_ = 0;
  std::exception_ptr failure_;
};

}  // namespace winnow::test
