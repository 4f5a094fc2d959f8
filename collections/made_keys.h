#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "collections/set_state.h"

namespace winnow {

// Holds the keys that a set's rule has made from the items of one call.
class MadeKeys {
 public:
  MadeKeys() = default;
  MadeKeys(const MadeKeys&) = delete;

  // Points `items` at their keys. FailedPrecondition for a set of near-duplicates, which has none.
  absl::Status Replace(const Set::State& set, std::span<const std::string_view>& items) {
    return set.stores_items_as_given ? absl::OkStatus() : Make(set, items);
  }

 private:
  absl::Status Make(const Set::State& set, std::span<const std::string_view>& items);

  std::string joined_;
  std::vector<std::string_view> keys_;
};

}  // namespace winnow
