// WINNOW_ASSERT states a precondition or an invariant: something that only a fault in Winnow can
// break, and never its input or a file. The tests and the simulator are built to check them. Other
// builds compile the condition, but do not evaluate it.
#pragma once

#include <cstdio>
#include <cstdlib>

namespace winnow {

#ifdef WINNOW_ASSERTIONS
inline constexpr bool kChecksAssertions = true;
#else
inline constexpr bool kChecksAssertions = false;
#endif

[[noreturn]] inline void FailAssertion(const char* file, int line, const char* condition) {
  std::fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, condition);
  std::abort();
}

}  // namespace winnow

#define WINNOW_ASSERT(condition)                                 \
  (::winnow::kChecksAssertions && !(condition)                   \
       ? ::winnow::FailAssertion(__FILE__, __LINE__, #condition) \
       : void())
