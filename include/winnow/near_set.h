// A set of texts in a store, for asking "have I seen nearly this before?".
//
//   auto pages = winnow::NearSet::Open(*db, "pages");
//   if (!pages.ok()) return pages.status();
//   winnow::NearSet::Match earlier = pages->Add(text, url);
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "winnow/set.h"

namespace winnow {

inline constexpr double kUsualNearThreshold = 0.8;
inline constexpr double kLeastNearThreshold = 0.1;
inline constexpr size_t kMaxTextIdBytes = 64 << 10;

// The similarity of two texts is the share that they have in common of all their runs of five
// words. They match if an estimate of it reaches the threshold. The set keeps no text, but only a
// signature and an id for each one that was new.
//
// It is one of the store's sets, which Set::List shows and Set::Drop forgets. Thread-safe, and
// cheap to copy. Each add is atomic.
class NearSet {
 public:
  // The id of the most similar text that matches, if any does.
  using Match = absl::StatusOr<std::optional<std::string>>;
  using Matches = Set::Values;

  // The threshold is `options.key_rule.near`, from kLeastNearThreshold to 1. With none, it is the
  // set's, or kUsualNearThreshold for a new one. An exact set that has items is FailedPrecondition.
  static absl::StatusOr<NearSet> Open(DB& db, std::string_view name = "", SetOptions options = {});

  double threshold() const;

  // These add each text that matches none before it, in the set, in a claim or in the same call.
  // Given a claim from NewClaim, they leave the new texts with that, as Claim::AddMany does.
  Match Add(std::string_view text, std::string_view id, Claim* claim = nullptr);
  Matches AddMany(const Items& texts, const Items& ids, Claim* claim = nullptr);
  Claim NewClaim() { return set_.NewClaim(); }

  // These add nothing, and do not see what claims hold.
  Match Find(std::string_view text) const;
  Matches FindMany(const Items& texts) const;

  // Forgets texts that were added as new, and returns how many. A mere match forgets nothing. It
  // may stop part of the way after an error.
  absl::StatusOr<uint64_t> DiscardMany(const Items& texts);
  absl::Status Clear() { return set_.Clear(); }
  // Of the texts that were new.
  absl::StatusOr<uint64_t> Count() const { return set_.Count(); }

 private:
  explicit NearSet(Set set) : set_(std::move(set)) {}

  Set set_;
};

}  // namespace winnow
