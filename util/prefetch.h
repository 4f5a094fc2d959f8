#pragma once

#include <cstddef>

namespace winnow {

inline constexpr size_t kCacheLineBytes = 64;

// Starts to bring the line at `address` into the cache. Any address is safe.
[[gnu::always_inline]] inline void FetchLine(const void* address) {
  __builtin_prefetch(address);
  // GCC takes a function that only prefetches to have no effect, and drops the calls to it.
  asm volatile("" : : "r"(address));
}

// The same for each line of `size` bytes, but for a last one that they only spill into.
[[gnu::always_inline]] inline void FetchLines(const void* address, size_t size) {
  for (size_t at = 0; at < size; at += kCacheLineBytes) {
    FetchLine(static_cast<const char*>(address) + at);
  }
}

}  // namespace winnow
