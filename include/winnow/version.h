#pragma once

#include <string_view>

namespace winnow {

// CMake and pip read the version from this line.
inline constexpr std::string_view kVersion = "3.0.0";

}  // namespace winnow
