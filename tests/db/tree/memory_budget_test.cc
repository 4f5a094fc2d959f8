#include "db/tree/memory_budget.h"

#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

using testing::HasSubstr;

class Budget : public StoreFixture {
 protected:
  Budget() { options_ = {.memory_budget = kLeastMemoryBudget}; }

  absl::Status AddKeys(uint64_t count) {
    WriteBatch batch;
    for (; count > 0; --count) {
      batch.Put(NumberKey(Scattered(keys_++, 1 << 30)), "");
      if (batch.count() < 100) continue;
      WINNOW_RETURN_IF_ERROR(db_->Write(batch));
      batch.Clear();
    }
    return db_->WaitForCompaction();
  }

  Stats StatsAfterReads() {
    for (uint64_t i = 0; i < std::min<uint64_t>(keys_, 2000); ++i) {
      EXPECT_EQ(Get(NumberKey(Scattered(i, 1 << 30))), "");
    }
    return db_->GetStats();
  }

  uint64_t keys_ = 0;
};

TEST_F(Budget, FiltersNarrowAsTheStoreGrows) {
  // Wide filters reach the budget with few keys.
  options_.filter.bits_per_key = 30;
  Open();
  std::vector<Stats> sizes;
  for (const uint64_t keys : {40'000, 80'000, 140'000}) {
    ASSERT_OK(AddKeys(keys));
    const Stats& stats = sizes.emplace_back(StatsAfterReads());
    EXPECT_LE(stats.filter_memory_bytes + stats.index_memory_bytes +
                  stats.block_cache_memory_bytes + 3 * stats.memtable_memory_bytes,
              options_.memory_budget);
  }
  EXPECT_GT(sizes[1].filter_bits_per_key, 29);
  EXPECT_LE(sizes[2].block_cache_memory_bytes, options_.memory_budget / 16);
  EXPECT_LT(sizes[2].filter_bits_per_key, 24);
  EXPECT_GT(sizes[2].filter_bits_per_key, 15);
}

TEST_F(Budget, OneThatTheIndexesOutgrowRefusesWritesAndOpensAndLosesNothing) {
  tuning_.block_bytes = 1;
  Open();
  absl::Status status;
  while (status.ok() && keys_ < 1'000'000) status = AddKeys(100);
  EXPECT_TRUE(absl::IsResourceExhausted(status)) << status;
  EXPECT_THAT(status.ToString(), HasSubstr("option memory_budget is 1048576"));
  keys_ -= 100;
  StatsAfterReads();

  status = TryOpen();
  EXPECT_TRUE(absl::IsResourceExhausted(status)) << status;
  EXPECT_THAT(status.ToString(), HasSubstr("open the store with a larger budget"));
  options_.memory_budget *= 2;
  Open();
  EXPECT_EQ(Need(ScanAll(*db_)).size(), keys_);
}

TEST_F(Budget, ManyIteratorsShareTheRoomForReadingAhead) {
  Open();
  FillEven(4000, true, 100);
  Need(db_->Compact());
  const auto longest_read = [&](Iterator& iterator) {
    files_->TraceReads();
    for (iterator.SeekToFirst(); iterator.Valid();) iterator.Next();
    return std::ranges::max(files_->TakeReads(), {}, &TracedRead::bytes).bytes;
  };
  std::vector<std::unique_ptr<Iterator>> iterators;
  uint64_t bytes = 0;
  while (iterators.size() < 20) bytes += longest_read(*iterators.emplace_back(db_->NewIterator()));
  EXPECT_LT(bytes, options_.memory_budget / 32 + 20 * 3000);
  iterators.clear();
  EXPECT_GT(longest_read(*db_->NewIterator()), 8000);
}

TEST_F(Budget, ATinyOneIsRefused) {
  options_.memory_budget = 256;
  EXPECT_THAT(TryOpen().ToString(), HasSubstr("memory_budget is 256, but must be 0 or at least"));
}

}  // namespace
}  // namespace winnow::test
