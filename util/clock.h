#pragma once

#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace winnow {

// The wall clock, which may jump either way. Thread-safe. Tests override it.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual absl::Time Now() { return absl::FromChrono(std::chrono::system_clock::now()); }
  virtual void Sleep(absl::Duration duration) { absl::SleepFor(duration); }
};

}  // namespace winnow
