// What a store notes about each of its sets, in KeySpace::Records.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "db/format/key_space.h"
#include "winnow/set.h"

namespace winnow {

// What is read only when a set is opened.
struct SetDescription {
  static constexpr std::string_view kKeyPrefix = "n";
  static std::string KeyOf(std::string_view name) { return std::string(kKeyPrefix).append(name); }
  static absl::StatusOr<SetDescription> Parse(std::string_view bytes);
  std::string Encode() const;
  bool operator==(const SetDescription&) const = default;

  KeySpace space() const { return number == 0 ? KeySpace() : KeySpace::Numbered(number); }

  // The sequence at which the set was made, so that no other ever has it; 0 for the set "".
  uint64_t number = 0;
  KeyRule key_rule = {};
  // Of a set of near-duplicates: the width of its bands, which a new threshold does not change.
  uint64_t band_places = 0;
};

// What each change to a set reads, and keeps true in the same write.
struct SetTally {
  static std::string KeyOf(uint64_t number) { return "t" + OrderedNumber(number); }
  static absl::StatusOr<SetTally> Parse(std::string_view bytes);
  std::string Encode() const;
  bool operator==(const SetTally&) const = default;

  // None once it cannot be kept, as when an item may expire.
  std::optional<uint64_t> count = {};
  absl::Duration ttl = absl::InfiniteDuration();
  // The value of kLastRepairRecord when the items were last counted. Under another, the count is
  // void.
  std::string last_repair = {};
};

}  // namespace winnow
