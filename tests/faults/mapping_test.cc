// A table is cut short under a reader that has it mapped, in hosts that treat SIGBUS in every way.
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <thread>

#include "tests/faults/child_process.h"
#include "tests/fixture/store_fixture.h"

namespace winnow::test {
namespace {

constexpr int kHostSawIt = 42;

// Each test runs in a new program, since a process sets up its guard once.
class MappedTable : public testing::Test {
 protected:
  static constexpr int kKeys = 20'000;
  static constexpr const char* kCameThisFar = "the next fault is not the store's";

  MappedTable() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  void Open() {
    db_ = Need(DB::Open(directory_.path(), {.block_cache_size = 0}));
    for (int i = 0; i < kKeys; ++i) Need(db_->Put(NumberedKey(i), Noise(i, i % 20)));
    Need(db_->Flush());
    for (const auto& file : std::filesystem::directory_iterator(directory_.path())) {
      if (file.path().extension() == ".sst") table_ = file.path();
    }
    EXPECT_EQ(CountErrors(), 0);
  }

  bool IsMapped() const {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
      if (line.ends_with(table_)) return true;
    }
    return false;
  }

  // Every answer is right, or is an error that names the file.
  int CountErrors() const {
    int errors = 0;
    for (int i = 0; i < kKeys; i += 7) {
      const auto at = db_->NewIterator();
      at->Seek(NumberedKey(i));
      const DB::GetResult seek =
          at->Valid() ? DB::GetResult(std::string(at->value())) : at->status();
      for (const DB::GetResult& result :
           {db_->Get(NumberedKey(i)), db_->MultiGet({NumberedKey(i)})[0], seek}) {
        if (result.ok()) {
          EXPECT_EQ(*result, Noise(i, i % 20));
        } else {
          EXPECT_ERROR(result, kDataLoss, table_);
          ++errors;
        }
      }
    }
    return errors;
  }

  // Within a page, whose tail then reads as zeros with no signal.
  void CutAndRead() const {
    std::filesystem::resize_file(table_, 25 * 4096 + 1000);
    const int errors = CountErrors();
    EXPECT_GT(errors, 0);
    EXPECT_LT(errors, 3 * kKeys / 7);
  }

  // Ends the program with 0 if all is well so far.
  [[noreturn]] void Exit() {
    Finish();
    _exit(0);
  }

  // Leaves no file behind, and ends the program if anything has failed.
  void Finish() const {
    std::filesystem::remove_all(directory_.path());
    if (HasFailure()) _exit(1);
  }

  // A bus error that has nothing to do with the store.
  void FaultElsewhere() const {
    Finish();
    std::fputs(kCameThisFar, stderr);
    const int empty = memfd_create("empty", 0);
    _exit(*static_cast<volatile char*>(mmap(nullptr, 1, PROT_READ, MAP_SHARED, empty, 0)));
  }

  static void SetHostHandler() {
    struct sigaction action {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int, siginfo_t* info, void*) {
      _exit(has_cut_ && info->si_code == BUS_ADRERR ? kHostSawIt : 2);
    };
    sigaction(SIGBUS, &action, nullptr);
  }

  // For the window in which a thread goes by what it last saw.
  static void Pause() { std::this_thread::sleep_for(std::chrono::milliseconds(11)); }

  static inline volatile bool has_cut_ = false;
  const TempDirectory directory_;
  std::unique_ptr<DB> db_;
  std::string table_;
};

TEST_F(MappedTable, InAPlainHostACutIsAnErrorAndAnotherFaultStillKills) {
  const auto run = [&] {
    signal(SIGBUS, SIG_DFL);
    Open();
    EXPECT_TRUE(IsMapped());
    CutAndRead();
    EXPECT_FALSE(IsMapped());
    FaultElsewhere();
  };
  EXPECT_EXIT(run(), testing::KilledBySignal(SIGBUS), kCameThisFar);
}

TEST_F(MappedTable, ACutUnderSeveralReadersKillsNone) {
  const auto run = [&] {
    Open();
    {
      const std::jthread first([&] { CountErrors(); });
      const std::jthread second([&] { CountErrors(); });
      CutAndRead();
    }
    Exit();
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

TEST_F(MappedTable, AThreadThatBlocksTheSignalReadsBySystemCalls) {
  const auto run = [&] {
    Open();
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    Pause();
    CutAndRead();
    std::thread([&] { CutAndRead(); }).join();
    Exit();
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

TEST_F(MappedTable, AHostsHandlerFromBeforeGetsOnlyItsOwnFaults) {
  const auto run = [&] {
    SetHostHandler();
    Open();
    CutAndRead();
    EXPECT_FALSE(IsMapped());
    has_cut_ = true;
    FaultElsewhere();
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(kHostSawIt), "");
}

TEST_F(MappedTable, AHostsHandlerFromAfterGetsOnlyItsOwnFaults) {
  const auto run = [&] {
    Open();
    SetHostHandler();
    Pause();
    CutAndRead();
    has_cut_ = true;
    FaultElsewhere();
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(kHostSawIt), "");
}

TEST_F(MappedTable, TheGuardComesBackOnceTheHostHasGivenUpTheSignal) {
  const auto run = [&] {
    Open();
    signal(SIGBUS, SIG_IGN);
    Pause();
    CutAndRead();
    EXPECT_FALSE(IsMapped());
    raise(SIGBUS);  // Which is still ignored.
    Exit();
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

TEST_F(MappedTable, IsNotMappedUnderALimitOnAddressSpace) {
  const auto run = [&] {
    const rlimit limit = {RLIM_INFINITY - 1, RLIM_INFINITY};
    setrlimit(RLIMIT_AS, &limit);
    Open();
    EXPECT_FALSE(IsMapped());
    Exit();
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

TEST_F(MappedTable, AChildKeepsNoTableOfAWritableStore) {
  Open();
  ASSERT_TRUE(IsMapped());
  EXPECT_EQ(ChildProcess([&](auto&) { EXPECT_FALSE(IsMapped()); }).Wait(), 0);
}

}  // namespace
}  // namespace winnow::test
