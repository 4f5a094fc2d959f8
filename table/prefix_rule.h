#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "winnow/options.h"

namespace winnow {

// The prefix of `key` under `rule`, if it has one. Every key that starts with `key` has that same
// prefix, which is what makes it safe to ask a filter about a scan's prefix.
std::optional<std::string_view> PrefixOf(const PrefixRule& rule, std::string_view key);

// What a filter holds for a prefix. It differs from the hash of the same bytes as a key.
uint64_t HashPrefix(std::string_view prefix);

// Such as "first 8 bytes".
std::string DescribePrefixRule(const PrefixRule& rule);

}  // namespace winnow
