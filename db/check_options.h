#pragma once

#include "absl/status/status.h"
#include "winnow/options.h"

namespace winnow {

// InvalidArgument, naming the option, if one makes no sense.
absl::Status CheckOptions(const Options& options);

}  // namespace winnow
