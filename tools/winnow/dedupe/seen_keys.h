#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "winnow/near_set.h"
#include "winnow/set.h"

namespace winnow::tools {

// An exact set or one of near-duplicates, as a run of `dedupe` or `query` uses it.
class SeenKeys {
 public:
  struct Answers {
    std::vector<uint8_t> is_new = {};
    // Only for near-duplicates: the id of the text that each key matched.
    std::vector<std::optional<std::string>> matches = {};
  };

  // If it `claims`, a claim holds each key that is new, until Commit.
  SeenKeys(std::variant<Set, NearSet> set, bool claims) : set_(std::move(set)), claims_(claims) {}

  bool takes_ids() const { return std::holds_alternative<NearSet>(set_); }
  absl::StatusOr<Answers> Ask(const std::vector<std::string_view>& keys,
                              const std::vector<std::string_view>& ids);
  absl::Status Commit();

 private:
  std::variant<Set, NearSet> set_;
  bool claims_;
  std::optional<Claim> claim_;
};

}  // namespace winnow::tools
