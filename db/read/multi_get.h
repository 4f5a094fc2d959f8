#pragma once

#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "db/read/lookup.h"

namespace winnow {

// Hears of the key at `index`: the finished lookup if it was found or a claim holds it, or else why
// it could not be read.
using OnKeyFound = absl::FunctionRef<void(size_t index, const Lookup&)>;
using OnKeyFailed = absl::FunctionRef<void(size_t index, const absl::Status&)>;

// Whether that lookup should load a large value.
using WantsValue = absl::FunctionRef<bool(size_t index)>;

// Looks up many keys so that their cache misses overlap, and so do their reads from the disk.
// Nothing is called for any other absent key.
void LookUpAll(const ReadScope& scope, std::span<const std::string_view> keys,
               WantsValue wants_value, OnKeyFound on_found, OnKeyFailed on_failed);

}  // namespace winnow
