#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace winnow {

// Tells the time, and waits for it to pass. Thread-safe. Tests override it.
class Clock {
 public:
  virtual ~Clock() = default;

  // The wall clock, which may jump either way.
  virtual absl::Time Now() { return absl::FromChrono(std::chrono::system_clock::now()); }
  // The time since some fixed moment. It never jumps.
  virtual absl::Duration Elapsed() {
    return absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
  }

  virtual void Sleep(absl::Duration duration) { absl::SleepFor(duration); }

  // These two wait until `done`, or for `timeout`. Spin keeps the core, and Wait gives it up.
  virtual void Spin(absl::Duration timeout, absl::FunctionRef<bool()> done) {
    const auto deadline = std::chrono::steady_clock::now() + absl::ToChronoNanoseconds(timeout);
    while (!done() && std::chrono::steady_clock::now() < deadline) {
    }
  }
  virtual void Wait(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
                    absl::Duration timeout, absl::FunctionRef<bool()> done) {
    if (timeout == absl::InfiniteDuration()) return changed.wait(lock, done);
    changed.wait_for(lock, absl::ToChronoNanoseconds(timeout), done);
  }
};

}  // namespace winnow
