#include <atomic>
#include <functional>
#include <thread>

#include "tests/fixture/store_fixture.h"
#include "tests/support/sim_file_system.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

using Transactions = StoreFixture;

TEST_F(Transactions, SeeOneMomentAndTheirOwnWrites) {
  Open();
  Put("a", "1");
  Put("b", "1");
  int runs = 0;
  ASSERT_OK(db_->Transact([&](Transaction& transaction) {
    transaction.Add("a", 2);
    const std::string a = Need(transaction.Get("a")).value();
    if (++runs == 1) Put("a", "10"), Put("b", "10");
    EXPECT_EQ(Cat(a, " ", Need(transaction.Get("b")).value()), runs == 1 ? "3 1" : "12 10");
    transaction.Delete("b");
    EXPECT_FALSE(*transaction.Contains("b"));
    transaction.Put("c", a);
    EXPECT_EQ(Get("c"), kAbsent);
    return absl::OkStatus();
  }));
  EXPECT_EQ(Scan(), "a=12 c=12 ");
  EXPECT_EQ(db_->GetStats().transactions, 1);
  EXPECT_EQ(db_->GetStats().transaction_conflicts, 1);
}

TEST_F(Transactions, AskWhetherAKeyIsThereWithoutReadingItsValue) {
  Open();
  Put("large", Noise(1, 100'000));
  Put("counter", "5");
  int runs = 0;
  ASSERT_OK(db_->Transact([&](Transaction& transaction) {
    EXPECT_EQ(Need(transaction.Contains("large")), ++runs == 1);
    EXPECT_TRUE(Need(transaction.Contains("counter")));
    transaction.Add("counter", 1);
    runs == 1 ? Delete("large") : Put("counter", "7");
    return absl::OkStatus();
  }));
  EXPECT_EQ(runs, 2);
  EXPECT_EQ(Get("counter"), "8");
  EXPECT_EQ(db_->GetStats().value_reads, 0);
}

TEST_F(Transactions, ConflictOnlyOverKeysThatTheyRead) {
  const std::pair<std::function<void()>, int> cases[] = {
      {[&] { Put("other", "2"), Put("counter", "5"), Put("written", "2"); }, 1},
      {[&] { Put("other", "2"), Flush(); }, 1},
      {[&] { Put("read", "2"); }, 2},
      {[&] { Put("read", "2"), Flush(); }, 2},
      {[&] { Put("absent", "2"); }, 2},
      {[&] { DeleteRange("r", "s"); }, 2},
      {[&] { clock_->Advance(absl::Hours(1)); }, 2}};
  for (const auto& each : cases) {
    StartAfresh();
    Open();
    Put("read", "1", {.ttl = absl::Hours(1)});
    int runs = 0;
    ASSERT_OK(db_->Transact([&](Transaction& transaction) {
      Need(transaction.Get("read"));
      Need(transaction.Contains("absent"));
      transaction.Put("written", "1");
      transaction.Add("counter", 1);
      if (++runs == 1) each.first();
      return absl::OkStatus();
    }));
    EXPECT_EQ(runs, each.second) << "case " << &each - cases;
  }
}

TEST_F(Transactions, AnErrorOrAnExceptionWritesNothingEvenWhileOthersWait) {
  Open();
  for (const int conflicts : {0, 10}) {
    for (const bool throws : {false, true}) {
      int runs = 0;
      const auto body = [&](Transaction& transaction) {
        Need(transaction.Get("read"));
        transaction.Put("written", "1");
        if (runs++ < conflicts) return db_->Increment("read").status();
        if (throws) throw std::logic_error("from the body");
        return absl::CancelledError("from the body");
      };
      if (throws) EXPECT_THROW(db_->Transact(body).IgnoreError(), std::logic_error);
      if (!throws) EXPECT_ERROR(db_->Transact(body), kCancelled, "from the body");
      EXPECT_EQ(Get("written"), kAbsent);
      std::jthread([&] { Put("other", "1"); }).join();
    }
  }
}

TEST_F(Transactions, AFailedReadFailsTheTransactionThoughTheBodyIgnoresIt) {
  Open();
  Put("read", "1");
  Flush();
  files_->FailNth(FileCall::kRead, 1);
  EXPECT_ERROR(db_->Transact([](Transaction& transaction) {
    transaction.Put("written", transaction.Get("read").value_or("?").value_or("?"));
    return absl::OkStatus();
  }),
               kInternal, ".sst");
  EXPECT_EQ(Get("written"), kAbsent);
}

TEST_F(Transactions, OneThatAlwaysConflictsWithItselfIsToldSo) {
  Open();
  EXPECT_ERROR(db_->Transact([&](Transaction& transaction) -> absl::Status {
    transaction.Put("copy", Need(transaction.Get("counter")).value_or(""));
    return db_->Increment("counter").status();
  }),
               kAborted, "conflicting with itself");
}

TEST_F(Transactions, ConcurrentWritersCannotStarveASlowOne) {
  real_threads_ = true;
  Open();
  std::atomic<uint64_t> increments = 0;
  const std::jthread busy([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++increments) EXPECT_OK(db_->Increment("hot"));
  });
  int runs = 0;
  ASSERT_OK(db_->Transact([&](Transaction& transaction) {
    transaction.Put("copy", Need(transaction.Get("hot")).value_or("0"));
    // Each of the first 8 runs lasts until the key has changed.
    for (const uint64_t until = increments + 2; runs < 8 && increments < until;) {
      std::this_thread::yield();
    }
    ++runs;
    return absl::OkStatus();
  }));
  EXPECT_EQ(runs, 9);
}

TEST_F(Transactions, ConcurrentTransfersAreSerializable) {
  constexpr uint64_t kAccounts = 5;
  real_threads_ = true;
  options_.write_buffer_size = 32 << 10;
  Open();
  const auto balance = [](Transaction& transaction, uint64_t account) {
    return std::stoll(Need(transaction.Get(Cat(account % kAccounts))).value_or("100"));
  };
  RunThreads(8, [&](int thread) {
    for (uint64_t i = thread; i < 4000; i += 8) {
      EXPECT_OK(db_->Transact([&](Transaction& transaction) {
        transaction.Put(Cat(i % kAccounts), Cat(balance(transaction, i) - thread));
        transaction.Put(Cat((i + 2) % kAccounts), Cat(balance(transaction, i + 2) + thread));
        transaction.Add("transfers", 1);
        int64_t sum = 0;
        for (uint64_t account = 0; i % 4 == 0 && account < kAccounts; ++account) {
          sum += balance(transaction, account) - 100;
        }
        EXPECT_EQ(sum, 0);
        return absl::OkStatus();
      }));
    }
  });
  EXPECT_EQ(Scan(), "0=100 1=100 2=100 3=100 4=100 transfers=4000 ");
}

}  // namespace
}  // namespace winnow::test
