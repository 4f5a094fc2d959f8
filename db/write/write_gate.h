#pragma once

#include <cstddef>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "db/base/store_context.h"
#include "db/compaction/scheduler.h"
#include "db/tree/installer.h"

namespace winnow {

// Holds writers back when background work cannot keep up. Used by one writer at a time.
//
// It watches level 0 alone. The picker works on the fullest level first, so debt anywhere in the
// tree shows there, and writers go on as soon as level 0 drains.
class WriteGate {
 public:
  WriteGate(StoreContext& context, const Installer& installer, Scheduler& scheduler)
      : context_(context), installer_(installer), scheduler_(scheduler) {}

  // Delays a write of `bytes`, the more the fuller level 0 is, and at last until it drains.
  absl::Status Admit(size_t bytes) {
    const bool clear = installer_.level0_tables() < context_.tuning.level0_slowdown_tables;
    return clear || !context_.tuning.automatic_compaction ? absl::OkStatus() : Throttle(bytes);
  }

  // Waits until no memtable is waiting for a flush.
  absl::Status AwaitFlush(Scheduler::OnFailure on_failure);

 private:
  absl::Status Throttle(size_t bytes);
  absl::Status Stall(std::string_view reason, absl::FunctionRef<absl::Status()> wait);

  StoreContext& context_;
  const Installer& installer_;
  Scheduler& scheduler_;
  absl::Duration delay_owed_;
};

}  // namespace winnow
