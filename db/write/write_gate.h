#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "db/compaction/scheduler.h"
#include "db/tree/installer.h"
#include "db/tree/memory_budget.h"
#include "util/status.h"

namespace winnow {

// Holds writers back when background work cannot keep up. Used by one writer at a time.
//
// It watches the number of sorted runs that wait to be merged, since each makes reads slower. It
// also refuses writes once the store has outgrown its memory budget.
class WriteGate {
 public:
  WriteGate(const Tuning& tuning, const Installer& installer, const MemoryBudget& budget,
            Scheduler& scheduler, Clock& clock, EventReporter events, StoreCounters& counters)
      : tuning_(tuning),
        installer_(installer),
        budget_(budget),
        scheduler_(scheduler),
        clock_(clock),
        events_(std::move(events)),
        counters_(counters) {}

  // Delays a write of `bytes`, the more the larger the backlog is, and at last until that shrinks.
  absl::Status Admit(size_t bytes) {
    WINNOW_RETURN_IF_ERROR(budget_.CheckIndexesFit());
    return scheduler_.backlog_runs() < tuning_.slowdown_runs ? absl::OkStatus() : Throttle(bytes);
  }

  // Waits until no memtable is waiting for a flush.
  absl::Status AwaitFlush();

 private:
  absl::Status Throttle(size_t bytes);
  absl::Status Stall(std::string_view reason, absl::FunctionRef<absl::Status()> wait);

  const Tuning tuning_;
  const Installer& installer_;
  const MemoryBudget& budget_;
  Scheduler& scheduler_;
  Clock& clock_;
  const EventReporter events_;
  StoreCounters& counters_;
  absl::Duration delay_owed_;
};

}  // namespace winnow
