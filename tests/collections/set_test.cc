// What only C++ shows of a set. tests/behaviours has what every language does.
#include "winnow/set.h"

#include "db/format/key_space.h"
#include "tests/collections/set_fixture.h"
#include "util/hash.h"
#include "winnow/cause.h"

namespace winnow::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

using Sets = SetFixture;
using AnySet = EitherSet;
INSTANTIATE_TEST_SUITE_P(Set, AnySet, testing::Values("", "urls"), KindOfSet);

TEST_F(Sets, NeverShowInTheStoresOwnCalls) {
  Set set = OpenSet("urls", {.ttl = absl::Hours(1)});
  Need(set.AddMany(NumberedItems(0, 1000)));
  Put("own", "1");
  for (int round = 0; round < 2; ++round, Settle()) {
    EXPECT_EQ(Scan(), "own=1 ");
    EXPECT_EQ(Need(OpenSet("").Count()), 1);
    const std::string last(kMaxKeyBytes, '\xff');
    EXPECT_LE(Need(db_->EstimateRange("p", last)).keys, 100);
    EXPECT_FALSE(Need(db_->ExportFilter(1e-6)).MayContain(NumberedKey(1)));
  }
  WriteBatch everything;
  everything.DeletePrefix("");
  Need(db_->Write(everything));
  Need(db_->Compact());
  EXPECT_EQ(Scan(), "");
  EXPECT_EQ(ItemsOf(set), NumberedItems(0, 1000));
}

TEST_F(Sets, LeaveOwnKeysUnderTheReservedPrefixAlone) {
  Set set = OpenSet("urls");
  Need(set.Add("item"));
  const std::string prefix(ReservedPrefix(ReservedPrefix::kUsual).bytes());
  // The last is just where the set's description is stored.
  for (const std::string& rest : Names{"", "\xff", {'\0'}, "\x01nurls"}) Put(prefix + rest, rest);
  Put(prefix + std::string(kMaxKeyBytes - prefix.size(), 'k'), "longest");
  EXPECT_TRUE(HoldsAcknowledged());
  Settle();
  EXPECT_TRUE(HoldsAcknowledged());
  DeleteRange(prefix, prefix + "\x02");
  Open();
  EXPECT_TRUE(HoldsAcknowledged());
  EXPECT_THAT(ItemsOf(OpenSet("urls")), ElementsAre("item"));
}

TEST_P(AnySet, RefusesKeysThatAreMadeInAnotherWay) {
  const KeyRule id = {Names{"id"}};
  const KeyRule user_id = {Names{"user_id"}};
  OpenIt();
  OpenIt({.key_rule = id});
  Open();
  const absl::Status refusal = Set::Open(*db_, GetParam(), {.key_rule = user_id}).status();
  EXPECT_EQ(CauseOf(refusal), Cause::kOtherKeyRule);
  EXPECT_ERROR(refusal, kFailedPrecondition, "user_id");
  EXPECT_EQ(OpenIt().key_rule(), id);
  OpenIt({.key_rule = user_id, .rekey = true});
  EXPECT_EQ(OpenIt().key_rule(), user_id);
}

TEST_P(AnySet, ForgetsItemsByTheStoresTime) {
  Set set = OpenIt({.ttl = absl::Hours(1)});
  Need(set.Add("hour"));
  Need(set.Add("day", {absl::Hours(24)}));
  Need(set.Add("ever", {absl::InfiniteDuration()}));
  clock_->Advance(absl::Minutes(59));
  EXPECT_FALSE(Need(set.Add("hour")));
  clock_->Advance(absl::Minutes(1));
  EXPECT_THAT(ItemsOf(set), ElementsAre("day", "ever"));
  EXPECT_TRUE(Need(set.Add("hour")));
  clock_->Advance(absl::Hours(24));
  EXPECT_THAT(ItemsOf(set), ElementsAre("ever"));
}

TEST_P(AnySet, CountsAnItemThatLivesAgainAfterACrashAndAClockThatWentBack) {
  Set set = OpenIt();
  Need(set.Add("brief", {absl::Hours(1)}));
  clock_->Jump(absl::Hours(2));
  EXPECT_THAT(ItemsOf(set), IsEmpty());
  Kill();
  clock_->Jump(-absl::Hours(2));
  Open();
  EXPECT_THAT(ItemsOf(OpenIt()), ElementsAre("brief"));
}

