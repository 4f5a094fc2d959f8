// The open claims of a store that has one writer.
#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "db/base/open_claims.h"

namespace winnow {
namespace {

class LocalClaims final : public OpenClaims {
 public:
  explicit LocalClaims(Bell& bell) : bell_(bell) {}

  absl::Status Begin(ClaimId claim, const KeySpace& space) override {
    const std::lock_guard lock(mutex_);
    open_.emplace(claim, space);
    return absl::OkStatus();
  }

  void Release(ClaimId claim) override {
    const std::lock_guard lock(mutex_);
    const auto oldest = open_.lower_bound(claim);
    if (oldest != open_.end() && oldest->first == claim) open_.erase(oldest);
    bell_.Ring();
  }

  void ReleaseAllIn(const KeySpace& space) override {
    const std::lock_guard lock(mutex_);
    std::erase_if(open_, [&](const auto& claim) { return claim.second == space; });
  }

  void BeginCommit(ClaimId claim) override {
    const std::lock_guard lock(mutex_);
    committing_.insert(claim);
  }

  void FinishCommit(ClaimId claim, Sequence sequence) override {
    const std::lock_guard lock(mutex_);
    open_.erase(claim);
    committing_.erase(claim);
    last_commit_ = sequence;
  }

  bool IsOpen(ClaimId claim) const override {
    const std::lock_guard lock(mutex_);
    return open_.contains(claim);
  }

  bool MayYetCommit(ClaimId claim) const override {
    const std::lock_guard lock(mutex_);
    return open_.contains(claim) || committing_.contains(claim);
  }

  bool empty() const override {
    const std::lock_guard lock(mutex_);
    return open_.empty();
  }

  bool HasAnyIn(const KeySpace& space) const override {
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(open_, [&](const auto& claim) { return claim.second == space; });
  }

  Sequence last_commit() const override {
    const std::lock_guard lock(mutex_);
    return last_commit_;
  }

 private:
  Bell& bell_;
  mutable std::mutex mutex_;
  // A claim whose first write failed is here for a moment beside the next to get its number.
  std::multimap<ClaimId, KeySpace> open_;
  std::set<ClaimId> committing_;
  Sequence last_commit_ = 0;
};

}  // namespace

std::unique_ptr<OpenClaims> NewLocalClaims(Bell& bell) {
  return std::make_unique<LocalClaims>(bell);
}

}  // namespace winnow
