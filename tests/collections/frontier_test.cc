#include "winnow/frontier.h"

#include <deque>
#include <map>
#include <set>
#include <thread>

#include "tests/collections/set_fixture.h"
#include "tests/support/sim_random.h"

namespace winnow::test {
namespace {

class FrontierTest : public EitherSet {
 protected:
  Frontier OpenFrontier(const FrontierOptions& options = {}) {
    return Need(Frontier::Open(*db_, GetParam(), options));
  }
  static Task Pop(Frontier& frontier) { return Need(frontier.Pop()).value(); }
  static Names PopAll(Frontier& frontier) {
    Names keys;
    while (const std::optional<Task> task = Need(frontier.Pop())) keys.push_back(task->key);
    return keys;
  }
  static std::vector<Task> FailuresOf(const Frontier& frontier) {
    std::vector<Task> tasks;
    Need(frontier.ForEachFailure([&](const Task& task) {
      tasks.push_back(task);
      return true;
    }));
    return tasks;
  }
  static void PushNumbered(Frontier& frontier, int count, int groups) {
    for (int i = 0; i < count; ++i)
      Need(frontier.Push({NumberedKey(i), Noise(i, 40), 0, Cat("host", i % groups)}));
  }
};

INSTANTIATE_TEST_SUITE_P(, FrontierTest, testing::Values("", "pages"), KindOfSet);

TEST_P(FrontierTest, QueuesAKeyOnceAndAgainAfterItsRevisit) {
  Frontier frontier = OpenFrontier({.revisit = absl::Hours(1)});
  const NewTask twice[] = {{"a", "first"}, {"a", "second"}};
  EXPECT_EQ(Need(frontier.PushMany(twice)), (Flags{1, 0}));
  const Task task = Pop(frontier);
  EXPECT_EQ(task.payload, "first");
  EXPECT_FALSE(Need(frontier.Push({.key = "a", .even_if_done = true})));
  EXPECT_EQ(ItemsOf(OpenIt()), Names{});

  clock_->Advance(absl::Minutes(1));
  ASSERT_OK(frontier.Done(task.lease));
  EXPECT_EQ(ItemsOf(OpenIt()), Names{"a"});
  clock_->Advance(absl::Hours(1) - absl::Microseconds(1));
  EXPECT_FALSE(Need(frontier.Push({"a"})));
  clock_->Advance(absl::Microseconds(1));
  EXPECT_FALSE(Need(frontier.Contains("a")));
  EXPECT_TRUE(Need(frontier.Push({"a"})));
  EXPECT_EQ(Need(frontier.Counts()), (FrontierCounts{.queued = 1, .done = 1}));
}

TEST_P(FrontierTest, PassesOverWhatItsSetHasAndShowsNothingAmongTheStoresKeys) {
  Need(OpenIt().Add("old"));
  Frontier frontier = OpenFrontier();
  EXPECT_FALSE(Need(frontier.Push({"old"})));
  EXPECT_TRUE(Need(frontier.Push({.key = "old", .even_if_done = true})));
  EXPECT_TRUE(Need(frontier.Push({"new"})));
  ASSERT_OK(frontier.Done(Pop(frontier).lease));
  EXPECT_EQ(ItemsOf(OpenIt()), Names{"old"});
  EXPECT_EQ(Scan(), GetParam().empty() ? "old= " : "");
}

TEST_P(FrontierTest, AGroupThatRestsHoldsUpNoOther) {
  Frontier frontier = OpenFrontier({.delay = absl::Seconds(10)});
  const NewTask tasks[] = {{"a1", "", 9, "a"}, {"a2", "", 9, "a"},
                           {"x", "", 1},       {"y", "", 1},
                           {"b2", "", 0, "b"}, {"b1", "", 1, "b", absl::Seconds(2)}};
  Need(frontier.PushMany(tasks));
  EXPECT_EQ(PopAll(frontier), (Names{"a1", "x", "b1", "y"}));
  EXPECT_EQ(Need(frontier.Peek()).wait, absl::Seconds(2));
  clock_->Advance(absl::Seconds(9));
  EXPECT_EQ(PopAll(frontier), Names{"b2"});

  // A rest outlasts the group's tasks, and the process.
  Kill();
  Open();
  frontier = OpenFrontier({.delay = absl::Seconds(10)});
  clock_->Advance(absl::Seconds(1));
  EXPECT_EQ(Need(frontier.Peek()).priority, 9);
  EXPECT_THAT(PopAll(frontier), testing::UnorderedElementsAre("a1", "x", "y"));
}

TEST_P(FrontierTest, ASlowWorkerCannotEndAnothersLease) {
  Frontier frontier = OpenFrontier({.lease = absl::Seconds(10)});
  Need(frontier.Push({"a"}));
  const Task slow = Pop(frontier);
  clock_->Advance(absl::Seconds(9));
  ASSERT_OK(frontier.Extend(slow.lease));
  clock_->Advance(absl::Seconds(9));
  EXPECT_EQ(PopAll(frontier), Names{});
  clock_->Advance(absl::Seconds(1));
  const Task next = Pop(frontier);
  EXPECT_EQ(next.attempt, 2);
  for (const absl::Status& status :
       {frontier.Done(slow.lease), frontier.Retry(slow.lease), frontier.Fail(slow.lease),
        frontier.Release(slow.lease), frontier.Forget(slow.lease), frontier.Extend(slow.lease)}) {
    EXPECT_TRUE(absl::IsAborted(status)) << status;
  }
  EXPECT_EQ(Need(frontier.Counts()), FrontierCounts{.leased = 1});
  EXPECT_OK(frontier.Done(next.lease));
}

TEST_P(FrontierTest, RetriesEndAmongTheFailures) {
  Frontier frontier = OpenFrontier({.attempts = 2});
  Need(frontier.Push({"a", "old"}));
  ASSERT_OK(frontier.Retry(Pop(frontier).lease, absl::Seconds(5), {"busy", "new", 3}));
  EXPECT_EQ(Need(frontier.Counts()), FrontierCounts{.queued = 1});
  EXPECT_EQ(PopAll(frontier), Names{});
  clock_->Advance(absl::Seconds(5));
  ASSERT_OK(frontier.Retry(Pop(frontier).lease, {}, {"still busy"}));

  const std::vector<Task> failures = FailuresOf(frontier);
  ASSERT_EQ(failures.size(), 1);
  EXPECT_EQ(Cat(failures[0].payload, failures[0].priority, failures[0].reason), "new3still busy");
  EXPECT_FALSE(Need(frontier.Push({"a"})));
  EXPECT_EQ(Need(frontier.Peek()).wait, absl::InfiniteDuration());
  EXPECT_EQ(Need(frontier.RetryFailed()), 1);
  EXPECT_EQ(Pop(frontier).attempt, 1);
}

TEST_P(FrontierTest, LeasesEndWithTheirOwnerAndOnlyADeathSpendsAnAttempt) {
  Frontier stays = OpenFrontier();
  PushNumbered(stays, 2, 1);
  const Task kept = Pop(stays);
  {
    Frontier leaves = OpenFrontier();
    Pop(leaves);
  }
  EXPECT_EQ(Need(OpenFrontier().Counts()), (FrontierCounts{.queued = 1, .leased = 1}));
  ASSERT_OK(stays.Done(kept.lease));
  EXPECT_EQ(Pop(stays).attempt, 1);

  Kill();
  Open();
  Frontier next = OpenFrontier();
  EXPECT_EQ(Need(next.Counts()), (FrontierCounts{.queued = 1, .done = 1}));
  EXPECT_EQ(Pop(next).attempt, 2);
  ASSERT_OK(next.Close());
  EXPECT_EQ(CauseOf(next.Pop().status()), Cause::kClosed);
}

TEST_P(FrontierTest, GoesWithItsSet) {
  Frontier frontier = OpenFrontier();
  PushNumbered(frontier, 3, 2);
  ASSERT_OK(frontier.Done(Pop(frontier).lease));
  const Task leased = Pop(frontier);
  EXPECT_EQ(Need(Frontier::List(*db_)), Names{GetParam()});
  const uint64_t writes_before = db_->GetStats().writes;
  Need(Set::Drop(*db_, GetParam()));
  EXPECT_EQ(db_->GetStats().writes, writes_before + 1);  // So no failure leaves half of it.
  EXPECT_EQ(Need(Frontier::List(*db_)), Names{});
  EXPECT_TRUE(absl::IsFailedPrecondition(frontier.Pop().status()));
  EXPECT_TRUE(
      absl::IsNotFound(Frontier::Open(*db_, GetParam(), {.create_if_missing = false}).status()));

  Frontier again = OpenFrontier();
  PushNumbered(again, 3, 2);
  EXPECT_EQ(PopAll(again).size(), 3);
  EXPECT_FALSE(frontier.Done(leased.lease).ok());
}

TEST_P(FrontierTest, RefusesWhatIsOverItsLimitsAndChangesNothing) {
  for (const FrontierOptions& options :
       {FrontierOptions{.lease = {}}, {.attempts = 0}, {.revisit = {}}, {.delay = -absl::Hours(1)}})
    EXPECT_TRUE(absl::IsInvalidArgument(Frontier::Open(*db_, GetParam(), options).status()));
  Frontier frontier = OpenFrontier();
  const std::string bytes(kMaxTaskPayloadBytes + 1, 'x');
  const auto first = [&](size_t count) { return std::string_view{bytes}.substr(0, count); };
  for (const NewTask& bad : {NewTask{first(kMaxTaskKeyBytes + 1)},
                             {"a", bytes},
                             {.group = first(kMaxTaskGroupBytes + 1)},
                             {.delay = absl::InfiniteDuration()}}) {
    const NewTask tasks[] = {{"good"}, bad};
    EXPECT_TRUE(absl::IsInvalidArgument(frontier.PushMany(tasks).status()));
  }
  Need(frontier.Push({first(kMaxTaskKeyBytes), first(kMaxTaskPayloadBytes), INT64_MIN,
                      first(kMaxTaskGroupBytes)}));
  const Task task = Pop(frontier);
  EXPECT_TRUE(absl::IsInvalidArgument(frontier.Retry(task.lease, -absl::Seconds(1))));
  ASSERT_OK(frontier.Done(task.lease));
  EXPECT_EQ(Need(frontier.Counts()), FrontierCounts{.done = 1});
}

// With more priorities, resting groups and deadlines than a frontier keeps at hand.
TEST_P(FrontierTest, KeepsItsOrderAmongManyPrioritiesAndGroups) {
  const uint64_t seed = TestSeed();
  SCOPED_TRACE(Cat("WINNOW_SEED=", seed));
  SimRandom random(seed);
  const FrontierOptions options = {.lease = absl::Hours(1), .delay = absl::Seconds(1)};
  Frontier handles[] = {OpenFrontier(options), OpenFrontier(options)};
  std::map<std::string, std::map<int64_t, std::deque<std::string>, std::greater<>>> queued;
  std::map<std::string, absl::Time> rests;
  size_t leased = 0;
  for (int step = 0; step < 9000; ++step) {
    Frontier& frontier = handles[random.OneIn(200) ? 1 : 0];
    if (step < 2500 || random.OneIn(3)) {
      const std::string group = Cat("host", random.Below(random.OneIn(4) ? 2 : 3000));
      const auto priority = static_cast<int64_t>(random.Below(60)) - 30;
      ASSERT_TRUE(Need(frontier.Push({NumberedKey(step), "", priority, group})));
      queued[group][priority].push_back(NumberedKey(step));
      continue;
    }
    clock_->Advance(absl::Microseconds(step < 7000 ? 1 : 100'000));
    std::optional<int64_t> best;
    for (const auto& [group, lanes] : queued) {
      const auto rest = rests.find(group);
      if (best < lanes.begin()->first && (rest == rests.end() || rest->second <= clock_->Now()))
        best = lanes.begin()->first;
    }
    const std::optional<Task> task = Need(frontier.Pop());
    ASSERT_EQ(task ? std::optional(task->priority) : std::nullopt, best);
    if (!task) continue;
    ++leased;
    ASSERT_LE(rests[task->group], clock_->Now());
    rests[task->group] = clock_->Now() + options.delay;
    auto& lanes = queued.at(task->group);
    ASSERT_EQ(task->key, lanes.begin()->second.front());
    lanes.begin()->second.pop_front();
    if (lanes.begin()->second.empty()) lanes.erase(lanes.begin());
    if (lanes.empty()) queued.erase(task->group);
  }
  const FrontierCounts before = Need(handles[0].Counts());
  EXPECT_EQ(before.leased, leased);
  EXPECT_GT(leased, 2000);
  clock_->Advance(options.lease);
  EXPECT_EQ(Need(handles[0].Peek()).counts, FrontierCounts{.queued = before.queued + leased});
}

TEST_P(FrontierTest, ARoundMakesNoSeekAndTheSameWorkAtAnySize) {
  for (const int tasks : {1000, 10'000}) {
    Need(Set::Drop(*db_, GetParam()));
    Frontier frontier = OpenFrontier({.delay = absl::Microseconds(5)});
    PushNumbered(frontier, tasks, tasks / 100);
    Need(frontier.Peek());
    const Stats before = db_->GetStats();
    for (int round = 0; round < 500; ++round) {
      clock_->Advance(absl::Microseconds(1));
      const Task task = Pop(frontier);
      Need(frontier.Push({NumberedKey(tasks + round), "", 0, task.group}));
      Need(frontier.Done(task.lease));
    }
    const Stats after = db_->GetStats();
    EXPECT_EQ(after.iterators, before.iterators);
    EXPECT_EQ(after.writes - before.writes, 3 * 500);
    EXPECT_LE(after.changes_written - before.changes_written, 15 * 500);
    EXPECT_LE(after.keys_read - before.keys_read, 9 * 500);
  }
}

TEST_P(FrontierTest, IsRebuiltFromWhatRepairLeaves) {
  options_.compression = Compression::kNone;
  db_.reset();
  Open();
  {
    Frontier frontier = OpenFrontier();
    PushNumbered(frontier, 300, 7);
    ASSERT_OK(frontier.Fail(Pop(frontier).lease));
  }
  ASSERT_OK(db_->Compact());
  db_.reset();
  const std::string table = NamesEndingIn(".sst").front();
  FlipBit(table, TakeImage().at(table).find(Noise(150, 40)));
  Need(RepairIn(NewEnvironment(), kStore));
  Open();

  // The keys of the lost block are new again, and no other task is lost.
  Frontier frontier = OpenFrontier();
  const uint64_t left = Need(frontier.Counts()).queued;
  EXPECT_THAT(left, testing::AllOf(testing::Gt(250), testing::Lt(300)));
  PushNumbered(frontier, 300, 7);
  EXPECT_THAT(PopAll(frontier), testing::UnorderedElementsAreArray(NumberedItems(0, 300)));
}

TEST_P(FrontierTest, ACopyFollowsByImport) {
  Frontier original = OpenFrontier();
  PushNumbered(original, 2000, 7);
  Frontier copy = Need(Frontier::Open(*db_, "copy"));
  const Frontier::ChangeSink import = [&](std::string_view changes) { Need(copy.Import(changes)); };
  ASSERT_OK(original.Export(import));

  const Lease lease = {Frontier::kFirstClient + 5, 1};
  Frontier client = Need(original.ForClient(lease, {}, import));
  EXPECT_EQ(Pop(client).key, NumberedKey(0));
  EXPECT_EQ(Pop(client).key, NumberedKey(0)) << "a command that comes again gets the same task";
  ASSERT_OK(client.Done(lease));
  Pop(client);
  EXPECT_EQ(Need(copy.Owners()), std::vector{lease.owner});
  EXPECT_EQ(ItemsOf(OpenSet("copy")), Names{NumberedKey(0)});
  ASSERT_OK(client.EndLeasesOf(lease.owner));
  EXPECT_EQ(PopAll(copy), PopAll(original));
  EXPECT_TRUE(absl::IsInvalidArgument(copy.Import("\x01\x7f")));
}

TEST_P(FrontierTest, ConcurrentWorkersGetEachTaskOnce) {
  real_threads_ = true;
  db_.reset();
  Open();
  Frontier shared = OpenFrontier();
  std::vector<Names> popped(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(popped.size());
    for (Names& keys : popped) {
      threads.emplace_back([&, &own = keys] {
        Frontier frontier = &own == popped.data() ? OpenFrontier() : shared;
        for (int i = 0; i < 1000; ++i) {
          Need(frontier.Push({NumberedKey(i), "", i % 3, Cat(i % 5)}));
          if (const std::optional<Task> task = Need(frontier.Pop())) {
            own.push_back(task->key);
            Need(frontier.Done(task->lease));
          }
        }
      });
    }
  }
  std::multiset<std::string> all;
  for (const Names& keys : popped) all.insert(keys.begin(), keys.end());
  EXPECT_EQ(Names(all.begin(), all.end()), NumberedItems(0, 1000));
}

}  // namespace
}  // namespace winnow::test
