#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "db/base/snapshot_list.h"
#include "db/tree/view_publisher.h"

namespace winnow {

// Where a store's two sides meet: the write side publishes here, and the read side reads from here.
// Each part is thread-safe.
struct ReadState {
  explicit ReadState(std::shared_ptr<Clock> wall_clock) : clock(std::move(wall_clock)) {}

  ViewPublisher views;
  // Raised by the writer once a group's changes are all in the memtable.
  alignas(kCacheLineBytes) std::atomic<Sequence> last_visible = 0;
  alignas(kCacheLineBytes) StoreClock clock;
  SnapshotList snapshots{last_visible, clock};
};

}  // namespace winnow
