#include "bindings/valkey/store/leases.h"

#include <algorithm>

namespace winnow::valkey {
namespace {

constexpr std::chrono::seconds kSilentAfter{2};
constexpr std::chrono::seconds kTimeToReconnect{3};
// While a slot is being imported, the owner does not know yet that it should speak to this node.
constexpr std::chrono::hours kTimeToBeFound{1};
constexpr std::chrono::minutes kEndIsRemembered{2};

}  // namespace

void Leases::Attach(const std::string& claim, SetId set) {
  const auto [place, is_new] = open_.try_emplace(claim);
  Lease& lease = place->second;
  if (is_new) {
    lease.deadline = now_ + kTimeToBeFound;
    lease.has_ended = ended_.contains(claim);
  }
  lease.sets.insert(set);
}

void Leases::Detach(const std::string& claim, SetId set) {
  const auto found = open_.find(claim);
  if (found == open_.end()) return;
  found->second.sets.erase(set);
  if (found->second.sets.empty()) open_.erase(found);
}

void Leases::Hear(const std::string& claim, uint64_t client) {
  const auto found = open_.find(claim);
  if (found == open_.end()) return;
  found->second.client = client;
  found->second.heard = now_;
  found->second.deadline = now_ + lease_;
}

void Leases::NoteClientLeft(uint64_t client) {
  for (auto& [claim, lease] : open_) {
    if (lease.client != client) continue;
    lease.client.reset();
    lease.deadline = std::min<Duration>(lease.deadline, now_ + kTimeToReconnect);
  }
}

void Leases::End(const std::string& claim) {
  if (const auto found = open_.find(claim); found != open_.end()) found->second.has_ended = true;
  if (ended_.contains(claim)) return;
  ended_in_order_.emplace_back(now_, claim);
  ended_.insert(claim);
}

bool Leases::HasEnded(const std::string& claim) const {
  const auto found = open_.find(claim);
  return found == open_.end() ? ended_.contains(claim) : found->second.has_ended;
}

bool Leases::MeetOwner(const std::string& claim) {
  Lease& lease = open_.at(claim);
  if (lease.client && now_ - lease.heard < kSilentAfter) return true;
  lease.deadline = std::min(lease.deadline, now_ + lease_);
  return false;
}

bool Leases::Watch(const std::string& owner) {
  if (HasEnded(owner)) return false;
  Lease& lease = open_.try_emplace(owner, Lease{.deadline = now_ + lease_}).first->second;
  lease.deadline = std::min(lease.deadline, now_ + lease_);
  return true;
}

void Leases::Revive(const std::string& owner, uint64_t client) {
  ended_.erase(owner);
  open_[owner].has_ended = false;
  Hear(owner, client);
}

void Leases::Advance(Duration elapsed, bool is_replica) {
  now_ += elapsed;
  for (auto& [claim, lease] : open_) {
    if (is_replica) {
      lease.client.reset();
      lease.deadline = now_ + kTimeToBeFound;
    } else if (!lease.has_ended && now_ > lease.deadline) {
      End(claim);
    }
  }
  absl::erase_if(
      open_, [](const auto& each) { return each.second.has_ended && each.second.sets.empty(); });
  while (!ended_in_order_.empty() && now_ - ended_in_order_.front().first > kEndIsRemembered) {
    ended_.erase(ended_in_order_.front().second);
    ended_in_order_.pop_front();
  }
}

std::vector<std::pair<std::string, SetId>> Leases::Leftovers(size_t most) const {
  std::vector<std::pair<std::string, SetId>> leftovers;
  for (const auto& [claim, lease] : open_) {
    if (!lease.has_ended) continue;
    for (const SetId set : lease.sets) {
      if (leftovers.size() == most) return leftovers;
      leftovers.emplace_back(claim, set);
    }
  }
  return leftovers;
}

}  // namespace winnow::valkey
