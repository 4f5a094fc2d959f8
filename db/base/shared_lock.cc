#include "db/base/shared_lock.h"

#include <algorithm>
#include <utility>

#include "util/status.h"

namespace winnow {
namespace {

// A write with no sync is over sooner than a process can sleep and wake, so a waiter first spins.
constexpr absl::Duration kLockSpinTime = absl::Microseconds(5);
// A peer that has waited this long goes next. The others wait as long again for it to come.
constexpr absl::Duration kFairWait = absl::Milliseconds(2);
// A holder that dies wakes nobody.
constexpr absl::Duration kTimeBetweenLooks = absl::Milliseconds(10);

}  // namespace

bool SharedLock::TryTake() {
  const PeerId holder = words_.holder;
  return holder == 0 ? TakeFrom(0) : TakeIfDead(holder);
}

bool SharedLock::TakeIfDead(PeerId holder) {
  if (self_.IsAlive(holder) || !TakeFrom(holder)) return false;
  words_.is_abandoned = 1;
  return true;
}

absl::Status SharedLock::Await() {
  const absl::Duration start = clock_.Elapsed();
  for (PeerId late = 0;;) {
    // A peer that was let go next and has not come may be dead or stopped.
    PeerId next = words_.next;
    const bool gives_way = IsAnother(next) && next != late;
    const auto take = [&] {
      return words_.holder.load(std::memory_order_relaxed) == 0 && TakeFrom(0);
    };
    bool is_taken = !gives_way && take();
    if (!gives_way && !is_taken) clock_.Spin(kLockSpinTime, [&] { return is_taken = take(); });

    const PeerId holder = words_.holder;
    if (is_taken || (holder != 0 && TakeIfDead(holder))) {
      if (!gives_way) words_.next.compare_exchange_strong(next, 0);
      return absl::OkStatus();
    }
    if (holder != 0 && TimeWithoutPulse(holder) >= kLongestWait) {
      return absl::UnavailableError(Cat(directory_, ": process ", Membership::ProcessOf(holder),
                                        " has been stopped in the middle of a write for over ",
                                        absl::FormatDuration(kLongestWait),
                                        "; no other can write until it goes on or dies"));
    }
    if (next == 0 && clock_.Elapsed() - start >= kFairWait) Request();

    words_.has_sleepers = 1;
    if (words_.holder == holder && (holder != 0 || gives_way)) {
      self_.file().Wait(words_.has_sleepers, 1, holder == 0 ? kFairWait : kTimeBetweenLooks);
      if (holder == 0) late = next;
    }
  }
}

bool SharedLock::TakeOver() {
  const PeerId holder = words_.holder;
  if (holder == self_.id()) return true;
  if (holder != 0 && self_.IsAlive(holder) && TimeWithoutPulse(holder) < kTimeToTakeOver)
    return false;
  // A request holds the others back only once, since whoever made it may be gone.
  return !IsAnother(words_.next.exchange(0)) && TakeFrom(holder);
}

void SharedLock::Release() noexcept {
  PeerId holder = self_.id();
  if (words_.holder.compare_exchange_strong(holder, 0) && words_.has_sleepers != 0) {
    words_.has_sleepers = 0;
    self_.file().Wake(words_.has_sleepers);
  }
}

absl::Duration SharedLock::TimeWithoutPulse(PeerId holder) {
  const absl::Duration now = clock_.Elapsed();
  const uint64_t pulse = words_.pulse;
  // After a longer gap, this process may have been stopped along with the holder.
  time_without_pulse_ += std::min(now - std::exchange(seen_at_, now), kPulseInterval);
  if (holder != seen_holder_ || pulse != seen_pulse_) {
    seen_holder_ = holder;
    seen_pulse_ = pulse;
    time_without_pulse_ = absl::ZeroDuration();
  }
  return time_without_pulse_;
}

}  // namespace winnow
