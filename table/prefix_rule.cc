#include "table/prefix_rule.h"

#include "absl/strings/escaping.h"
#include "util/hash.h"
#include "util/status.h"

namespace winnow {

std::optional<std::string_view> PrefixOf(const PrefixRule& rule, std::string_view key) {
  if (rule.kind == PrefixRule::Kind::kFixedLength && key.size() >= rule.count) {
    return key.substr(0, rule.count);
  }
  if (rule.kind != PrefixRule::Kind::kDelimited) return std::nullopt;
  size_t end = 0;
  for (uint32_t seen = 0; seen < rule.count; ++seen, ++end) {
    end = key.find(rule.delimiter, end);
    if (end == std::string_view::npos) return std::nullopt;
  }
  return key.substr(0, end);
}

uint64_t HashPrefix(std::string_view prefix) { return Mix(~HashKey(prefix)); }

std::string DescribePrefixRule(const PrefixRule& rule) {
  switch (rule.kind) {
    case PrefixRule::Kind::kFixedLength:
      return Cat("first ", rule.count, " bytes");
    case PrefixRule::Kind::kDelimited:
      return Cat("up to occurrence ", rule.count, " of '", absl::CHexEscape({&rule.delimiter, 1}),
                 "'");
    default:
      return "none";
  }
}

}  // namespace winnow
