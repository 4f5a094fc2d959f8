#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "absl/status/statusor.h"
#include "db/tree/read_view.h"

namespace winnow {

// The value files that have a dead byte. With a `range`, only those that may have one of a key in
// it, which takes reading them.
absl::StatusOr<std::set<uint64_t>> FilesWithDeadValues(const ReadView& view,
                                                       const std::optional<KeyRange>& range);

}  // namespace winnow
