#include <cstdlib>
#include <new>
#include <thread>

#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"

namespace {

thread_local uint64_t allocations = 0;

}  // namespace

// The array forms call these. The sanitizers replace every form themselves, so under one the count
// is only of these two, which containers and strings use.
void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void* operator new(size_t bytes, const std::nothrow_t&) noexcept {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace winnow::test {
namespace {

using Allocation = StoreFixture;

TEST_F(Allocation, AnAbsentKeyAllocatesNothingEvenOnANewThread) {
  options_.filter.bits_per_key = 24;
  Open();
  FillEven(20000, false);
  ASSERT_OK(db_->DeleteRange(NumberKey(100), NumberKey(200)));
  std::vector<std::string> absent;
  absent.reserve(1000);
  for (uint64_t i = 0; i < 1000; ++i) absent.push_back(Cat(NumberKey(40 * i + 1), "-long-suffix"));

  std::jthread([&] {
    std::string value;
    int found = 0;
    const uint64_t before = allocations;
    for (const std::string& key : absent) {
      found += db_->Get(key)->has_value() + *db_->Contains(key) + *db_->GetInto(key, &value);
    }
    EXPECT_EQ(allocations, before);
    EXPECT_EQ(found, 0);
    EXPECT_TRUE(*db_->GetInto(NumberKey(2), &value));
    EXPECT_GT(allocations, before);
  }).join();
  EXPECT_GT(db_->GetStats().filter_negatives, 2 * 3000);
}

}  // namespace
}  // namespace winnow::test
