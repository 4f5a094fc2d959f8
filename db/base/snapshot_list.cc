#include "db/base/snapshot_list.h"

#include <utility>

namespace winnow {

struct Snapshot::Registration {
  explicit Registration(std::shared_ptr<SnapshotList::Shared> list) : list(std::move(list)) {}
  Registration(const Registration&) = delete;
  ~Registration() {
    if (list->fork.has_forked()) {
      Abandon(std::pair(std::move(list), std::move(view)));
      return;
    }
    const std::lock_guard lock(list->mutex);
    if (moment) list->moments.erase(*moment);
    list->bell->Ring();
  }

  std::shared_ptr<SnapshotList::Shared> list;
  std::optional<std::list<Moment>::iterator> moment;
  std::shared_ptr<const ReadView> view;
};

Moment CurrentMoment(const std::atomic<Sequence>& last_visible, StoreClock& clock) {
  while (true) {
    // Time first: by a later time, a key that was renewed in between would look expired.
    const Micros time = clock.Now();
    const Sequence sequence = last_visible.load();
    if (time > 0 || !clock.is_running()) return {sequence, time};
  }
}

Snapshot SnapshotList::Take(std::shared_ptr<const ReadView> view) {
  auto registration = std::make_shared<Snapshot::Registration>(shared_);
  registration->view = std::move(view);
  const std::lock_guard lock(shared_->mutex);
  registration->moment =
      shared_->moments.insert(shared_->moments.end(), CurrentMoment(last_visible_, clock_));
  return Snapshot(std::move(registration));
}

std::optional<SnapshotList::Taken> SnapshotList::Find(const Snapshot& snapshot) const {
  const auto& registration = snapshot.registration_;
  if (registration == nullptr || registration->list != shared_) return std::nullopt;
  return Taken{**registration->moment, registration->view.get()};
}

Horizon SnapshotList::CurrentHorizon() const {
  const std::lock_guard lock(shared_->mutex);
  return {{shared_->moments.begin(), shared_->moments.end()}, clock_.Now()};
}

}  // namespace winnow
