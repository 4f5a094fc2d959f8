#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>

#include "table/entry.h"
#include "util/clock.h"

namespace winnow {

// The store's time, by which keys expire. It follows the wall clock but never goes back, so a key
// that was once seen to have expired stays expired. Thread-safe.
class StoreClock {
 public:
  explicit StoreClock(std::shared_ptr<Clock> clock) : clock_(std::move(clock)) {}

  Micros Now() { return AdvanceTo(Wall()); }

  // As `expiry <= Now()`, but for a key that is still live it writes no shared memory.
  bool HasPassed(Micros expiry) {
    if (expiry <= latest()) return true;
    const Micros wall = Wall();
    return expiry <= wall && expiry <= AdvanceTo(wall);
  }

  // The latest time that the store has acted on, which the manifest keeps.
  Micros latest() const { return latest_.load(); }

  Micros AdvanceTo(Micros time) {
    Micros seen = latest();
    while (seen < time && !latest_.compare_exchange_weak(seen, time)) {
    }
    return std::max(seen, time);
  }

 private:
  Micros Wall() const { return std::min(absl::ToUnixMicros(clock_->Now()), kNever - 1); }

  const std::shared_ptr<Clock> clock_;
  std::atomic<Micros> latest_ = 0;
};

}  // namespace winnow
