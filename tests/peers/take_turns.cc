#include "tests/peers/take_turns.h"

#include <algorithm>
#include <thread>

namespace winnow::test {

void TakeTurns::Run(size_t count, const std::function<void(size_t)>& body) {
  threads_ = std::vector<Thread>(count);
  const auto run = [&](size_t own) {
    std::unique_lock lock(mutex_);
    threads_[own].has_turn.wait(lock, [&] { return current_ == own; });
    lock.unlock();
    try {
      body(own);
    } catch (...) {
      if (failure_ == nullptr) failure_ = std::current_exception();
    }
    lock.lock();
    threads_[own].has_ended = true;
    PassOn();
  };
  {
    std::vector<std::jthread> running;
    for (size_t own = 0; own < count; ++own) running.emplace_back(run, own);
  }
  threads_.clear();
  if (failure_ != nullptr) std::rethrow_exception(failure_);
}

void TakeTurns::Yield(uint64_t resting) {
  if (threads_.empty()) return;
  std::unique_lock lock(mutex_);
  const size_t own = current_;
  threads_[own].rests_until = ++turns_ + resting;
  PassOn();
  threads_[own].has_turn.wait(lock, [&] { return current_ == own; });
}

void TakeTurns::PassOn() {
  uint64_t soonest = UINT64_MAX;
  for (const Thread& thread : threads_) {
    if (!thread.has_ended) soonest = std::min(soonest, std::max(thread.rests_until, turns_));
  }
  uint64_t candidates = 0;
  for (size_t i = 0; i < threads_.size(); ++i) {
    if (!threads_[i].has_ended && threads_[i].rests_until <= soonest && random_.OneIn(++candidates))
      current_ = i;
  }
  threads_[current_].has_turn.notify_one();
}

}  // namespace winnow::test
