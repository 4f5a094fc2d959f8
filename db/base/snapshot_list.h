#pragma once

#include <algorithm>
#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "db/base/bell.h"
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
  Sequence oldest_sequence() const { return StripeOf(0).sequence; }

  // Snapshots divide sequences into stripes, and every reader sees a stripe whole or not at all.
  // This gives the stripe of `sequence`: its last sequence, and the time of the first reader that
  // sees it. What has expired by then has done so for all who do.
  Moment StripeOf(Sequence sequence) const {
    const auto snapshot = std::ranges::lower_bound(snapshots, sequence, {}, &Moment::sequence);
    return snapshot == snapshots.end() ? Moment{kMaxSequence, time} : *snapshot;
  }

  std::vector<Moment> snapshots = {};  // Oldest first.
  Micros time = 0;                     // The present.
};

// A store's live snapshots. Thread-safe.
class SnapshotList {
 public:
  // Both must outlive this list. Snapshots need not.
  SnapshotList(const std::atomic<Sequence>& last_visible, StoreClock& clock, ForkWatch fork,
               std::shared_ptr<Bell> bell)
      : last_visible_(last_visible),
        clock_(clock),
        shared_(std::make_shared<Shared>(fork, std::move(bell))) {}

  struct Taken {
    Moment moment = {};
    std::shared_ptr<const ReadView> view = nullptr;  // Null if any view will do.
  };

  // Of the present. Flushes and merges leave what it sees in every later view.
  Snapshot Take();
  // One that keeps its own view, since the processes that merge know nothing of it. If that is an
  // error, so is each read with it.
  Snapshot Keep(absl::StatusOr<Taken> taken);
  // Null if the snapshot is not from this list.
  const absl::StatusOr<Taken>* Find(const Snapshot& snapshot) const;
  // A snapshot is either in the result, or later than all that was written before the call.
  Horizon CurrentHorizon() const;

 private:
  friend struct Snapshot::Registration;

  struct Shared {
    Shared(ForkWatch fork, std::shared_ptr<Bell> bell) : fork(fork), bell(std::move(bell)) {}

    const ForkWatch fork;
    const std::shared_ptr<Bell> bell;  // Rung as a snapshot ends.
    std::mutex mutex;
    std::list<Moment> moments;  // Oldest first.
  };

  const std::atomic<Sequence>& last_visible_;
  StoreClock& clock_;
  const std::shared_ptr<Shared> shared_;
};

}  // namespace winnow
