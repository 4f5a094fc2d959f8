#pragma once

#include <memory>

#include "absl/status/status.h"
#include "db/base/bell.h"
#include "db/base/membership.h"
#include "db/format/key_space.h"
#include "table/entry.h"

namespace winnow {

// The claims that a store's live writers have begun and not ended. A claim that is neither here nor
// committed has been released, or its process has died. Thread-safe.
class OpenClaims {
 public:
  virtual ~OpenClaims() = default;

  // Call in the turn to write, before the claim's first entry is written.
  virtual absl::Status Begin(ClaimId claim, const KeySpace& space) = 0;
  // For one that this process began.
  virtual void Release(ClaimId claim) = 0;
  // Call in the turn to write.
  virtual void ReleaseAllIn(const KeySpace& space) = 0;

  // Call before its commit is written. A write that fails may still appear after a crash, so from
  // here on the claim's entries are kept even if it is released.
  virtual void BeginCommit(ClaimId claim) = 0;
  // `sequence` is that of the commit's last change.
  virtual void FinishCommit(ClaimId claim, Sequence sequence) = 0;

  virtual bool IsOpen(ClaimId claim) const = 0;
  virtual bool MayYetCommit(ClaimId claim) const = 0;
  virtual bool empty() const = 0;
  virtual bool HasAnyIn(const KeySpace& space) const = 0;
  virtual Sequence last_commit() const = 0;
};

// For a store with one writer, and for one that is shared. `bell` is rung as a claim is released.
std::unique_ptr<OpenClaims> NewLocalClaims(Bell& bell);
std::unique_ptr<OpenClaims> NewSharedClaims(Bell& bell, const Membership& self);

}  // namespace winnow
