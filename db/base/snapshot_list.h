#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "db/base/store_clock.h"
#include "table/entry.h"
#include "util/fork.h"
#include "winnow/snapshot.h"

namespace winnow {

struct ReadView;

// A moment to read at: the last change to see, and the time by which to judge expiry.
struct Moment {
  Sequence sequence = 0;
  Micros time = 0;
};

Moment CurrentMoment(const std::atomic<Sequence>& last_visible, StoreClock& clock);

// What a flush or compaction must keep readable.
struct Horizon {
  Sequence oldest_sequence() const { return snapshots.empty() ? kMaxSequence : snapshots.front(); }

  std::vector<Sequence> snapshots = {};  // Ascending.
  Micros time = 0;                       // What has expired by now has done so for every reader.
  // Only for choosing a compaction: the claims whose entries a merge would keep even if they have
  // expired, and those whose entries it would drop.
  std::set<ClaimId> undecided_claims = {};
  std::set<ClaimId> abandoned_claims = {};
};

// A store's live snapshots. Thread-safe.
class SnapshotList {
 public:
  // Both must outlive this list. Snapshots need not.
  SnapshotList(const std::atomic<Sequence>& last_visible, StoreClock& clock, ForkWatch fork)
      : last_visible_(last_visible), clock_(clock), shared_(std::make_shared<Shared>(fork)) {}

  struct Taken {
    Moment moment;
    const ReadView* view;  // Null if any view will do.
  };

  // A read-only store's snapshot must keep its `view`, since the writer knows nothing of it.
  Snapshot Take(std::shared_ptr<const ReadView> view);
  // None if the snapshot is not from this list.
  std::optional<Taken> Find(const Snapshot& snapshot) const;
  // A snapshot is either in the result, or later than all that was written before the call.
  Horizon CurrentHorizon() const;

 private:
  friend struct Snapshot::Registration;

  struct Shared {
    explicit Shared(ForkWatch fork) : fork(fork) {}

    const ForkWatch fork;
    std::mutex mutex;
    std::list<Moment> moments;  // Oldest first.
  };

  const std::atomic<Sequence>& last_visible_;
  StoreClock& clock_;
  const std::shared_ptr<Shared> shared_;
};

}  // namespace winnow
