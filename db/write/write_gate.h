#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "db/compaction/scheduler.h"
#include "db/tree/installer.h"

namespace winnow {

// Holds writers back when background work cannot keep up. Used by one writer at a time.
//
// It watches level 0 alone. The picker works on the fullest level first, so debt anywhere in the
// tree shows there, and writers go on as soon as level 0 drains.
class WriteGate {
 public:
  WriteGate(const Tuning& tuning, const Installer& installer, Scheduler& scheduler, Clock& clock,
            EventReporter events, StoreCounters& counters)
      : tuning_(tuning),
        installer_(installer),
        scheduler_(scheduler),
        clock_(clock),
        events_(std::move(events)),
        counters_(counters) {}

  // Delays a write of `bytes`, the more the fuller level 0 is, and at last until it drains.
  absl::Status Admit(size_t bytes) {
    const bool clear = installer_.level0_tables() < tuning_.level0_slowdown_tables;
    return clear || !tuning_.automatic_compaction ? absl::OkStatus() : Throttle(bytes);
  }

  // Waits until no memtable is waiting for a flush.
  absl::Status AwaitFlush();

 private:
  absl::Status Throttle(size_t bytes);
  absl::Status Stall(std::string_view reason, absl::FunctionRef<absl::Status()> wait);

  const Tuning tuning_;
  const Installer& installer_;
  Scheduler& scheduler_;
  Clock& clock_;
  const EventReporter events_;
  StoreCounters& counters_;
  absl::Duration delay_owed_;
};

}  // namespace winnow
