// What a present key costs, and what a set takes, counted at two sizes.
#include <string>
#include <vector>

#include "tests/fixture/store_fixture.h"
#include "util/hash.h"

namespace winnow::test {
namespace {

class CellLookups : public StoreFixture {
 protected:
  static std::string Url(uint64_t i) {
    return Cat("https://www.example.com/articles/", 1'000'000 + i / 500, "/page-", 100 + i % 500,
               Mix(i) % 2 == 0 ? ".html" : "/comments");
  }

  void FillSet(uint64_t count) {
    StartAfresh();
    options_.write_buffer_size = 32 << 20;
    Open();
    for (uint64_t i = 0; i < count; ++i) Need(db_->Put(Url(Scattered(i, count)), ""));
    Flush();
  }

  std::vector<TracedRead> ReadsOf(uint64_t i) {
    files_->TraceReads();
    EXPECT_EQ(Get(Url(i)), "");
    return files_->TakeReads();
  }
};

TEST_F(CellLookups, APresentKeyReadsOneSmallCellAndTheSetTakesLittleMemory) {
  for (const uint64_t count : {20'000, 200'000}) {
    FillSet(count);
    for (uint64_t i = 0; i < count; i += count / 1000 + 1) {
      const std::vector<TracedRead> reads = ReadsOf(i);
      ASSERT_EQ(reads.size(), 1) << i;
      ASSERT_LE(reads.front().bytes, 256);
    }
    const Stats stats = db_->GetStats();
    EXPECT_LT(stats.filter_memory_bytes + stats.index_memory_bytes, 2.3 * count);
    EXPECT_LT(stats.table_bytes, 11 * count);
  }
}

TEST_F(CellLookups, ALimitOnMemoryDropsTheHintsBeforeAnyOfTheFilter) {
  FillSet(20'000);
  const Stats unlimited = db_->GetStats();
  options_.filter.memory_limit = unlimited.filter_memory_bytes + 100;
  Open();
  EXPECT_EQ(db_->GetStats().filter_memory_bytes, unlimited.filter_memory_bytes);
  EXPECT_LT(db_->GetStats().index_memory_bytes, unlimited.index_memory_bytes - 20'000 / 3);
  for (uint64_t i = 0; i < 20'000; i += 21) {
    const std::vector<TracedRead> reads = ReadsOf(i);
    ASSERT_EQ(reads.size(), 1) << i;
    ASSERT_LE(reads.front().bytes, 6 << 10);
  }
}

TEST_F(CellLookups, ABatchFindsWhatSingleLookupsFindWhateverTheFiltersSay) {
  files_->AllowMappings();
  tuning_.automatic_compaction = false;
  for (const double bits : {0.0, 2.0, 9.0}) {
    StartAfresh();
    options_.filter.bits_per_key = bits;
    Open();
    // More runs than a lookup starts probes for, and a memtable.
    for (uint64_t run = 0; run < 11; ++run) {
      Flush();
      for (uint64_t i = run; i < 14'000; i += 13) Put(Url(i), Cat(run));
      Put(Url(0), Cat(run));
    }
    std::vector<std::string> keys;
    for (uint64_t i = 0; i < 3000; ++i) keys.push_back(Url(Scattered(i, 14'000)));
    const std::vector<DB::GetResult> results = db_->MultiGet(keys);
    for (size_t i = 0; i < keys.size(); ++i) {
      const auto stored = acknowledged_.find(keys[i]);
      ASSERT_EQ(Need(results[i]).value_or(""),
                stored == acknowledged_.end() ? "" : stored->second.value);
    }
  }
}

}  // namespace
}  // namespace winnow::test