TEST_P(AnySet, UpdateKeepsTheLaterExpiry) {
  Set set = OpenIt();
  Set other = OpenSet("other");
  Need(set.AddMany({"a", "b"}, {absl::Hours(2)}));
  Need(other.AddMany({"a", "c"}, {absl::Hours(1)}));
  Need(other.Add("b"));
  Need(set.Update(other));
  clock_->Advance(absl::Minutes(30));
  EXPECT_THAT(ItemsOf(set), ElementsAre("a", "b", "c"));
  clock_->Advance(absl::Hours(1));
  EXPECT_THAT(ItemsOf(set), ElementsAre("a", "b"));
  clock_->Advance(absl::Hours(1));
  EXPECT_THAT(ItemsOf(set), ElementsAre("b"));
}

TEST_P(AnySet, TellsLongItemsWithTheSameStartApart) {
  const std::string start(kMaxKeyBytes - 1, 'x');
  Names items = {start, start + "a", start + "b", start + "aa", start + Noise(1, 1 << 20)};
  Set set = OpenIt();
  const Names values = {"0", "1", "", "3", "4"};
  EXPECT_THAT(Need(set.FirstValues(items, values)), testing::Each(std::nullopt));
  Settle();
  EXPECT_THAT(Need(set.FirstValues(items, Names(5))), testing::ElementsAreArray(values));
  EXPECT_FALSE(Need(set.Contains(start + "ab")));
  EXPECT_TRUE(Need(set.ExportFilter(1e-6)).MayContain(items.back()));
  EXPECT_TRUE(Need(set.Discard(items[3])));
  items.erase(items.begin() + 3);
  std::ranges::sort(items, [](auto& a, auto& b) { return Set::Compare(a, b) < 0; });
  EXPECT_TRUE(ItemsOf(set) == items);
}

TEST_F(Sets, ALongItemGivesWayToAnotherUnderItsStandIn) {
  const std::string item(kMaxKeyBytes + 1, 'x');
  const std::string stand_in =
      Cat(item.substr(0, kMaxKeyBytes - 16), absl::Hex(HashKey(item), absl::kZeroPad16));
  Put(stand_in, "another");
  Set set = OpenSet("");
  EXPECT_FALSE(Need(set.Contains(item)));
  EXPECT_EQ(Need(set.AddMany({item, item})), Flags({1, 0}));
  Delete(stand_in);
  EXPECT_TRUE(Need(set.Contains(item)));
  EXPECT_FALSE(Need(set.Add(item)));
}

