// Flags whose values are the names of enumerators.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "tools/common/command_line.h"
#include "tools/common/text.h"

namespace winnow::tools {

inline constexpr std::string_view kTableFilterNames[] = {"auto", "bloom", "ribbon", "none"};

// `names` are those of the enumerators, in their order. `Target` may be an optional.
template <typename Enum, typename Target>
Command::Parser OneOf(std::span<const std::string_view> names, Target* target) {
  return [=](std::string_view text) {
    std::string choices;
    for (size_t i = 0; i < names.size(); ++i) {
      if (names[i] == text) {
        *target = static_cast<Enum>(i);
        return absl::OkStatus();
      }
      choices += Cat(i == 0 ? "" : ", ", names[i]);
    }
    return absl::InvalidArgumentError(Cat(Quoted(text), " is not one of ", choices));
  };
}

}  // namespace winnow::tools
