#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "db/base/membership.h"
#include "util/clock.h"

namespace winnow {

// A lock among the peers of a shared store, which passes on when its holder dies. It belongs to the
// process, which must keep its own threads apart. Any of them may call Pulse.
class SharedLock {
 public:
  // A holder whose pulse stays the same for this long is taken to be stopped. The first is for
  // Take, and the second for TakeOver.
  static constexpr absl::Duration kLongestWait = absl::Seconds(5);
  static constexpr absl::Duration kTimeToTakeOver = absl::Milliseconds(600);
  static constexpr absl::Duration kPulseInterval = absl::Milliseconds(100);

  SharedLock(const std::string& directory, const Membership& self, SharedLockWords& words,
             Clock& clock)
      : directory_(directory), self_(self), words_(words), clock_(clock) {}

  // For a lock that guards something. It waits for as long as the holder runs, and is Unavailable
  // if that one is stopped.
  absl::Status Take() {
    return words_.next.load(std::memory_order_relaxed) == 0 && TakeFrom(0) ? absl::OkStatus()
                                                                           : Await();
  }
  // The same with no waiting.
  bool TryTake();
  // For a lock that only keeps peers from doing the same work, and so can be taken from a holder
  // that is stopped. It does not wait, and returns whether this process has the lock.
  bool TakeOver();
  // Does nothing unless this process has it.
  void Release() noexcept;

  // Asks the holder to let go soon, and the others to let this process have it next.
  void Request() {
    if (words_.holder != 0) words_.next = self_.id();
  }
  bool is_requested() const { return IsAnother(words_.next); }

  // Whether a holder has died with it, and so may have left its work half done.
  bool is_abandoned() const { return words_.is_abandoned.load(std::memory_order_relaxed) != 0; }
  void NoteTidied() { words_.is_abandoned = 0; }

  void Pulse() {
    if (words_.holder == self_.id()) ++words_.pulse;
  }

 private:
  bool IsAnother(PeerId peer) const { return peer != 0 && peer != self_.id(); }
  bool TakeFrom(PeerId holder) {
    if (!words_.holder.compare_exchange_strong(holder, self_.id())) return false;
    words_.pulse.store(words_.pulse.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    return true;
  }
  bool TakeIfDead(PeerId holder);
  absl::Status Await();
  // For how long `holder` has been seen to have the lock, with no change in its pulse.
  absl::Duration TimeWithoutPulse(PeerId holder);

  const std::string& directory_;
  const Membership& self_;
  SharedLockWords& words_;
  Clock& clock_;

  PeerId seen_holder_ = 0;
  uint64_t seen_pulse_ = 0;
  absl::Duration seen_at_;
  absl::Duration time_without_pulse_;
};

}  // namespace winnow
