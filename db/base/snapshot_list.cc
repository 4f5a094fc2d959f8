#include "db/base/snapshot_list.h"

#include <optional>
#include <utility>

namespace winnow {

struct Snapshot::Registration {
  explicit Registration(std::shared_ptr<SnapshotList::Shared> list) : list(std::move(list)) {}
  Registration(const Registration&) = delete;
  ~Registration() {
    if (list->fork.has_forked()) {
      Abandon(std::pair(std::move(list), std::move(taken)));
      return;
    }
    const std::lock_guard lock(list->mutex);
    if (place) list->moments.erase(*place);
    list->bell->Ring();
  }

  std::shared_ptr<SnapshotList::Shared> list;
  std::optional<std::list<Moment>::iterator> place;
  absl::StatusOr<SnapshotList::Taken> taken = SnapshotList::Taken();
};

Moment CurrentMoment(const std::atomic<Sequence>& last_visible, StoreClock& clock) {
  while (true) {
    // Time first: by a later time, a key that was renewed in between would look expired.
    const Micros time = clock.Now();
    const Sequence sequence = last_visible.load();
    if (time > 0 || !clock.is_running()) return {sequence, time};
  }
}

Snapshot SnapshotList::Take() {
  auto registration = std::make_shared<Snapshot::Registration>(shared_);
  const std::lock_guard lock(shared_->mutex);
  registration->taken->moment = CurrentMoment(last_visible_, clock_);
  registration->place =
      shared_->moments.insert(shared_->moments.end(), registration->taken->moment);
  return Snapshot(std::move(registration));
}

Snapshot SnapshotList::Keep(absl::StatusOr<Taken> taken) {
  auto registration = std::make_shared<Snapshot::Registration>(shared_);
  registration->taken = std::move(taken);
  return Snapshot(std::move(registration));
}

const absl::StatusOr<SnapshotList::Taken>* SnapshotList::Find(const Snapshot& snapshot) const {
  const auto& registration = snapshot.registration_;
  return registration == nullptr || registration->list != shared_ ? nullptr : &registration->taken;
}

Horizon SnapshotList::CurrentHorizon() const {
  const std::lock_guard lock(shared_->mutex);
  return {{shared_->moments.begin(), shared_->moments.end()}, clock_.Now()};
}

}  // namespace winnow
