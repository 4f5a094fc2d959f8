#pragma once

#include "absl/status/statusor.h"
#include "db/recovery/inventory.h"
#include "winnow/verify.h"

namespace winnow {

// What Verify finds, with what Repair needs to act on it.
struct Survey {
  Inventory inventory = {};
  VerifyReport report = {};
};

absl::StatusOr<Survey> SurveyStore(const Folder& folder);

}  // namespace winnow
