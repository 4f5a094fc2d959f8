#include <cstdlib>
#include <new>
#include <thread>

#include "tests/fixture/store_fixture.h"
#include "tests/support/allocation_faults.h"
#include "tests/support/test_util.h"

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
    const uint64_t before = AllocationsOfThisThread();
    for (const std::string& key : absent) {
      found += db_->Get(key)->has_value() + *db_->Contains(key) + *db_->GetInto(key, &value);
    }
    EXPECT_EQ(AllocationsOfThisThread(), before);
    EXPECT_EQ(found, 0);
    EXPECT_TRUE(*db_->GetInto(NumberKey(2), &value));
    EXPECT_GT(AllocationsOfThisThread(), before);
  }).join();
  EXPECT_GT(db_->GetStats().filter_negatives, 2 * 3000);
}

}  // namespace
}  // namespace winnow::test
