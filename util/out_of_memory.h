// Inside Winnow, running out of memory is std::bad_alloc, and code leaves its data whole when that
// passes through it. It becomes a Status at each public call, and in each background task.
#pragma once

#include <new>
#include <type_traits>

#include "absl/status/status.h"
#include "util/status.h"

namespace winnow {

// The error that `describe()` gives, or only its `code` if there is no memory for more.
template <typename Describe>
absl::Status ErrorWithoutThrowing(absl::StatusCode code, const Describe& describe) noexcept {
  try {
    return describe();
  } catch (const std::bad_alloc&) {
    return {code, {}};
  }
}

// Calls `work`, which returns a Status, a StatusOr or nothing. If memory runs out, the result is
// ResourceExhausted; work that returns nothing is just left unfinished.
template <typename Work>
[[gnu::always_inline]] inline auto CatchOutOfMemory(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    if constexpr (!std::is_void_v<decltype(work())>) return OutOfMemoryError();
  }
}

}  // namespace winnow
