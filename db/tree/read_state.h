#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "db/base/open_claims.h"
#include "db/base/snapshot_list.h"
#include "db/tree/view_publisher.h"

namespace winnow {

// Where a store's two sides meet: the write side publishes here, and the read side reads from here.
// Each part is thread-safe.
struct ReadState {
  // A copy of a read-only store is as good as the original, if no thread could have been using it.
  ReadState(std::shared_ptr<Clock> wall_clock, bool read_only)
      : fork(read_only ? ForkWatch::Forks::kAmongThreads : ForkWatch::Forks::kAll),
        clock(std::move(wall_clock)) {}

  // After a fork, nothing else of the store may be touched, or destroyed.
  const ForkWatch fork;
  ViewPublisher views;
  // Raised by the writer once a group's changes are all in the memtable. In a read-only store it is
  // kMaxSequence, because there a view never changes, and so is a moment by itself.
  alignas(kCacheLineBytes) std::atomic<Sequence> last_visible = 0;
  alignas(kCacheLineBytes) StoreClock clock;
  const std::shared_ptr<Bell> bell = std::make_shared<Bell>();
  SnapshotList snapshots{last_visible, clock, fork, bell};
  OpenClaims claims{*bell};
};

}  // namespace winnow
