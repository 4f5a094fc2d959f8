#include <map>

#include "db/memtable/memtable.h"
#include "db/merge/merged_cursor.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/sim_random.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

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
      batch.Put(key, "");
      model.emplace_hint(model.lower_bound(key), key, model.size() + 1);
    }
    memtable->Apply(BatchAccess::ChangesOf(batch), memtable->last_sequence() + 1);
    std::vector<std::unique_ptr<Cursor>> cursors;
    memtable->AddCursors(cursors);
    ASSERT_LE(cursors.size(), 3);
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
  for (const uint64_t keys : {2000, 20000}) {
    const auto memtable = Memtable::Create(16 << 20, 0).value();
    WriteBatch batch;
    for (uint64_t i = 0; i < keys; ++i) batch.Put(CollidingKey(i), "");
    memtable->Apply(BatchAccess::ChangesOf(batch), 1);
    EXPECT_LE(memtable->LongestChain(), 12);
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
