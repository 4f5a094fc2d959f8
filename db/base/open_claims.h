#pragma once

#include <map>
#include <mutex>
#include <set>

#include "db/base/bell.h"
#include "db/format/key_space.h"
#include "table/entry.h"

namespace winnow {

// The claims that this writer has begun and not ended. Only the folder's lock holder has any, so a
// claim that is neither here nor committed has been released, or its process has died. Thread-safe.
class OpenClaims {
 public:
  // `bell` is rung as a claim is released.
  explicit OpenClaims(Bell& bell) : bell_(bell) {}

  // Call before the claim's first entry is written.
  void Begin(ClaimId claim, const KeySpace& space);
  void Release(ClaimId claim);
  void ReleaseAllIn(const KeySpace& space);

  // Call before its commit is written. A write that fails may still appear after a crash, so from
  // here on the claim's entries are kept even if it is released.
  void BeginCommit(ClaimId claim);
  // `sequence` is that of the commit's last change.
  void FinishCommit(ClaimId claim, Sequence sequence);

  bool IsOpen(ClaimId claim) const;
  bool MayYetCommit(ClaimId claim) const;
  bool empty() const;
  bool HasAnyIn(const KeySpace& space) const;
  Sequence last_commit() const;

 private:
  Bell& bell_;
  mutable std::mutex mutex_;
  // A claim whose first write failed is here for a moment beside the next to get its number.
  std::multimap<ClaimId, KeySpace> open_;
  std::set<ClaimId> committing_;
  Sequence last_commit_ = 0;
};

}  // namespace winnow
