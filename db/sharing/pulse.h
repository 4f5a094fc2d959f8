#pragma once

#include <optional>

#include "db/sharing/deferred_events.h"
#include "db/tree/read_state.h"
#include "util/executor.h"

namespace winnow {

// Shows the peers that this process runs, until the executor stops. It also has the store's upkeep
// follow them, so that a process which makes no calls lets go of dead files, and takes up the jobs
// that they leave.
inline void StartPulse(ReadState& state, DeferredEvents& events, Executor& executor) {
  executor.Post(Executor::Lane::kLog, SharedLock::kPulseInterval, [&] {
    state.peers->Pulse();
    if (!state.peers->is_up_to_date()) state.bell->Ring();
    if (!events.empty())
      CatchOutOfMemory([&] { executor.PostHint(Executor::Lane::kLog, [&] { events.Deliver(); }); });
    return std::optional(SharedLock::kPulseInterval);
  });
}

}  // namespace winnow
