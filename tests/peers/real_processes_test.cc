// Real processes that share a store, and are killed and stopped with signals.
#include <sched.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <iostream>
#include <optional>
#include <vector>

#include "db/db_parts.h"
#include "db/spaces.h"
#include "tests/faults/child_process.h"
#include "tests/fixture/store_fixture.h"
#include "winnow/frontier.h"

namespace winnow::test {
namespace {

constexpr int kWriters = 4;
constexpr int kThreadsInAWriter = 2;
constexpr size_t kMostItems = 1 << 20;

// What the writers have been told, which outlasts them.
struct Ledger {
  std::atomic<uint64_t> next_item;
  std::array<std::atomic<uint8_t>, kMostItems> times_new;
  std::array<std::atomic<bool>, kMostItems> is_member;
  std::array<std::atomic<uint64_t>, size_t{kWriters} * kThreadsInAWriter> last_put;
  std::atomic<int64_t> increments;
  std::atomic<uint64_t> calls;
  std::atomic<uint64_t> own_namespaces;
};

std::string ValueFor(uint64_t number) {
  return Cat(number, " ", Noise(number, number % 50 == 0 ? 5000 : 100));
}

// Each thread adds items that the others are adding too, and checks what they were told.
void WriteForEver(DB& db, Ledger& ledger, size_t thread, uint64_t seed) {
  SimRandom random(seed);
  Set set = Need(Set::Open(db, "items"));
  for (;; ++ledger.calls) {
    const uint64_t item = std::min((ledger.next_item++ / 3) ^ random.Below(4), kMostItems - 1);
    bool is_new = false;
    if (random.OneIn(8)) {
      Claim claim = set.NewClaim();
      is_new = Need(claim.Add(Cat(item)));
      Need(claim.Commit());
    } else {
      is_new = Need(set.Add(Cat(item)));
    }
    if (is_new && ++ledger.times_new[item] > 1) throw Violation(Cat(item, " was new twice"));
    if (is_new) ledger.is_member[item] = true;
    if (const uint64_t other = item - std::min(item, random.Below(4));
        ledger.is_member[other] && !Need(set.Contains(Cat(other)))) {
      throw Violation(Cat(other, " was added, and is not seen"));
    }

    const uint64_t number = ledger.last_put[thread] + 1;
    Need(db.Put(Cat("thread", thread), ValueFor(number), {.sync = random.OneIn(500)}));
    ledger.last_put[thread] = number;
    const size_t neighbour = random.Below(ledger.last_put.size());
    const uint64_t least = ledger.last_put[neighbour];
    if (std::stoull(Need(db.Get(Cat("thread", neighbour))).value_or("0")) < least)
      throw Violation("a read has missed a write that had returned");
    Need(db.Increment("count", 1));
    ++ledger.increments;
  }
}

// Goes on as process 1 of a new namespace, where the system allows that. The process that is left
// behind only waits, in the same process group.
void EnterNamespace(Ledger& ledger) {
  if (unshare(CLONE_NEWPID) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0) return;
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    ++ledger.own_namespaces;
    return;
  }
  waitpid(child, nullptr, 0);
  _exit(1);
}

class RealWriters {
 public:
  explicit RealWriters(uint64_t seed) : random_(seed) {
    for (int writer = 0; writer < kWriters; ++writer) Start(writer);
  }

  // Returns whether it has stopped a writer, and not only killed one.
  bool Disturb() {
    AwaitCalls(random_.Below(1000));
    const auto victim = static_cast<int>(random_.Below(kWriters));
    const bool stops = random_.OneIn(3);
    if (stops) {
      Signal(victim, SIGSTOP);
      usleep(static_cast<useconds_t>(random_.OneIn(20) ? 800'000 : random_.Below(20'000)));
      if (random_.OneIn(2)) return Signal(victim, SIGCONT), true;
    }
    Kill(victim);
    Start(victim);
    return stops;
  }

