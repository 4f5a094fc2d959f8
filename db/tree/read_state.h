#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>

#include "db/base/open_claims.h"
#include "db/base/peers.h"
#include "db/base/snapshot_list.h"
#include "db/tree/view_publisher.h"

namespace winnow {

// Where a store's two sides meet: the write side publishes here, and the read side reads from here.
// Each part is thread-safe.
struct ReadState {
  // A copy of a read-only store is as good as the original, if no thread could have been using it.
  ReadState(std::shared_ptr<Clock> wall_clock, bool read_only,
            std::unique_ptr<Peers> all_peers = nullptr)
      : fork(read_only ? ForkWatch::Forks::kAmongThreads : ForkWatch::Forks::kAll),
        peers(std::move(all_peers)),
        clock(std::move(wall_clock), peers ? &peers->header().time : nullptr) {}

  // Makes every write that another process has finished visible here.
  absl::Status CatchUp() const {
    if (peers == nullptr) [[likely]] {
      return absl::OkStatus();
    }
    return peers->is_up_to_date() || views.closed() ? absl::OkStatus() : follow_peers();
  }

  // After a fork, nothing else of the store may be touched, or destroyed.
  const ForkWatch fork;
  const std::unique_ptr<Peers> peers;  // Null unless the store is shared.
  std::function<absl::Status()> follow_peers;
  ViewPublisher views;
  // Raised by the writer once a group's changes are all in the memtable. In a read-only store it is
  // kMaxSequence, because there a view never changes, and so is a moment by itself.
  alignas(kCacheLineBytes) std::atomic<Sequence> last_visible = 0;
  alignas(kCacheLineBytes) StoreClock clock;
  const std::shared_ptr<Bell> bell = std::make_shared<Bell>();
  SnapshotList snapshots{last_visible, clock, fork, bell};
  const std::unique_ptr<OpenClaims> claims =
      peers ? NewSharedClaims(*bell, peers->self()) : NewLocalClaims(*bell);
};

}  // namespace winnow
