// One process's handle to a seen-set in a folder, in each engine. All keep an add that has returned
// through the death of the process, and none syncs for it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace winnow::tools::sharebench {

class SeenSet {
 public:
  virtual ~SeenSet() = default;
  // Returns whether the item is new.
  virtual absl::StatusOr<bool> Add(std::string_view item) = 0;
};

using OpenedSeenSet = absl::StatusOr<std::unique_ptr<SeenSet>>;

struct Contender {
  std::string_view name;
  bool can_share;
  OpenedSeenSet (*open)(const std::string& folder);
};

std::span<const Contender> Contenders();

}  // namespace winnow::tools::sharebench
