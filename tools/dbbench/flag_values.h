// Parsers that check a flag's value as they store it.
#pragma once

#include <string_view>
#include <type_traits>

#include "tools/common/command_line.h"
#include "tools/common/text.h"
#include "tools/common/units.h"

namespace winnow::bench {

using Parser = tools::Command::Parser;

// A number from `least` to `most`. `Target` may be an optional.
template <typename Number, typename Target>
Parser NumberIn(Number least, Number most, Target* target) {
  return [=](std::string_view text) {
    std::conditional_t<std::is_integral_v<Number>, int64_t, double> number = 0;
    WINNOW_RETURN_IF_ERROR(tools::ParseArgument(text, &number));
    using Wide = decltype(number);
    if (!(number >= static_cast<Wide>(least) && number <= static_cast<Wide>(most))) {
      return absl::InvalidArgumentError(
          Cat(tools::Quoted(text), " is not from ", least, " to ", most));
    }
    *target = static_cast<Number>(number);
    return absl::OkStatus();
  };
}

inline Parser SizeIn(size_t least, size_t most, size_t* target) {
  return [=](std::string_view text) -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(*target, tools::ParseSize(text));
    if (*target >= least && *target <= most) return absl::OkStatus();
    return absl::InvalidArgumentError(Cat(tools::Quoted(text), " is not from ",
                                          tools::FormatSize(least), " to ",
                                          tools::FormatSize(most)));
  };
}

}  // namespace winnow::bench
