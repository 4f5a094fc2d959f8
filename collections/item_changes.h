// Adding items to a set and taking them out, with its count kept true.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "collections/set_state.h"

namespace winnow {

// Any way of adding items. Each other span is empty, or has an element for each item.
struct Addition {
  // InvalidArgument if an item, a value or the TTL is not allowed.
  absl::Status Check() const;
  // Of the items from `first` on, as many as one write should hold, and at least one.
  Addition PartFrom(size_t first) const;

  std::span<const std::string_view> items = {};
  std::span<const std::string_view> values = {};
  std::span<const std::optional<absl::Time>> expiries = {};
  std::optional<absl::Duration> ttl = {};
  IfPresent if_present = IfPresent::kKeep;

  // The answers.
  std::span<uint8_t> is_new = {};  // Never empty, and all 0 at first.
  std::span<std::optional<std::string>> first_values = {};
};

// What some changes do to a set's count.
struct CountChange {
  void ApplyTo(SetTally& tally) const;

  int64_t items = 0;
  bool voids_count = false;
};

// The items that a claim holds so far.
struct Holding {
  ClaimId claim = 0;
  CountChange count = {};
};

// One write. The items become members or, if `holding` is given, that claim's.
absl::Status AddItems(Set::State& set, const Addition& addition, Holding* holding);

// Any number of writes. After an error, the claim may hold some of the items.
absl::Status HoldItems(Set::State& set, const Addition& addition, Holding& holding);
absl::Status CommitItems(const Set::State& set, const Holding& holding);
void ReleaseItems(const Set::State& set, const Holding& holding);

// One write. Sets `was_member` for each item.
absl::Status DiscardItems(const Set::State& set, std::span<const std::string_view> items,
                          std::span<uint8_t> was_member);

}  // namespace winnow
