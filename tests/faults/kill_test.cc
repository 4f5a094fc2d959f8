// Real processes with many threads, killed with SIGKILL.
#include <array>
#include <atomic>
#include <bit>
#include <functional>
#include <map>
#include <set>

#include "tests/faults/child_process.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/sim_random.h"
#include "tests/support/test_util.h"
#include "winnow/frontier.h"

namespace winnow::test {
namespace {

// An endless series of calls of every kind, on keys of its own. A forked writer and its parent each
// have a copy, so the parent can tell what the store held after any number of them.
class ThreadScript {
 public:
  ThreadScript(uint64_t seed, int thread)
      : random_(seed), prefix_(Cat(absl::Dec(thread, absl::kZeroPad2), "/")) {}

  // Makes the next call on `db`, if there is one, and on the model.
  void Step(DB* db) {
    const std::string key = Key();
    const std::string other = Key();
    ++steps_;
    const std::string value = Cat(steps_, Noise(steps_, random_.Pick<size_t>({0, 20, 300})));
    const std::string counter = Cat(prefix_, "count");
    const std::optional<std::string> current = Find(key);
    const WriteOptions options = {random_.OneIn(200),
                                  random_.OneIn(4) ? std::optional(absl::Hours(100)) : std::nullopt,
                                  random_.OneIn(8)};
    const auto call = [&](const auto& make) {
      if (db != nullptr) Need(make());
    };
    const auto count = [&] { values_[counter] = Cat(std::stoll(Find(counter).value_or("0")) + 1); };
    WriteBatch batch;
    switch (random_.Below(11)) {
      case 0:
        call([&] { return db->Put(key, value, options); });
        values_[key] = value;
        break;
      case 1:
        call([&] { return db->Delete(key, options); });
        values_.erase(key);
        break;
      case 2:
        call([&] { return db->DeleteRange(key, key + "5", options); });
        values_.erase(values_.lower_bound(key), values_.lower_bound(key + "5"));
        break;
      case 3:
        call([&] { return db->PutIfAbsent(key, value, options); });
        values_.emplace(key, value);
        break;
      case 4:
        call([&] { return db->CompareAndSwap(key, current, value, options); });
        values_[key] = value;
        break;
      case 5:
        call([&] { return db->MultiPutIfAbsent({key, other}, value, options); });
        values_.insert({{key, value}, {other, value}});
        break;
      case 6:
        call([&] { return db->Increment(counter, 1, options); });
        count();
        break;
      case 7:
        call([&] { return db->SetExpiry(key, options.ttl); });
        break;
      case 8:
        batch.DeletePrefix(key);
        batch.Put(other, value);
        call([&] { return db->Write(batch, options); });
        std::erase_if(values_, [&](const auto& pair) { return pair.first.starts_with(key); });
        values_[other] = value;
        break;
      case 9:
        batch.Expect(key, current);
        batch.Put(other, value);
        batch.Add(counter, 1);
        call([&] { return db->WriteIf(batch, options); });
        values_[other] = value;
        count();
        break;
      default:
        call([&] {
          return db->Transact(
              [&](Transaction& transaction) {
                transaction.Put(other, Need(transaction.Get(key)).value_or(value));
                transaction.Add(counter, 1);
                return absl::OkStatus();
              },
              options);
        });
        values_[other] = current.value_or(value);
        count();
    }
    if (random_.OneIn(2000)) call([&] { return steps_ % 4 == 0 ? db->Compact() : db->Flush(); });
  }

  // Moves on to what `db` holds: all `acknowledged` steps, and perhaps one more.
  testing::AssertionResult CatchUpWith(const DB& db, uint64_t acknowledged) {
    std::map<std::string, std::string> found;
    const auto iterator = db.NewIterator({.prefix = prefix_});
    for (iterator->SeekToFirst(); iterator->Valid(); iterator->Next()) {
      found.emplace(iterator->key(), iterator->value());
    }
    Need(iterator->status());
    while (steps_ < acknowledged) Step(nullptr);
    if (values_ != found) Step(nullptr);
    if (values_ == found) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << prefix_ << " is at neither step " << acknowledged << " nor the next";
  }

