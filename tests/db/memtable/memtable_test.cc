#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <numeric>
#include <vector>

#include "absl/base/config.h"
#include "db/memtable/memtable.h"
#include "db/memtable/position_bounds.h"
#include "db/memtable/sort_by_head.h"
#include "db/merge/merged_cursor.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/sim_random.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

void Put(Memtable& memtable, std::string_view key) {
  WriteBatch batch;
  batch.Put(key, "");
  memtable.Apply(BatchAccess::ChangesOf(batch), memtable.last_sequence() + 1);
}

// The sequence of the entry that Find gives, or 0.
Sequence Found(const Memtable& memtable, std::string_view key, Sequence sequence) {
  Entry entry;
  if (!memtable.MayContain(HashKey(key))) return 0;
  return memtable.Find(key, sequence, entry) == Match::kFound ? entry.sequence : 0;
}

TEST(MemtableOrdering, StaysSortedWhenScansComeBetweenWrites) {
  const uint64_t seed = TestSeed();
  SCOPED_TRACE(Cat("WINNOW_SEED=", seed));
  SimRandom random(seed);
  const auto memtable = Memtable::Create(16 << 20, 0).value();
  std::multimap<std::string, Sequence> model;
  for (int round = 0; round < 60; ++round) {
    WriteBatch batch;
    for (uint64_t left = round == 0 ? 20000 : random.Pick({1, 1, 3, 200}); left > 0; --left) {
      // The shared prefix shrinks as the rounds go by, and heads often tie.
      std::string key(30 - round / 2, 'p');
      key.append(random.Pick({0, 8, 17}), '\0');
      if (!random.OneIn(50)) key += Cat(random.Below(3000));
      if (round % 20 == 0 && random.OneIn(200))
        key[random.Below(30 - round / 2)] = random.Pick({'o', 'q'});
      batch.Put(key, "");
      model.emplace_hint(model.lower_bound(key), key, model.size() + 1);
    }
    memtable->Apply(BatchAccess::ChangesOf(batch), memtable->last_sequence() + 1);
    std::vector<std::unique_ptr<Cursor>> cursors;
    memtable->AddCursors(cursors);
    ASSERT_LE(cursors.size(), 4);
    if (round % 6 != 0) continue;
    MergedCursor merged(std::move(cursors));
    merged.Seek({});
    for (const auto& [key, sequence] : model) {
      ASSERT_TRUE(merged.Valid() && merged.entry().key == key);
      ASSERT_EQ(merged.entry().sequence, sequence);
      merged.Step();
    }
    ASSERT_FALSE(merged.Valid());
  }
}

TEST(MemtableOrdering, SortsHeadsWhicheverBitsTheyDifferIn) {
  const uint64_t seed = TestSeed();
  SCOPED_TRACE(Cat("WINNOW_SEED=", seed));
  SimRandom random(seed);
  for (int round = 0; round < 200; ++round) {
    const uint64_t common = random.Next();
    const uint64_t varying = (random.Next() & random.Next()) >> random.Below(64)
                                                                    << random.Below(64);
    std::vector<SortItem> items(random.Below(random.Pick({60, 3000})));
    ArenaPosition position = 0;
    for (SortItem& item : items) item = {common ^ (random.Next() & varying), position++};
    const std::vector<SortItem> before = items;

    SortByHead(items);
    ASSERT_TRUE(std::ranges::is_sorted(items, {}, &SortItem::head));
    std::ranges::sort(items, {}, &SortItem::position);
    ASSERT_TRUE(std::ranges::equal(items, before, [](const SortItem& a, const SortItem& b) {
      return a.head == b.head && a.position == b.position;
    }));
  }
}

