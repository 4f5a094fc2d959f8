#include "winnow/near_set.h"

#include <atomic>
#include <cmath>
#include <optional>
#include <thread>

#include "collections/near/signature.h"
#include "tests/collections/set_fixture.h"
#include "util/hash.h"

namespace winnow::test {
namespace {

using MatchList = std::vector<std::optional<std::string>>;

// The words in [first, last) of an endless text in which none repeats.
std::string Passage(uint64_t first, uint64_t last) {
  std::string text;
  for (uint64_t word = first; word < last; ++word) text += Cat("w", word, " ");
  return text;
}

class NearSets : public SetFixture {
 protected:
  NearSet OpenNear(std::string_view name = "pages", const SetOptions& options = {}) {
    return Need(NearSet::Open(*db_, name, options));
  }
};

TEST(Signatures, AreTheSameWithAndWithoutVectorsAndNeverChange) {
  for (const uint64_t words : {0, 1, 5, 516, 517, 2000}) {
    EXPECT_EQ(SignatureOf(Passage(0, words)),
              SignatureOf(Passage(0, words), InstructionSet::kPortable));
  }
  uint64_t all = 0;
  for (const std::string& text : {Passage(0, 9), Cat("Short, É"), Cat("天地玄黄宇宙 ☺ Ωμέγα"),
                                  Cat(std::string(70, 'x'), "0123456789")}) {
    for (const uint32_t least : SignatureOf(text)) all = Mix(all + least);
  }
  EXPECT_EQ(all, 5698190784541248289u);
}

TEST_F(NearSets, FindPairsAtNineTenthsAndNotAtSixTenths) {
  // Of 190 shingles, a shift by 10 leaves 180 of 200 in common, and one by 47 leaves 143 of 237.
  constexpr uint64_t kPairs = 300;
  NearSet set = OpenNear();
  uint64_t found = 0, mistaken = 0;
  for (uint64_t at = 0; at < 1000 * kPairs; at += 1000) {
    ASSERT_EQ(Need(set.Add(Passage(at, at + 194), Cat(at))), std::nullopt);
    found += Need(set.Find(Passage(at + 10, at + 204))) == Cat(at);
    mistaken += Need(set.Find(Passage(at + 47, at + 241))).has_value();
  }
  EXPECT_GE(found, kPairs - 1);
  EXPECT_EQ(mistaken, 0u);
}

// Overlapping passages make chains, in which an answer depends on which earlier texts were new.
TEST_F(NearSets, AnswerABatchAsTheyWouldOneByOne) {
  for (uint64_t seed = 1; seed <= 3; ++seed) {
    SCOPED_TRACE(Cat("seed ", seed));
    NearSet single = OpenNear(Cat("single", seed)), batched = OpenNear(Cat("batched", seed));
    for (uint64_t round = 0, draw = seed; round < 3; ++round) {
      Names texts, ids;
      MatchList expected;
      for (size_t i = 0; i < (round == 0 ? 30 : 280); ++i) {
        const uint64_t at = (draw = Mix(draw)) % 600;
        texts.push_back(Passage(at, at + 50));
        ids.push_back(Cat(round, "/", i));
        const std::optional<std::string> found = Need(single.Find(texts.back()));
        expected.push_back(Need(single.Add(texts.back(), ids.back())));
        ASSERT_EQ(found, expected.back());
      }
      ASSERT_EQ(Need(batched.AddMany(texts, ids)), expected);
      ASSERT_EQ(Need(batched.Count()), Need(single.Count()));
    }
  }
}

TEST_F(NearSets, ReadNoMoreKeysForAPageAsItsBoilerplateSpreads) {
  NearSet set = OpenNear();
  const auto page = [](uint64_t number, uint64_t words) {
    return Passage(0, 75) + Passage(1000 * number, 1000 * number + words);
  };
  uint64_t found = 0;
  for (uint64_t number = 1; number <= 300; ++number) {
    const uint64_t before = db_->GetStats().keys_read;
    ASSERT_EQ(Need(set.Add(page(number, 30), Cat(number))), std::nullopt);
    ASSERT_LE(db_->GetStats().keys_read - before, 3 * 18u);
    found += Need(set.Find(page(number, 25))) == Cat(number);
  }
  EXPECT_GE(found, 298u);
  const Names copies(500, page(7, 30));
  const uint64_t logged = db_->GetStats().log_bytes_written;
  EXPECT_EQ(Need(set.AddMany(copies, Names(500, "copy"))), MatchList(500, "7"));
  EXPECT_EQ(db_->GetStats().log_bytes_written, logged);
}

TEST_F(NearSets, ForgetAClaimAtAKillAndKeepItOnceCommitted) {
  for (const bool commits : {false, true}) {
    NearSet set = OpenNear("");
    Claim claim = set.NewClaim();
    EXPECT_EQ(Need(set.Add(Passage(0, 200), "first", &claim)), std::nullopt);
    EXPECT_EQ(Need(set.Add(Passage(2, 202), "second")), "first");
    EXPECT_EQ(Need(set.Find(Passage(0, 200))), std::nullopt);
    EXPECT_TRUE(absl::IsInvalidArgument(OpenNear("other").Add("text", "id", &claim).status()));
    if (commits) Need(claim.Commit());
    Kill();
    Open();
    EXPECT_EQ(Need(OpenNear("").Find(Passage(2, 202))).has_value(), commits);
    EXPECT_EQ(Need(OpenNear("").Count()), commits ? 1u : 0u);
  }
}

TEST_F(NearSets, KeepAllOfABatchOrNoneAtAPowerLoss) {
  Names texts;
  for (uint64_t at = 0; at < 6000; at += 10) texts.push_back(Passage(at, at + 6));
  for (uint64_t seed = 1; seed <= 4; ++seed) {
    SCOPED_TRACE(Cat("seed ", seed));
    OpenNear(Cat(seed), {.sync = true});
    Need(OpenNear(Cat(seed), {.sync = seed == 1}).AddMany(texts, texts));
    LosePower(seed);
    Open();
    const NearSet set = OpenNear(Cat(seed));
    const bool was_kept = seed == 1 || Need(set.Count()) > 0;
    EXPECT_EQ(Need(set.FindMany(texts)),
              was_kept ? MatchList(texts.begin(), texts.end()) : MatchList(texts.size()));
  }
}

TEST_F(NearSets, ForgetATextThatIsDiscardedOrExpires) {
  NearSet set = OpenNear("pages", {.ttl = absl::Hours(1)});
  Need(set.AddMany({Passage(0, 200), Passage(500, 700)}, {"a", "b"}));
  EXPECT_EQ(Need(set.DiscardMany({Passage(0, 200), Passage(0, 200), Passage(510, 710)})), 1u);
  EXPECT_EQ(Need(set.FindMany({Passage(1, 201), Passage(501, 701)})),
            (MatchList{std::nullopt, "b"}));
  EXPECT_EQ(Need(set.Count()), 1u);
  clock_->Advance(absl::Hours(2));
  EXPECT_EQ(Need(set.Add(Passage(501, 701), "c")), std::nullopt);
}

TEST_F(NearSets, KeepTheirThresholdAndNeverMixWithExactItems) {
  Need(OpenNear("pages", {.key_rule = {.near = 0.7}}).Add(Passage(0, 200), "a"));
  EXPECT_EQ(OpenNear().threshold(), 0.7);
  EXPECT_FALSE(NearSet::Open(*db_, "pages", {.key_rule = {.near = 0.9}}).ok());
  const NearSet strict = OpenNear("pages", {.key_rule = {.near = 0.9}, .rekey = true});
  EXPECT_EQ(Need(strict.FindMany({Passage(2, 202), Passage(30, 230)})),
            (MatchList{"a", std::nullopt}));
  for (const double wrong : {0.0, -1.0, 1.01, std::nan("")}) {
    EXPECT_TRUE(absl::IsInvalidArgument(
        NearSet::Open(*db_, "new", {.key_rule = {.near = wrong}}).status()));
  }
  EXPECT_TRUE(absl::IsFailedPrecondition(OpenSet("pages").Add("item").status()));
  Need(OpenSet("exact").Add("item"));
  EXPECT_TRUE(absl::IsFailedPrecondition(NearSet::Open(*db_, "exact", {.rekey = true}).status()));
}

TEST(NearSetOnDisk, TellsOneOfConcurrentThreadsThatATextIsNew) {
  const TempDirectory folder;
  const std::unique_ptr<DB> db = Need(DB::Open(folder / "store"));
  NearSet set = Need(NearSet::Open(*db));
  std::atomic<int> told_new = 0;
  std::vector<std::jthread> threads(3);
  for (uint64_t shift = 0; shift < threads.size(); ++shift) {
    threads[shift] = std::jthread([&, shift] {
      for (uint64_t at = shift; at < 100'000; at += 1000)
        told_new += !Need(set.Add(Passage(at, at + 150), "id"));
    });
  }
  threads.clear();
  EXPECT_EQ(told_new, 100);
}

}  // namespace
}  // namespace winnow::test
