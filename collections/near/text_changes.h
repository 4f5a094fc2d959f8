// Adding texts to a set of near-duplicates and taking them out, with its count kept true.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "collections/item_changes.h"
#include "collections/near/sketches.h"

namespace winnow {

// Sets each text's match, and makes those with none members or, if `holding` is given, that
// claim's. One text takes at most one write, and more texts may take several.
absl::Status AddTexts(const Set::State& set, const Sketches& texts,
                      std::span<const std::string_view> ids,
                      std::span<std::optional<std::string>> matches, Holding* holding);

// One write. Returns how many were members.
absl::StatusOr<uint64_t> DiscardTexts(const Set::State& set, const Sketches& texts);

}  // namespace winnow
