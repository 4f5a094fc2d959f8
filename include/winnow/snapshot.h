#pragma once

#include <memory>
#include <utility>

namespace winnow {

// One moment of a store, which stays readable until this object is destroyed. It judges expiry by
// the time at which it was made. It is safe to destroy after its DB.
class Snapshot {
 public:
  // Of no store: reading with it is FailedPrecondition, as with one that was moved from.
  Snapshot() = default;
  Snapshot(Snapshot&&) noexcept = default;
  Snapshot& operator=(Snapshot&&) noexcept = default;

 private:
  friend class SnapshotList;
  struct Registration;

  explicit Snapshot(std::shared_ptr<const Registration> registration)
      : registration_(std::move(registration)) {}

  std::shared_ptr<const Registration> registration_;
};

}  // namespace winnow
