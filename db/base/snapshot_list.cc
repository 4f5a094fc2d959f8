#include "db/base/snapshot_list.h"

#include <utility>

namespace winnow {

struct Snapshot::Registration {
  Registration(std::shared_ptr<SnapshotList::Shared> list, std::list<Moment>::iterator moment)
      : list(std::move(list)), moment(moment) {}
  Registration(const Registration&) = delete;
  ~Registration() {
    const std::lock_guard lock(list->mutex);
    list->moments.erase(moment);
  }

  const std::shared_ptr<SnapshotList::Shared> list;
  const std::list<Moment>::iterator moment;
};

Snapshot SnapshotList::Take() {
  const std::lock_guard lock(shared_->mutex);
  // Time first: by a later time, a key that was renewed in between would look expired.
  const Micros time = clock_.Now();
  const auto moment = shared_->moments.insert(shared_->moments.end(), {last_visible_.load(), time});
  return Snapshot(std::make_shared<const Snapshot::Registration>(shared_, moment));
}

std::optional<Moment> SnapshotList::MomentOf(const Snapshot& snapshot) const {
  const auto& registration = snapshot.registration_;
  if (registration == nullptr || registration->list != shared_) return std::nullopt;
  return *registration->moment;
}

Horizon SnapshotList::CurrentHorizon() const {
  const std::lock_guard lock(shared_->mutex);
  Horizon horizon;
  horizon.time = shared_->moments.empty() ? clock_.Now() : shared_->moments.front().time;
  for (const Moment& moment : shared_->moments) horizon.snapshots.push_back(moment.sequence);
  return horizon;
}

}  // namespace winnow