  void Check() {
    AwaitCalls(1000);
    for (int writer = 0; writer < kWriters; ++writer) Kill(writer);
    const auto db = Need(DB::Open(directory_.path(), {.lock_timeout = absl::Seconds(10)}));
    const Set set = Need(Set::Open(*db, "items"));
    uint64_t members = 0;
    for (uint64_t item = 0; item < std::min(ledger_.next_item / 3 + 4, kMostItems); ++item) {
      const bool is_member = Need(set.Contains(Cat(item)));
      ASSERT_TRUE(is_member || !ledger_.is_member[item]) << item << " is lost";
      members += is_member;
    }
    EXPECT_EQ(Need(set.Count()), members);
    for (size_t thread = 0; thread < ledger_.last_put.size(); ++thread) {
      const uint64_t last = ledger_.last_put[thread];
      EXPECT_THAT(Need(db->Get(Cat("thread", thread))).value_or(ValueFor(0)),
                  testing::AnyOf(ValueFor(last), ValueFor(last + 1)));
    }
    const int64_t unanswered = Need(db->Increment("count", 0)) - ledger_.increments;
    EXPECT_THAT(unanswered,
                testing::AllOf(testing::Ge(0), testing::Le(kills_ * kThreadsInAWriter)));
    EXPECT_TRUE(Need(Verify(directory_.path())).ok());
  }

  const Ledger& ledger() const { return ledger_; }

 private:
  void Start(int writer) {
    const uint64_t seed = random_.Next();
    writers_[writer].emplace([&](ChildProcess::Progress& has_group) {
      setpgid(0, 0);
      has_group = 1;
      if (writer % 2 == 1) EnterNamespace(ledger_);
      const auto db =
          Need(DB::Open(directory_.path(), {.write_buffer_size = 128 << 10, .shared = true}));
      RunThreads(kThreadsInAWriter, [&](int thread) {
        try {
          WriteForEver(*db, ledger_, writer * kThreadsInAWriter + thread, seed + thread);
        } catch (const std::exception& error) {
          std::cerr << error.what() << std::endl;
          _exit(1);
        }
      });
    });
    ASSERT_TRUE(writers_[writer]->WaitForProgress(1));
  }

  void Signal(int writer, int number) { kill(-writers_[writer]->pid(), number); }

  // A writer in a namespace becomes this process's child as its parent dies.
  void Kill(int writer) {
    ++kills_;
    Signal(writer, SIGKILL);
    EXPECT_EQ(writers_[writer]->Wait(), -SIGKILL);
    waitpid(-writers_[writer]->pid(), nullptr, 0);
  }

  void AwaitCalls(uint64_t count) {
    const absl::Time deadline = absl::Now() + absl::Seconds(60);
    for (const uint64_t wanted = ledger_.calls + count; ledger_.calls < wanted; usleep(200))
      ASSERT_LT(absl::Now(), deadline) << "the writers hang";
  }

  SimRandom random_;
  const TempDirectory directory_;
  const Shared<Ledger> shared_ledger_;
  Ledger& ledger_ = *shared_ledger_;
  std::array<std::optional<ChildProcess>, kWriters> writers_;
  int64_t kills_ = 0;
};

TEST(RealPeers, LoseNoWriteAndTellNoItemNewTwiceThroughKillsAndStops) {
  constexpr int kDisturbancesPerStore = 50;
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const uint64_t stores = NumberFromEnvironment("WINNOW_RUNS", 1);
  uint64_t stops = 0;
  uint64_t calls = 0;
  uint64_t namespaces = 0;
  for (uint64_t seed = TestSeed(); seed < TestSeed() + stores && !HasFailure(); ++seed) {
    SCOPED_TRACE(Cat("WINNOW_SEED=", seed));
    RealWriters writers(seed);
    for (int i = 0; i < kDisturbancesPerStore && !HasFailure(); ++i) stops += writers.Disturb();
    writers.Check();
    calls += writers.ledger().calls;
    namespaces += writers.ledger().own_namespaces;
  }
  std::cout << stores * kDisturbancesPerStore << " kills and stops, of which " << stops
            << " were stops; " << calls << " rounds of calls; " << namespaces
            << " writers in namespaces of their own\n";
}

