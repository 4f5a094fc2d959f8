// Makes operator new fail on request. allocation_faults.cc replaces it in every test program.
#pragma once

#include <cstdint>
#include <limits>

namespace winnow::test {

// While one of these lives, the nth allocation on any thread fails, with `count` - 1 after it.
class FailingAllocations {
 public:
  static constexpr uint64_t kForever = std::numeric_limits<int32_t>::max();

  FailingAllocations(uint64_t nth, uint64_t count);
  FailingAllocations(const FailingAllocations&) = delete;
  ~FailingAllocations();

  // Of the latest one.
  static uint64_t allocations();
  static bool any_failed();
};

// While one of these lives, this thread's allocations are neither counted nor failed. The simulated
// machine uses it, since it stands for the kernel.
class SparedAllocations {
 public:
  SparedAllocations() { ++depth_; }
  SparedAllocations(const SparedAllocations&) : SparedAllocations() {}
  ~SparedAllocations() { --depth_; }

  static bool active() { return depth_ > 0; }

 private:
  static inline thread_local int depth_ = 0;
};

uint64_t AllocationsOfThisThread();

}  // namespace winnow::test
