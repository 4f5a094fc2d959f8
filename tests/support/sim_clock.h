#pragma once

#include <atomic>
#include <cstdint>

#include "absl/time/time.h"
#include "util/clock.h"

namespace winnow::test {

// A clock that moves only when it is told to, in whole microseconds. Thread-safe.
class SimClock : public Clock {
 public:
  absl::Time Now() override { return absl::FromUnixMicros(elapsed_micros_ + offset_micros_); }
  void Sleep(absl::Duration duration) override { Advance(duration); }

  // Lets time pass, so that delayed tasks come due.
  void Advance(absl::Duration duration) { elapsed_micros_ += absl::ToInt64Microseconds(duration); }
  // Sets the wall clock forward or back. No time passes, so delayed tasks are not affected.
  void Jump(absl::Duration change) { offset_micros_ += absl::ToInt64Microseconds(change); }
  // All the time that has passed. It never goes back.
  absl::Duration Elapsed() override { return absl::Microseconds(elapsed_micros_.load()); }

 private:
  std::atomic<int64_t> elapsed_micros_ = 0;
  std::atomic<int64_t> offset_micros_ = 1'700'000'000'000'000;
};

}  // namespace winnow::test
