// Building and passing on absl::Status.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "winnow/cause.h"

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

absl::Status WithCause(Cause cause, absl::Status error);

// The same error, with its cause and its file, in other words. It shares no memory with `error`.
absl::Status Reworded(const absl::Status& error, std::string_view message);

// The same error under another code.
absl::Status WithCode(absl::StatusCode code, const absl::Status& error);

// The same error with "`context`: " before its message.
inline absl::Status WithContext(std::string_view context, const absl::Status& status) {
  return status.ok() ? status : Reworded(status, Cat(context, ": ", MessageOf(status)));
}

// The same error, for which DamagedFileOf gives `path` if it is damage.
absl::Status WithFile(std::string_view path, absl::Status status);

// Both of those.
inline absl::Status InFile(std::string_view path, const absl::Status& status) {
  return WithFile(path, WithContext(path, status));
}

// DataLoss in the file at `path`, with the fault's pieces as Cat joins them.
template <typename... Pieces>
absl::Status DamageError(std::string_view path, const Pieces&... fault) {
  return InFile(path, absl::DataLossError(Cat(fault...)));
}

// Whether a file's bytes are wrong, or the disk cannot read them. Other I/O errors, such as a stale
// NFS handle or a loop of links, say nothing about a file's bytes.
inline bool IsDamage(const absl::Status& error) { return CauseOf(error) == Cause::kDamage; }

[[gnu::cold]] absl::Status OutOfMemoryError(std::string_view message = "out of memory") noexcept;

}  // namespace winnow
