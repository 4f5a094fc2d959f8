#include "db/base/open_claims.h"

#include <algorithm>

namespace winnow {

void OpenClaims::Begin(ClaimId claim, const KeySpace& space) {
  const std::lock_guard lock(mutex_);
  open_.emplace(claim, space);
}

void OpenClaims::Release(ClaimId claim) {
  const std::lock_guard lock(mutex_);
  const auto oldest = open_.lower_bound(claim);
  if (oldest != open_.end() && oldest->first == claim) open_.erase(oldest);
  bell_.Ring();
}

void OpenClaims::ReleaseAllIn(const KeySpace& space) {
  const std::lock_guard lock(mutex_);
  std::erase_if(open_, [&](const auto& claim) { return claim.second == space; });
}

void OpenClaims::BeginCommit(ClaimId claim) {
  const std::lock_guard lock(mutex_);
  committing_.insert(claim);
}

void OpenClaims::FinishCommit(ClaimId claim, Sequence sequence) {
  const std::lock_guard lock(mutex_);
  open_.erase(claim);
  committing_.erase(claim);
  last_commit_ = sequence;
}

bool OpenClaims::IsOpen(ClaimId claim) const {
  const std::lock_guard lock(mutex_);
  return open_.contains(claim);
}

bool OpenClaims::MayYetCommit(ClaimId claim) const {
  const std::lock_guard lock(mutex_);
  return open_.contains(claim) || committing_.contains(claim);
}

bool OpenClaims::empty() const {
  const std::lock_guard lock(mutex_);
  return open_.empty();
}

bool OpenClaims::HasAnyIn(const KeySpace& space) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(open_, [&](const auto& claim) { return claim.second == space; });
}

Sequence OpenClaims::last_commit() const {
  const std::lock_guard lock(mutex_);
  return last_commit_;
}

}  // namespace winnow
