#include "db/read/row_cache.h"

#include <atomic>
#include <string>
#include <thread>

#include "tests/fixture/store_fixture.h"
#include "util/hash.h"

namespace winnow::test {
namespace {

// A row cache that is used only for what tables lack.
class AbsentRows {
 public:
  explicit AbsentRows(size_t capacity_bytes) : rows_(capacity_bytes) {}

  void Add(uint64_t table, std::string_view key, uint64_t hash) {
    rows_.Add({table, key, hash}, nullptr);
  }
  bool Has(uint64_t table, std::string_view key, uint64_t hash) const {
    Entry entry;
    Scratch value;
    return rows_.Find({table, key, hash}, entry, value) == RowCache::Answer::kAbsent;
  }

 private:
  RowCache rows_;
};

TEST(RowCaching, TellsKeysAndTablesApartEvenWhereHashesCollide) {
  AbsentRows memory(4096);
  const std::string key("key\0", 4);
  EXPECT_FALSE(memory.Has(1, key, 7));
  memory.Add(1, key, 7);
  EXPECT_TRUE(memory.Has(1, key, 7));
  EXPECT_FALSE(memory.Has(2, key, 6));
  for (const std::string& other : {Cat(""), Cat("key"), key + '\0', Cat("key!")}) {
    EXPECT_FALSE(memory.Has(1, other, 7));
  }
}

TEST(RowCaching, ForgetsTheOldestAndRefusesWhatWouldCrowdOutMany) {
  AbsentRows memory(64 << 10);
  const auto has = [&](const std::string& key) { return memory.Has(1, key, HashKey(key)); };
  for (uint64_t i = 0; i < 10'000; ++i) memory.Add(1, NumberKey(i), HashKey(NumberKey(i)));
  const std::string huge(8 << 10, 'k');
  memory.Add(1, huge, HashKey(huge));
  EXPECT_FALSE(has(huge));
  EXPECT_FALSE(has(NumberKey(0)));
  for (uint64_t i = 9'800; i < 10'000; ++i) EXPECT_TRUE(has(NumberKey(i))) << i;
}

// A key's own bytes may look like another key's record, and lie where a forgotten one did.
TEST(RowCaching, NeverMistakesPartOfAKeyForARecord) {
  AbsentRows memory(4096);
  memory.Add(1, "filler!!", 100);
  memory.Add(1, "forgot!!", 7);
  std::string forged;
  AppendFixed(forged, uint64_t{1});
  AppendFixed(forged, uint64_t{UINT32_MAX} << 32 | 8);
  forged += "present!";
  for (size_t i = 0; i < 2000; ++i) {
    memory.Add(1, std::string(8 * (Mix(i) % 3), ' ') + forged, 100);
    ASSERT_FALSE(memory.Has(1, "present!", 7));
  }
}

TEST(RowCaching, ConcurrentReadersSeeOnlyKeysThatWereAdded) {
  AbsentRows memory(1024);
  std::atomic<bool> done = false;
  // Half of one key and half of the other would make the key that is asked about.
  std::jthread writer([&] {
    for (int i = 0; i < 50'000; ++i)
      memory.Add(1, i % 7 < 3 ? "aaaaaaaaaaaaaaaa" : "bbbbbbbbbbbbbbbb", 7);
    done = true;
  });
  while (!done) ASSERT_FALSE(memory.Has(1, "aaaaaaaabbbbbbbb", 7));
  EXPECT_TRUE(memory.Has(1, "bbbbbbbbbbbbbbbb", 7));
}

TEST(RowCaching, ConcurrentReadersSeeOnlyWholeEntries) {
  RowCache rows(16 << 10);
  const auto value_of = [](uint64_t i) { return std::string(i * 7 % 500, static_cast<char>(i)); };
  std::atomic<bool> done = false;
  const std::jthread writer([&] {
    for (uint64_t i = 0; i < 30'000; ++i) {
      const std::string value = value_of(i % 200);
      const Entry entry = {"key", value, i % 200, EntryKind::kExpiringPut, 5};
      rows.Add({i % 200, "key", 0}, &entry);
    }
    done = true;
  });
  uint64_t hits = 0;
  for (uint64_t i = 0; !done || i % 200 != 0 || hits == 0; ++i) {
    Entry entry;
    Scratch value;
    if (rows.Find({i % 200, "key", 0}, entry, value) == RowCache::Answer::kUnknown) continue;
    ++hits;
    ASSERT_EQ(std::tuple(entry.value, entry.sequence, entry.kind, entry.expiry),
              std::tuple(value_of(i % 200), i % 200, EntryKind::kExpiringPut, 5));
  }
}

class HotKeys : public StoreFixture {
 protected:
  HotKeys() {
    options_.block_cache_size = 1 << 20;
    options_.large_value_bytes = 0;
    files_->AllowMappings();
  }

  void ExpectOften(std::string_view key, std::string_view value, const Snapshot* at = nullptr) {
    for (int i = 0; i < 300; ++i) ASSERT_EQ(Get(key, at), value);
  }
};

TEST_F(HotKeys, AllReachTheRowCacheThoughTheyComeInACycle) {
  Open();
  Need(FillTable(0, 64));
  const auto hits_of_a_round = [&] {
    const uint64_t before = db_->GetStats().row_cache_hits;
    for (const auto& [key, stored] : acknowledged_) EXPECT_EQ(Get(key), stored.value);
    return db_->GetStats().row_cache_hits - before;
  };
  for (int round = 0; round < 300; ++round) hits_of_a_round();
  EXPECT_EQ(hits_of_a_round(), 64);
}

TEST_F(HotKeys, KeepTheirVersionsApartAndStillExpire) {
  options_.map_files = false;
  Open();
  Put("key", "old");
  const Snapshot snapshot = db_->GetSnapshot();
  Put("key", "new", {.ttl = absl::Hours(1)});
  Flush();
  ExpectOften("key", "old", &snapshot);
  ExpectOften("key", "new");
  ExpectOften("key", "old", &snapshot);
  EXPECT_GT(db_->GetStats().row_cache_hits, 0);
  clock_->Sleep(absl::Hours(2));
  ExpectOften("key", kAbsent);
}

TEST_F(HotKeys, MayHaveValuesOfAnySize) {
  Open();
  for (const size_t bytes : {0U, 511U, 4095U, 4096U, 4097U, 5000U})
    Put(Cat(bytes), Noise(1, bytes));
  Flush();
  for (const auto& [key, stored] : acknowledged_) ExpectOften(key, stored.value);
}

using RememberedFalsePositives = StoreFixture;

TEST_F(RememberedFalsePositives, CostNoSecondReadAndHideNoLaterWrite) {
  options_.filter.bits_per_key = 4;
  options_.block_cache_size = 4 << 20;
  Open();
  FillEven(10'000, false);
  Settle();
  EXPECT_GT(FalseReadsPerAbsentKey(10'000, 5000), 0.05);
  const Stats first = db_->GetStats();
  EXPECT_EQ(FalseReadsPerAbsentKey(10'000, 5000), 0);
  const Stats second = db_->GetStats();
  EXPECT_EQ(second.block_reads, first.block_reads);
  EXPECT_EQ(second.remembered_false_positives, first.filter_false_positives);
  EXPECT_EQ(second.filter_probes, second.filter_negatives + second.filter_false_positives);

  for (uint64_t i = 0; i < 5000; ++i) Put(Cat(NumberKey(2 * i + 1), 0), "new");
  Settle();
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(RememberedFalsePositives, DoNotIncludeAKeyThatIsTooNewForASnapshot) {
  Open();
  const Snapshot snapshot = db_->GetSnapshot();
  Put("key", "1");
  Flush();
  EXPECT_EQ(Get("key", &snapshot), kAbsent);
  EXPECT_EQ(Get("key"), "1");
}

}  // namespace
}  // namespace winnow::test