TEST(MemtableOrdering, FindsTheNextWantedPositionInFewSteps) {
  for (const size_t count : {5000, 500'000}) {
    std::vector<ArenaPosition> positions(count);
    std::iota(positions.begin(), positions.end(), 1);
    const size_t newest = count / 2 + 77;
    positions[newest] = 1'000'000;
    const PositionBounds bounds(positions);
    size_t steps = 0;
    const auto is_new = [&](PositionBounds::Bounds group) {
      ++steps;
      return group.greatest > count;
    };
    for (const bool forward : {true, false}) {
      EXPECT_EQ(bounds.Find(positions, 3, count - 3, forward, is_new), newest);
      EXPECT_EQ(bounds.Find(positions, 3, newest, forward, is_new), std::nullopt);
    }
    EXPECT_LT(steps, 1200) << count;
  }
}

TEST(MemtableVersions, AreSearchedInOrderOnlyWhenThereAreMany) {
  const auto memtable = Memtable::Create(1 << 20, 0).value();
  for (int i = 0; i < 3000; ++i) Put(*memtable, Cat("key", i % 3));
  const size_t unsorted_bytes = memtable->memory_bytes();
  EXPECT_EQ(Found(*memtable, "key0", 2990), 2989);
  EXPECT_EQ(memtable->memory_bytes(), unsorted_bytes);
  EXPECT_EQ(Found(*memtable, "key1", 1), 0);
  EXPECT_GT(memtable->memory_bytes(), unsorted_bytes);
  for (Sequence sequence = 3; sequence < 3000; ++sequence) {
    Put(*memtable, "key2");
    ASSERT_EQ(Found(*memtable, "key2", sequence), sequence / 3 * 3);
    ASSERT_EQ(Found(*memtable, "key2", 3000 + sequence / 2), 3000 + sequence / 2);
  }
}

TEST(MemtableIndexing, ConcurrentReadersMissNoKeyWhileItGrows) {
  for (int round = 0; round < 20; ++round) {
    const auto memtable = Memtable::Create(256 << 10, 0).value();
    constexpr Sequence kEntries = 600;
    std::atomic<Sequence> visible = 0;
    RunThreads(2, [&](int thread) {
      for (Sequence last = 0; last < kEntries; last = visible) {
        if (thread == 0) {
          Put(*memtable, Cat((last + 1) % 100));
          visible = last + 1;
        } else {
          ASSERT_EQ(Found(*memtable, Cat(last % 100), last), last);
        }
      }
    });
    EXPECT_TRUE(memtable->index().has_grown());
  }
}

// The memory that the kernel has given to the `bytes` from the page of `start` on.
size_t ResidentBytes(const char* start, size_t bytes) {
  const auto page = static_cast<size_t>(getpagesize());
  std::vector<unsigned char> pages(bytes / page);
  start -= reinterpret_cast<uintptr_t>(start) % page;
  if (mincore(const_cast<char*>(start), bytes, pages.data()) != 0) return 0;
  return page * static_cast<size_t>(std::ranges::count(pages, 1));
}

TEST(MemtableMemory, FollowsItsEntriesAndGoesBackToTheSystem) {
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
  GTEST_SKIP() << "buffers come from the heap under AddressSanitizer";
#endif
  constexpr size_t kBytes = 64 << 20;
  constexpr size_t kAlignment = 2 << 20;
  auto memtable = Memtable::Create(kBytes, 0).value();
  Put(*memtable, "first");
  Entry first;
  ASSERT_EQ(memtable->Find("first", 1, first), Match::kFound);
  const char* start = first.key.data() - reinterpret_cast<uintptr_t>(first.key.data()) % kAlignment;
  for (const auto& [keys, most_bytes] :
       {std::pair<uint64_t, size_t>{1, 128 << 10}, {2000, 256 << 10}, {100'000, 12 << 20}}) {
    while (memtable->last_sequence() < keys) Put(*memtable, NumberKey(memtable->last_sequence()));
    EXPECT_LE(memtable->memory_bytes(), most_bytes);
    EXPECT_LE(ResidentBytes(start, kBytes), memtable->memory_bytes());
    EXPECT_GE(ResidentBytes(start, kBytes), memtable->used_bytes());
  }
  memtable.reset();
  EXPECT_EQ(ResidentBytes(start, kBytes), 0);
}

// XXH3 multiplies bytes 8 to 15 of a key by its first eight, after it has xored those with a
// constant.
std::string CollidingKey(uint64_t number) {
  std::string key;
  AppendFixed<uint64_t>(key, 0xbe4ba423396cfeb8);
  AppendFixed(key, number);
  return key.append(16, 'x');
}

TEST(MemtableHashing, KeysWhoseFilterHashIsEqualStillSpreadOverTheBuckets) {
  ASSERT_EQ(HashKey(CollidingKey(1)), HashKey(CollidingKey(2)));
  for (const uint64_t keys : {3000, 30000}) {
    const auto memtable = Memtable::Create(16 << 20, 0).value();
    WriteBatch batch;
    for (uint64_t i = 0; i < keys; ++i) batch.Put(CollidingKey(i), "");
    memtable->Apply(BatchAccess::ChangesOf(batch), 1);
    EXPECT_LE(memtable->index().LongestChain(), 12);
  }
}

using CollidingKeys = StoreFixture;

TEST_F(CollidingKeys, AreFoundInTablesToo) {
  Open();
  for (uint64_t i = 0; i < 20000; ++i) Put(CollidingKey(2 * i), Cat(i));
  Settle();
  EXPECT_TRUE(HoldsAcknowledged());
  EXPECT_EQ(Get(CollidingKey(1)), kAbsent);
}

}  // namespace
}  // namespace winnow::test
