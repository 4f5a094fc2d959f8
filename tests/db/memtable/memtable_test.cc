#include <map>

#include "db/memtable/memtable.h"
#include "db/merge/merged_cursor.h"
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

}  // namespace
}  // namespace winnow::test