  uint64_t steps() const { return steps_; }

 private:
  std::string Key() { return Cat(prefix_, random_.Below(200)); }
  std::optional<std::string> Find(const std::string& key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }

  SimRandom random_;
  std::string prefix_;
  std::map<std::string, std::string> values_;
  uint64_t steps_ = 0;
};

// Runs `work` in a child until it has counted some steps, and kills it. One kill in four comes
// early, and so may fall inside Open.
void KillDuring(SimRandom& random, uint64_t most_steps,
                const std::function<void(ChildProcess::Progress&)>& work) {
  ChildProcess child(work);
  ASSERT_TRUE(child.WaitForProgress(random.OneIn(4) ? 0 : random.Below(most_steps)));
  usleep(static_cast<useconds_t>(random.Below(3000)));
  ASSERT_EQ(child.Kill(), -SIGKILL);
}

void KillWritersOfOneStore(uint64_t seed, uint64_t kills) {
  constexpr int kThreads = 16;
  SCOPED_TRACE(Cat("seed ", seed));
  const TempDirectory directory;
  SimRandom random(seed);
  std::vector<ThreadScript> scripts;
  scripts.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) scripts.emplace_back(random.Next(), thread);
  const Shared<std::array<std::atomic<uint64_t>, kThreads>> acknowledged;
  ASSERT_OK(DB::Open(directory.path()));
  for (; kills > 0 && !testing::Test::HasFailure(); --kills) {
    const Options options = Workload(random.Next()).StoreOptions();
    KillDuring(random, 4000, [&](ChildProcess::Progress& steps) {
      const auto db = Need(OpenIn(
          {.tuning = {.table_bytes = 8000, .least_piece_bytes = 1, .busy_log_bytes = 10'000}},
          directory.path(), options));
      RunThreads(kThreads, [&](int thread) {
        for (ThreadScript& script = scripts[thread];; ++steps) {
          script.Step(db.get());
          (*acknowledged)[thread] = script.steps();
        }
      });
    });
    // A read-only check leaves the recovery to the next writer.
    ASSERT_OK_AND_ASSIGN(const auto db,
                         DB::Open(directory.path(), {.read_only = !random.OneIn(3)}));
    for (int thread = 0; thread < kThreads; ++thread) {
      ASSERT_TRUE(scripts[thread].CatchUpWith(*db, (*acknowledged)[thread]));
    }
  }
  ASSERT_OK_AND_ASSIGN(const VerifyReport report, Verify(directory.path()));
  EXPECT_TRUE(report.ok()) << report.damage.front().message;
}

TEST(RealProcess, AKilledWriterLosesNoAcknowledgedWrite) {
  constexpr uint64_t kKillsPerStore = 10;
  const uint64_t stores = NumberFromEnvironment("WINNOW_RUNS", 1);
  uint64_t done = 0;
  for (; done < stores && !HasFailure(); ++done) {
    KillWritersOfOneStore(TestSeed() + done, kKillsPerStore);
  }
  std::cout << done * kKillsPerStore << " kills\n";
}

TEST(RealProcess, SlowTransfersKeepTheirSumAcrossTwoHundredKills) {
  constexpr uint64_t kAccounts = 5;
  const uint64_t seed = TestSeed();
  SCOPED_TRACE(Cat("WINNOW_SEED=", seed));
  SimRandom random(seed);
  const TempDirectory directory;
  const auto balance = [](const DB::GetResult& value) {
    return std::stoll(Need(value).value_or("100"));
  };
  const auto transfer = [&](DB& db, SimRandom& own) {
    const uint64_t from = own.Below(kAccounts);
    const uint64_t to = (from + own.Between(1, kAccounts - 1)) % kAccounts;
    Need(db.Transact([&](Transaction& transaction) {
      const int64_t available = balance(transaction.Get(Cat(from)));
      const int64_t amount = (available + 1) / 2;
      transaction.Put(Cat(to), Cat(balance(transaction.Get(Cat(to))) + amount));
      transaction.Put(Cat(from), Cat(available - amount));
      transaction.Add("transfers", 1);
      return absl::OkStatus();
    }));
  };
  ASSERT_OK(DB::Open(directory.path()));
  const Shared<std::atomic<int64_t>> acknowledged;
  for (int kill = 0; kill < 200 && !HasFailure(); ++kill) {
    KillDuring(random, 1000, [&](ChildProcess::Progress& steps) {
      const auto db = Need(DB::Open(directory.path(), {.write_buffer_size = 64 << 10}));
      RunThreads(8, [&](int thread) {
        for (SimRandom own(seed + 8 * kill + thread);; ++steps, ++*acknowledged) transfer(*db, own);
      });
    });
    const auto db = Need(DB::Open(directory.path(), {.read_only = true}));
    int64_t sum = 0;
    for (uint64_t account = 0; account < kAccounts; ++account) {
      sum += balance(db->Get(Cat(account)));
    }
    ASSERT_EQ(sum, 100 * kAccounts) << "after kill " << kill;
    const int64_t transfers = std::stoll(Need(db->Get("transfers")).value_or("0"));
    ASSERT_THAT(transfers - *acknowledged, testing::AllOf(testing::Ge(0), testing::Le(8)));
    *acknowledged = transfers;
  }
  EXPECT_GT(*acknowledged, 10'000);
}

TEST(RealProcess, SlowAFrontierLosesNoPageAcrossTwoHundredKills) {
  const uint64_t seed = TestSeed();
  SCOPED_TRACE(Cat("WINNOW_SEED=", seed));
  SimRandom random(seed);
  const TempDirectory directory;
  // A web with no end, in which the page N links to 2N and 2N + 1.
  const auto crawl = [](Frontier& frontier, const Task& task) {
    for (const int64_t link : {2 * std::stoll(task.key), 2 * std::stoll(task.key) + 1}) {
      const auto depth = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(link)));
      Need(frontier.Push({Cat(link), "", -depth, Cat("host", link % 50)}));
    }
    Need(frontier.Done(task.lease));
  };
  const auto open = [&] {
    return Need(DB::Open(directory.path(), {.write_buffer_size = 64 << 10}));
  };
  for (int kill = 0; kill < 200; ++kill) {
    KillDuring(random, 60, [&](ChildProcess::Progress& steps) {
      const auto db = open();
      Frontier frontier = Need(Frontier::Open(*db, "pages", {.attempts = 1000}));
      Need(frontier.Push({"1"}));
      RunThreads(4, [&](int) {
        for (;; ++steps) {
          if (const std::optional<Task> task = Need(frontier.Pop())) crawl(frontier, *task);
        }
      });
    });
  }

  const auto db = open();
  Frontier frontier = Need(Frontier::Open(*db, "pages"));
  const FrontierCounts counts = Need(frontier.Counts());
  std::set<int64_t> pages;
  const auto done = Need(Set::Open(*db, "pages")).NewIterator();
  for (done->SeekToFirst(); done->Valid(); done->Next())
    pages.insert(std::stoll(std::string(done->key())));
  const std::set<int64_t> done_pages = pages;
  while (const std::optional<Task> task = Need(frontier.Pop()))
    ASSERT_TRUE(pages.insert(std::stoll(task->key)).second) << task->key << " came twice";
  EXPECT_EQ(counts, (FrontierCounts{pages.size() - done_pages.size(), 0, done_pages.size(), 0}));
  EXPECT_GT(counts.done, 1000);
  for (const int64_t page : done_pages)
    ASSERT_TRUE(pages.contains(2 * page) && pages.contains(2 * page + 1)) << page;
}

}  // namespace
}  // namespace winnow::test
