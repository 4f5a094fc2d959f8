#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <utility>

#include "util/out_of_memory.h"

namespace winnow {

// Tells the store's upkeep that something may have come due. Only the first ring after each Reset
// costs more than a load. Thread-safe.
class Bell {
 public:
  void Ring() noexcept {
    if (has_rung_.load(std::memory_order_relaxed)) [[likely]] {
      return;
    }
    const std::lock_guard lock(mutex_);
    has_rung_ = true;
    if (!listener_) return;
    bool is_heard = false;
    CatchOutOfMemory([&] {
      listener_();
      is_heard = true;
    });
    if (!is_heard) Reset();
  }

  // Call before looking at what has changed.
  void Reset() noexcept { has_rung_ = false; }

  // The one before is not called after this returns.
  void SetListener(std::function<void()> listener) noexcept {
    const std::lock_guard lock(mutex_);
    listener_ = std::move(listener);
    Reset();
  }

 private:
  std::atomic<bool> has_rung_ = false;
  std::mutex mutex_;
  std::function<void()> listener_;
};

}  // namespace winnow
