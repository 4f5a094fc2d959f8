#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "db/read/lookup.h"

namespace winnow {

using LookupResults = std::vector<absl::StatusOr<std::optional<std::string>>>;

// Looks up many keys so that their cache misses overlap, and reads each block that they need once.
LookupResults LookUpAll(const ReadScope& scope, std::span<const std::string_view> keys);

}  // namespace winnow
