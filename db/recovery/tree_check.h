#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "table/sorted_run.h"
#include "winnow/verify.h"

namespace winnow {

// Lists each table that breaks the rule on which reads rely: of two changes to a key, the one in
// the earlier table is the newer. The tables come in the manifest's order, and each must be sound
// by itself.
absl::StatusOr<std::vector<Damage>> CheckTableOrder(std::span<const TableRef> tables);

}  // namespace winnow
