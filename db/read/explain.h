#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "db/read/lookup.h"
#include "winnow/stats.h"

namespace winnow {

// Runs an ordinary lookup with a tracer attached.
absl::StatusOr<Explanation> ExplainLookup(ReadScope scope, std::string_view key);

}  // namespace winnow
