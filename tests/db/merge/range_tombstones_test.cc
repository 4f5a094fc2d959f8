#include "db/merge/range_tombstones.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/sim_random.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

TEST(RangeTombstones, AFragmentHasTheNewestVisibleTombstoneOverAKey) {
  const uint64_t seed = TestSeed();
  SCOPED_TRACE(Cat("WINNOW_SEED=", seed));
  SimRandom random(seed);
  std::vector<RangeTombstone> all;
  for (Sequence sequence = 1; sequence <= 40; ++sequence) {
    const uint64_t begin = random.Below(100);
    all.push_back({{NumberKey(begin), NumberKey(begin + random.Between(1, 30))}, sequence});
  }
  const RangeTombstoneSets sets = {std::make_shared<RangeTombstoneSet>(all)};
  for (const Sequence visible : {0, 15, 40}) {
    for (uint64_t number = 0; number < 135; ++number) {
      const std::string key = NumberKey(number);
      Sequence expected = 0;
      for (const RangeTombstone& each : all) {
        if (each.sequence <= visible && each.range.Contains(key)) expected = each.sequence;
      }
      const TombstoneFragment fragment = FindFragment(sets, key, visible);
      ASSERT_EQ(fragment.sequence, expected);
      ASSERT_TRUE(fragment.Holds(key));
    }
  }
}

}  // namespace
}  // namespace winnow::test
