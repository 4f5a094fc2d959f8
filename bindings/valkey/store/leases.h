#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "bindings/valkey/store/stored_set.h"

namespace winnow::valkey {

// What this node knows of the owners of the claims that hold its items. None of it is stored or
// replicated. A claim that came from a file or another node is silent until its owner speaks here.
// Time passes only by Advance, so a server that was paused does not blame its clients.
class Leases {
 public:
  using Duration = std::chrono::steady_clock::duration;

  explicit Leases(Duration lease) : lease_(lease) {}

  // The claim has begun or ceased to hold items of the set.
  void Attach(const std::string& claim, SetId set);
  void Detach(const std::string& claim, SetId set);

  // Renews the lease, if the claim holds something and has not ended, and ties it to `client`.
  void Hear(const std::string& claim, uint64_t client);
  void NoteClientLeft(uint64_t client);
  // The end is remembered for a while, since a command of the claim's may still be on its way.
  void End(const std::string& claim);
  bool HasEnded(const std::string& claim) const;
  // For an add that finds an item held. Returns whether the owner is known to be alive.
  bool MeetOwner(const std::string& claim);

  // For the owner of a frontier's tasks, which is renewed as a claim is, but holds no items.
  // Returns whether it may be alive.
  bool Watch(const std::string& owner);
  // The same for one that is taking a task, and so is alive even if it had been given up.
  void Revive(const std::string& owner, uint64_t client);

  // Ends the claims whose time is up. A replica leaves that to its primary.
  void Advance(Duration elapsed, bool is_replica);
  // Some of the claims that have ended and still hold items, each with one of its sets.
  std::vector<std::pair<std::string, SetId>> Leftovers(size_t most) const;

  size_t size() const { return open_.size(); }

 private:
  struct Lease {
    absl::flat_hash_set<SetId> sets{};
    std::optional<uint64_t> client{};
    Duration heard{};
    Duration deadline{};
    bool has_ended = false;
  };

  const Duration lease_;
  Duration now_{};
  absl::flat_hash_map<std::string, Lease> open_;
  absl::flat_hash_set<std::string> ended_;
  std::deque<std::pair<Duration, std::string>> ended_in_order_;
};

}  // namespace winnow::valkey
