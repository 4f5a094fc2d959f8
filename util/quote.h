#pragma once

#include <string>

#include "absl/strings/escaping.h"
#include "util/status.h"

namespace winnow {

// Enough of a key or value to recognise it by, escaped for a message.
inline std::string QuoteStart(std::string_view bytes) {
  constexpr size_t kMostBytes = 64;
  return Cat("\"", absl::CHexEscape(ToAbsl(bytes.substr(0, kMostBytes))),
             bytes.size() > kMostBytes ? "\"..." : "\"");
}

}  // namespace winnow
