#include "tests/simulator/model.h"

#include <gtest/gtest.h>

namespace winnow::test {
namespace {

ChangeList PutEach(std::string_view keys) {
  ChangeList changes;
  for (const char key : keys) changes.push_back({.key = {key}});
  return changes;
}

// "a" is durable; the batches "bc" and "d" are acknowledged; "x" failed before them, "y" after.
bool MayRecoverTo(std::string_view keys, bool lost_power) {
  History history;
  history.Acknowledge(PutEach("a"));
  history.MarkDurable();
  history.Fail(PutEach("x"));
  history.Acknowledge(PutEach("bc"));
  history.Acknowledge(PutEach("d"));
  history.Fail(PutEach("y"));
  Contents found;
  Apply(PutEach(keys), found);
  return !history.Recover(found, absl::UnixEpoch(), lost_power).has_value();
}

TEST(History, AllowsOnlyPrefixesOfWholeBatchesAfterAPowerLoss) {
  for (const char* keys : {"a", "abc", "abcd", "abcdy"}) EXPECT_TRUE(MayRecoverTo(keys, true));
  for (const char* keys : {"", "ab", "ad", "abcy", "abcdx", "abcdz"}) {
    EXPECT_FALSE(MayRecoverTo(keys, true)) << keys;
  }
}

TEST(History, AllowsNoLossAfterAKill) {
  EXPECT_TRUE(MayRecoverTo("abcd", false));
  EXPECT_TRUE(MayRecoverTo("abcdy", false));
  EXPECT_FALSE(MayRecoverTo("abc", false));
}

}  // namespace
}  // namespace winnow::test
