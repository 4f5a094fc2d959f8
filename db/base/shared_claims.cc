// The open claims of a store that is shared. Each has a place in the header, which counts for as
// long as its owner lives. Only the holder of the turn fills a place, or frees another's.
#include <algorithm>
#include <bit>
#include <memory>
#include <span>

#include "db/base/open_claims.h"
#include "util/hash.h"
#include "util/status.h"

namespace winnow {
namespace {

class SharedClaims final : public OpenClaims {
 public:
  SharedClaims(Bell& bell, const Membership& self)
      : bell_(bell), self_(self), header_(self.header()) {}

  absl::Status Begin(ClaimId claim, const KeySpace& space) override {
    SharedClaim* place = FindFreePlace();
    if (place == nullptr) {
      return absl::ResourceExhaustedError(Cat("a shared store can have only ", kMaxSharedClaims,
                                              " open claims; commit or release some"));
    }
    place->owner = self_.id();
    place->space = HashOf(space);
    self_.Publish(place->claim, claim);
    return absl::OkStatus();
  }

  void Release(ClaimId claim) override {
    for (SharedClaim& place : places()) {
      ClaimId expected = claim;
      if (place.claim == claim && place.owner == self_.id() && !self_.has_left() &&
          place.claim.compare_exchange_strong(expected, 0)) {
        break;
      }
    }
    bell_.Ring();
  }

  void ReleaseAllIn(const KeySpace& space) override {
    const uint64_t hash = HashOf(space);
    for (SharedClaim& place : places()) {
      if (place.space == hash) self_.Publish(place.claim, 0);
    }
  }

  // The end of the turn takes this back. If the write has failed by then, the log is broken.
  void BeginCommit(ClaimId claim) override { self_.Publish(header_.committing_claim, claim); }

  void FinishCommit(ClaimId claim, Sequence sequence) override {
    self_.Publish(header_.last_commit, sequence);
    Release(claim);
  }

  bool IsOpen(ClaimId claim) const override {
    return IsAnyOpen([&](const SharedClaim& place) { return place.claim == claim; });
  }

  // In the order in which a commit passes through them.
  bool MayYetCommit(ClaimId claim) const override {
    return IsOpen(claim) || header_.committing_claim == claim || header_.is_broken != 0;
  }

  bool empty() const override {
    return !IsAnyOpen([](const SharedClaim& place) { return place.claim != 0; });
  }

  bool HasAnyIn(const KeySpace& space) const override {
    return IsAnyOpen([hash = HashOf(space)](const SharedClaim& place) {
      return place.claim != 0 && place.space == hash;
    });
  }

  Sequence last_commit() const override { return header_.last_commit; }

 private:
  static uint64_t HashOf(const KeySpace& space) { return Checksum(space.tag()); }

  std::span<SharedClaim> places() const {
    return std::span(header_.claims).first(std::min<size_t>(header_.claim_count, kMaxSharedClaims));
  }

  template <typename Matches>
  bool IsAnyOpen(const Matches& matches) const {
    return std::ranges::any_of(places(), [&](const SharedClaim& place) {
      return matches(place) && self_.IsAlive(place.owner);
    });
  }

  // Null if there is none. The dead are looked for each time that the table is about to double.
  SharedClaim* FindFreePlace() {
    static_assert(std::has_single_bit(kMaxSharedClaims));
    while (places().size() > 1 && places().back().claim == 0) --header_.claim_count;
    const std::span<SharedClaim> used = places();
    auto place = std::ranges::find(used, ClaimId{0},
                                   [](const SharedClaim& each) { return each.claim.load(); });
    if (place == used.end() && std::has_single_bit(used.size())) {
      for (auto each = used.begin(); each != used.end(); ++each) {
        if (!self_.IsAlive(each->owner)) (place = each)->claim = 0;
      }
    }
    if (place != used.end()) return &*place;
    if (used.size() == kMaxSharedClaims) return nullptr;
    SharedClaim& added = header_.claims[used.size()];
    added.claim = 0;
    ++header_.claim_count;
    return &added;
  }

  Bell& bell_;
  const Membership& self_;
  SharedHeader& header_;
};

}  // namespace

std::unique_ptr<OpenClaims> NewSharedClaims(Bell& bell, const Membership& self) {
  return std::make_unique<SharedClaims>(bell, self);
}

}  // namespace winnow
