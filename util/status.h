// Building and passing on absl::Status.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define WINNOW_RETURN_IF_ERROR(expression)                                                    \
  do {                                                                                        \
    if (absl::Status winnow_status = (expression); !winnow_status.ok()) return winnow_status; \
  } while (false)

#define WINNOW_JOIN_TOKENS(a, b) a##b
#define WINNOW_JOIN(a, b) WINNOW_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define WINNOW_ASSIGN_OR_RETURN(target, expression)         \
  auto WINNOW_JOIN(winnow_result, __LINE__) = (expression); \
  if (!WINNOW_JOIN(winnow_result, __LINE__).ok())           \
    return WINNOW_JOIN(winnow_result, __LINE__).status();   \
  target = *std::move(WINNOW_JOIN(winnow_result, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace winnow {

// Older Abseil has a string_view of its own. These two convert, and do nothing where it has not.
inline absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view MessageOf(const absl::Status& status) {
  return {status.message().data(), status.message().size()};
}

// absl::StrCat that takes std::string_view too.
template <typename... Pieces>
std::string Cat(const Pieces&... pieces) {
  const auto adapt = []<typename Piece>(const Piece& piece) -> decltype(auto) {
    if constexpr (std::is_same_v<Piece, std::string_view>) {
      return ToAbsl(piece);
    } else {
      return (piece);
    }
  };
  return absl::StrCat(adapt(pieces)...);
}

// The same error with "`context`: " before its message.
inline absl::Status WithContext(std::string_view context, const absl::Status& status) {
  return status.ok() ? status : absl::Status(status.code(), Cat(context, ": ", MessageOf(status)));
}

}  // namespace winnow
