#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>

#include "table/entry.h"
#include "util/clock.h"

namespace winnow {

// The store's time, by which keys expire. It follows the wall clock but never goes back, so a key
// that was once seen to have expired stays expired. Until the store has a key that can expire, the
// time stands at 0, so that a wrong wall clock leaves no trace. Thread-safe.
class StoreClock {
 public:
  // A store that is shared keeps its time in `shared`.
  explicit StoreClock(std::shared_ptr<Clock> clock, std::atomic<Micros>* shared = nullptr)
      : clock_(std::move(clock)), latest_(shared != nullptr ? *shared : own_latest_) {}

  // Call before any key that can expire is visible. `saved` is the time that a manifest kept.
  void Start(Micros saved = 0) { AdvanceTo(std::max(saved, Micros{1})); }
  bool is_running() const { return latest() > 0; }

  Micros Now() { return is_running() ? AdvanceTo(Wall()) : 0; }
  // What Now would return, without acting on it.
  Micros Peek() const { return is_running() ? std::max(latest(), Wall()) : 0; }

  bool is_ahead() const { return latest() > Wall(); }
  // Goes back to the wall clock. No key that has expired may be left, and nobody may be reading.
  void Rewind() { latest_ = std::max(Wall(), Micros{1}); }

  // As `expiry <= Now()`, but for a key that is still live it writes no shared memory.
  bool HasPassed(Micros expiry) {
    if (expiry <= latest()) return true;
    const Micros wall = Wall();
    return expiry <= wall && expiry <= AdvanceTo(wall);
  }

  // The latest time that the store has acted on, which the manifest keeps.
  Micros latest() const { return latest_.load(); }

 private:
  Micros AdvanceTo(Micros time) {
    Micros seen = latest();
    while (seen < time && !latest_.compare_exchange_weak(seen, time)) {
    }
    return std::max(seen, time);
  }
  Micros Wall() const { return std::min(absl::ToUnixMicros(clock_->Now()), kNever - 1); }

  const std::shared_ptr<Clock> clock_;
  std::atomic<Micros> own_latest_ = 0;
  std::atomic<Micros>& latest_;
};

}  // namespace winnow
