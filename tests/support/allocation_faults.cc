#include "tests/support/allocation_faults.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace winnow::test {
namespace {

thread_local uint64_t thread_allocations = 0;

std::atomic<bool> is_failing = false;
std::atomic<uint64_t> counted = 0;
std::atomic<uint64_t> first_failure = 0;
std::atomic<uint64_t> end_of_failures = 0;

void* AllocateOrNull(size_t bytes, size_t alignment) noexcept {
  ++thread_allocations;
  if (is_failing && !SparedAllocations::active()) {
    const uint64_t number = ++counted;
    if (number >= first_failure && number < end_of_failures) return nullptr;
  }
  void* memory = nullptr;
  return posix_memalign(&memory, alignment, std::max<size_t>(bytes, 1)) == 0 ? memory : nullptr;
}

void* AllocateOrThrow(size_t bytes, size_t alignment) {
  if (void* memory = AllocateOrNull(bytes, alignment)) return memory;
  throw std::bad_alloc();
}

constexpr size_t kUsualAlignment = __STDCPP_DEFAULT_NEW_ALIGNMENT__;

}  // namespace

FailingAllocations::FailingAllocations(uint64_t nth, uint64_t count) {
  counted = 0;
  first_failure = nth;
  end_of_failures = nth + count;
  is_failing = true;
}

FailingAllocations::~FailingAllocations() { is_failing = false; }

uint64_t FailingAllocations::allocations() { return counted; }
bool FailingAllocations::any_failed() { return counted >= first_failure; }

uint64_t AllocationsOfThisThread() { return thread_allocations; }

}  // namespace winnow::test

// The array forms call these, except under a sanitizer, which then keeps them to itself.
void* operator new(size_t bytes) {
  return winnow::test::AllocateOrThrow(bytes, winnow::test::kUsualAlignment);
}
void* operator new(size_t bytes, std::align_val_t alignment) {
  return winnow::test::AllocateOrThrow(bytes, static_cast<size_t>(alignment));
}
void* operator new(size_t bytes, const std::nothrow_t&) noexcept {
  return winnow::test::AllocateOrNull(bytes, winnow::test::kUsualAlignment);
}
void* operator new(size_t bytes, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  return winnow::test::AllocateOrNull(bytes, static_cast<size_t>(alignment));
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, size_t, std::align_val_t) noexcept { std::free(memory); }