TEST_P(AnySet, AnAddOfManyWritesIsAllOrNothing) {
  options_.write_buffer_size = 64 << 20;
  const Names items = NumberedItems(0, 40'000);
  for (uint64_t nth = 1; nth <= 4; ++nth) {
    StartAfresh();
    Open();
    Set set = OpenIt();
    files_->FailNth(FileCall::kAppend, nth, {ENOSPC}, ".log");
    EXPECT_EQ(CauseOf(set.AddMany(items).status()), Cause::kDiskFull);
    EXPECT_THAT(ItemsOf(set), IsEmpty());
    files_->ClearFaults();
    executor_->RunFor(absl::Seconds(10));
    EXPECT_THAT(Need(set.AddMany(items)), testing::Each(1));
  }
}

TEST_P(AnySet, KeepsItsMomentInASnapshot) {
  Set set = OpenIt();
  Need(set.Add("a"));
  Claim claim = set.NewClaim();
  Need(claim.Add("b"));
  const Snapshot before = db_->GetSnapshot();
  Need(claim.Commit());
  Need(set.Discard("a"));
  Need(db_->Compact());
  EXPECT_THAT(ItemsOf(set, &before), ElementsAre("a"));
  EXPECT_THAT(ItemsOf(set), ElementsAre("b"));
}

TEST_P(AnySet, CountsAgainAfterARepair) {
  OpenWithoutCompaction();
  Set set = OpenIt();
  for (int table = 0; table < 3; ++table, Flush()) {
    Need(set.AddMany(NumberedItems(100 * table, 100 * table + 100)));
  }
  Need(db_->Close());
  files_->Erase(PathOf(NamesEndingIn(".sst")[1]));
  Need(RepairIn(NewEnvironment(), kStore));
  Open();
  EXPECT_EQ(ItemsOf(OpenIt()).size(), 200);
}

TEST_F(Sets, TheSetOfOwnKeysCountsWhatTheStoresCallsWrite) {
  Need(OpenSet("").Add("a"));
  Put("b", "");
  EXPECT_THAT(ItemsOf(OpenSet("")), ElementsAre("a", "b"));
  Open();
  EXPECT_THAT(ItemsOf(OpenSet("")), ElementsAre("a", "b"));
  Delete("a");
  Kill();
  Open();
  EXPECT_THAT(ItemsOf(OpenSet("")), ElementsAre("b"));
}

TEST_F(Sets, AreReadButNotMadeInAReadOnlyStore) {
  Need(OpenSet("urls").Add("a"));
  const auto reader = Need(OpenIn(NewEnvironment(), kStore, {.read_only = true}));
  EXPECT_ERROR(Set::Open(*reader, "other"), kNotFound, "other");
  Set set = Need(Set::Open(*reader, "urls"));
  Need(OpenSet("urls").Add("b"));
  EXPECT_THAT(ItemsOf(set), ElementsAre("a"));
  Need(reader->Refresh());
  EXPECT_THAT(ItemsOf(set), ElementsAre("a", "b"));
  EXPECT_ERROR(set.Add("a"), kFailedPrecondition, "read");
}

TEST_P(AnySet, MayOutliveItsStore) {
  Set set = OpenIt();
  Claim claim = set.NewClaim();
  Need(claim.Add("a"));
  db_.reset();
  Open();
  EXPECT_EQ(CauseOf(set.Add("a").status()), Cause::kClosed);
  EXPECT_EQ(CauseOf(set.Count().status()), Cause::kClosed);
  EXPECT_EQ(CauseOf(claim.Commit()), Cause::kClosed);
}

TEST_F(Sets, RefuseWhatIsOverALimit) {
  EXPECT_ERROR(Set::Open(*db_, std::string(kMaxSetNameBytes + 1, 'n')), kInvalidArgument, "limit");
  EXPECT_ERROR(Set::Open(*db_, "urls", {.ttl = absl::ZeroDuration()}), kInvalidArgument,
               "positive");
  EXPECT_THAT(Need(Set::List(*db_)), IsEmpty());
  Set set = OpenSet("urls");
  const std::string large(kMaxItemBytes + 1, 'x');
  EXPECT_ERROR(set.AddMany({"small", large}), kInvalidArgument, "limit");
  EXPECT_ERROR(set.FirstValues({"a", "b"}, {"1"}), kInvalidArgument, "2 items");
  EXPECT_THAT(ItemsOf(set), IsEmpty());
}

// A server has a set for each of its keys, and copies one to another server a piece at a time.
TEST_F(Sets, ServeAsTheManySmallSetsOfAServer) {
  for (const std::string& name : NumberedItems(0, 2000)) Need(OpenSet(name).AddMany({name, "all"}));
  Set from = OpenSet(NumberedKey(7));
  Need(from.Add("brief", {absl::Hours(1)}));
  Set to = OpenSet(std::string("binary\0\xff", 8));
  const auto members = from.NewIterator();
  for (members->SeekToFirst(); members->Valid(); members->Next()) {
    const Member member = {members->key(), "", members->expiry().value_or(absl::InfiniteFuture())};
    Need(to.Put({&member, 1}, IfPresent::kReplace));
  }
  for (const std::string& name : NumberedItems(0, 2000)) ASSERT_TRUE(Need(Set::Drop(*db_, name)));
  clock_->Advance(absl::Hours(1));
  EXPECT_THAT(ItemsOf(to), ElementsAre("all", NumberedKey(7)));
  EXPECT_THAT(Need(Set::List(*db_)), ElementsAre(to.name()));
}

}  // namespace
}  // namespace winnow::test