TEST(RealPeers, ConcurrentThreadsOfSeveralOpeningsFetchEachPageOnce) {
  constexpr int kPages = 1500;
  const TempDirectory directory;
  std::vector<std::atomic<int>> fetches(kPages);
  RunThreads(3, [&](int) {
    const auto db =
        Need(DB::Open(directory.path(), {.write_buffer_size = 64 << 10, .shared = true}));
    Frontier frontier = Need(Frontier::Open(*db, "pages"));
    Need(frontier.Push({"1"}));
    RunThreads(2, [&](int) {
      while (Need(frontier.Counts()).done < kPages - 1) {
        const std::optional<Task> task = Need(frontier.Pop());
        if (!task) continue;
        const int page = std::stoi(task->key);
        ++fetches[page];
        for (const int link : {page / 2 + 1, 2 * page, 2 * page + 1}) {
          if (link < kPages)
            Need(frontier.Push({Cat(link), Noise(link, page % 100 == 0 ? 5000 : 50)}));
        }
        Need(frontier.Done(task->lease));
      }
    });
    Need(db->Compact());
  });
  EXPECT_EQ(std::count(fetches.begin(), fetches.end(), 1), kPages - 1);
}

TEST(RealPeers, FailCleanlyOnceTheirSharedFileIsCutShort) {
  const TempDirectory directory;
  {
    const auto db = Need(DB::Open(directory.path(), {.shared = true}));
    ASSERT_OK(db->Put("k", "v"));
    std::filesystem::resize_file(directory / "SHARED", 0);
    EXPECT_ERROR(db->Put("k", "w"), kInternal, "SHARED: cannot be read or was cut short");
    EXPECT_ERROR(db->Get("k"), kInternal, "SHARED");
  }
  EXPECT_EQ(Need(Need(DB::Open(directory.path(), {.shared = true}))->Get("k")), "v");
}

TEST(RealPeers, AChildThatIsForkedInTheTurnLeavesItToItsParent) {
  const TempDirectory directory;
  const auto db = Need(DB::Open(directory.path(), {.shared = true}));
  pid_t child = -1;
  const absl::Status status = Spaces(*db).RunAlone([&] {
    if ((child = fork()) == 0) return absl::OkStatus();
    int code = -1;
    waitpid(child, &code, 0);
    EXPECT_EQ(code, 0);
    const Peers& peers = *PartsOf(*db)->state->peers;
    EXPECT_EQ(peers.header().turn.holder, peers.self().id());
    return db->Put("k", "v");
  });
  if (child == 0) _exit(absl::IsFailedPrecondition(db->Put("k", "v")) ? 0 : 1);
  EXPECT_OK(status);
}

TEST(RealPeers, AreRefusedOnAFileSystemThatIsNotKnownToBeLocal) {
  EXPECT_ERROR(PosixFileSystem()->OpenShared("/proc/self/comm", 1), kFailedPrecondition,
               "cannot be shared, because its file system is not known to be local");
}

TEST(RealPeers, AForkedChildHoldsNoClaimOfItsDeadParent) {
  const TempDirectory directory;
  const Shared<std::atomic<bool>> is_over;
  ChildProcess parent([&](ChildProcess::Progress& has_forked) {
    const auto db = Need(DB::Open(directory.path(), {.shared = true}));
    Claim claim = Need(Set::Open(*db)).NewClaim();
    Need(claim.Add("item"));
    if (fork() == 0) has_forked = absl::IsFailedPrecondition(db->Put("k", "v")) ? 1 : 2;
    for (int i = 0; i < 10'000 && !*is_over; ++i) usleep(1000);
    _exit(0);
  });
  ASSERT_TRUE(parent.WaitForProgress(1));
  EXPECT_EQ(parent.progress(), 1);
  const auto db = Need(DB::Open(directory.path(), {.shared = true}));
  Set set = Need(Set::Open(*db));
  EXPECT_FALSE(Need(set.Add("item")));
  parent.Kill();
  EXPECT_TRUE(Need(set.Add("item")));
  *is_over = true;
}

}  // namespace
}  // namespace winnow::test
