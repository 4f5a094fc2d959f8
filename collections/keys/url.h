#pragma once

#include <string>
#include <string_view>

namespace winnow {

// As Normalization describes it.
std::string NormalizeUrl(std::string_view text);

}  // namespace winnow
