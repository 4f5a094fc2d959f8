#pragma once

#include <atomic>
#include <cstdint>

namespace winnow {

// Adds to a counter that other threads only read, without the cost of a locked instruction.
inline void AddAsOnlyWriter(std::atomic<uint64_t>& counter, uint64_t amount) {
  counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

}  // namespace winnow
