#include "collections/made_keys.h"

#include <cstddef>
#include <utility>

#include "util/status.h"

namespace winnow {

absl::Status MadeKeys::Make(const Set::State& set, std::span<const std::string_view>& items) {
  const KeyRule& rule = set.description.key_rule;
  WINNOW_RETURN_IF_ERROR(set.CheckIsExact());
  std::vector<size_t> sizes;
  sizes.reserve(items.size());
  for (const std::string_view item : items) {
    const std::string key = rule.KeyOf(item);
    joined_ += key;
    sizes.push_back(key.size());
  }
  keys_.reserve(items.size());
  const char* next = joined_.data();
  for (const size_t size : sizes) keys_.emplace_back(std::exchange(next, next + size), size);
  items = keys_;
  return absl::OkStatus();
}

}  // namespace winnow
