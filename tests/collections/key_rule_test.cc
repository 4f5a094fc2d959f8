#include "winnow/key_rule.h"

#include "tests/collections/set_fixture.h"
#include "winnow/cause.h"
#include "winnow/frontier.h"

namespace winnow::test {
namespace {

const KeyRule kFolded = {.normalize = Normalization{.letter_case = true}};
const KeyRule kFoldedAndHashed = {.normalize = Normalization{.letter_case = true}, .hash = true};

using SetWithRule = EitherSet;
INSTANTIATE_TEST_SUITE_P(, SetWithRule, testing::Values("", "named"), KindOfSet);

TEST_P(SetWithRule, AppliesItInEveryCallAndAfterAKill) {
  EXPECT_EQ(Need(OpenIt({.key_rule = kFoldedAndHashed}).AddMany({"Ann", "ANN"})), (Flags{1, 0}));
  Kill();
  Open();
  Set set = OpenIt();
  EXPECT_FALSE(Need(set.Add("aNN")));
  EXPECT_TRUE(Need(set.Contains("anN")));
  EXPECT_TRUE(Need(set.Explain("anN")).found);
  EXPECT_EQ(Need(set.FirstValues({"Bo", "BO"}, {"1", "2"})).back(), "1");
  EXPECT_EQ(Need(set.Get("bO")), "1");
  EXPECT_EQ(Need(set.NewClaim().AddMany({"BO", "Cy", "CY"})), (Flags{0, 1, 0}));
  EXPECT_TRUE(Need(set.Discard("BO")));
  EXPECT_EQ(ItemsOf(set), Names{DigestOf("ann")});
  EXPECT_TRUE(Need(OpenIt({.takes_stored_keys = true}).Contains(DigestOf("ann"))));
}

TEST_P(SetWithRule, TakesAFirstRuleOnlyWhileEmpty) {
  Set set = OpenIt();
  Need(set.Add("Ann"));
  const absl::Status refusal = Set::Open(*db_, GetParam(), {.key_rule = kFolded}).status();
  EXPECT_EQ(CauseOf(refusal), Cause::kOtherKeyRule);
  EXPECT_THAT(std::string(refusal.message()), testing::HasSubstr("normalised: case"));
  Need(set.Clear());
  EXPECT_EQ(OpenIt({.key_rule = kFolded}).key_rule(), kFolded);
  const KeyRule plain = {.normalize = Normalization()};
  EXPECT_EQ(CauseOf(Set::Open(*db_, GetParam(), {.key_rule = plain}).status()),
            Cause::kOtherKeyRule);
  EXPECT_FALSE(Frontier::Open(*db_, GetParam()).ok());
  EXPECT_EQ(OpenIt({.key_rule = plain, .rekey = true}).key_rule(), KeyRule());
}

TEST_F(SetFixture, KeysThatWereNeverUsedAsASetTakeTheRuleOfTheNextRun) {
  Put("ann", "");
  EXPECT_FALSE(Need(OpenSet("", {.key_rule = kFolded}).Add("ANN")));
}

TEST_F(SetFixture, AUnionHashesEachItemOnce) {
  Set plain = OpenSet("plain");
  Set hashed = OpenSet("hashed", {.key_rule = kFoldedAndHashed});
  Set both = OpenSet("both", {.key_rule = kFoldedAndHashed});
  Need(plain.Add("Ann"));
  Need(hashed.Add("Bo"));
  Need(both.Update(plain));
  Need(both.Update(hashed));
  EXPECT_EQ(Need(both.ContainsMany({"ANN", "BO"})), (Flags{1, 1}));
  EXPECT_TRUE(absl::IsFailedPrecondition(plain.Update(hashed)));
}

}  // namespace
}  // namespace winnow::test
