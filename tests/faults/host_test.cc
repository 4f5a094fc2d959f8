// What a host program may do around a store: fork, move its folder, close descriptors, and exit.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <functional>
#include <latch>
#include <map>
#include <thread>

#include <sys/wait.h>
#include "tests/faults/child_process.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"
#include "util/page_buffer.h"
#include "winnow/backup.h"

namespace winnow::test {
namespace {

class Host : public testing::Test {
 protected:
  using Image = std::map<std::string, std::string>;

  static Image ImageOf(const std::string& folder) {
    Image image;
    for (const std::string& name : Need(PosixFileSystem()->List(folder))) {
      image[name] = Need(ReadWholeFile(*PosixFileSystem(), PathIn(folder, name)));
    }
    return image;
  }

  static void PutKeys(DB& db, int first, int last) {
    for (int number = first; number < last; ++number) Need(db.Put(NumberedKey(number), "value"));
  }

  static size_t CountKeys(const std::string& folder) {
    return Need(ScanAll(*Need(DB::Open(folder)))).size();
  }

  const TempDirectory directory_;
  const std::string store_ = directory_ / "store";
};

TEST_F(Host, AChildCanDoNothingWithAnInheritedStoreAndDestroyingItTouchesNothing) {
  auto db = Need(DB::Open(store_));
  PutKeys(*db, 0, 10);
  Need(db->Flush());
  auto iterator = db->NewIterator();  // The last user of a dead table.
  iterator->SeekToFirst();
  Need(db->Compact());
  PutKeys(*db, 10, 20);
  std::optional<Snapshot> snapshot = db->GetSnapshot();
  const Image before = ImageOf(store_);

  ChildProcess child([&](auto&) {
    iterator->Next();
    for (const absl::Status& status :
         {db->Put("a", "1"), db->PutIfAbsent("a", "1").status(), db->Get("a").status(),
          db->MultiGet({"a"})[0].status(), db->Explain("a").status(), db->NewIterator()->status(),
          iterator->status(), db->Flush(), db->Compact(), db->WaitForCompaction(),
          db->Checkpoint(directory_ / "copy"), Backup(*db, directory_ / "backups").status(),
          db->ExportFilter(0.1).status(), db->Close()}) {
      EXPECT_ERROR(status, kFailedPrecondition, "forked");
    }
    EXPECT_EQ(db->GetStats().table_keys, 0);
    db->GetSnapshot();
    db.reset();
    iterator.reset();
    snapshot.reset();
    EXPECT_ERROR(DB::Open(store_), kFailedPrecondition, "locked");
    EXPECT_EQ(Need(ScanAll(*Need(DB::Open(store_, {.read_only = true})))).size(), 20);
  });
  ASSERT_EQ(child.Wait(), 0);
  EXPECT_TRUE(ImageOf(store_) == before);
  EXPECT_ERROR(DB::Open(store_), kFailedPrecondition, "locked");
  PutKeys(*db, 20, 30);
  db.reset();
  EXPECT_EQ(CountKeys(store_), 30);
}

TEST_F(Host, AChildThatIsForkedInATransactionCommitsNothing) {
  const auto db = Need(DB::Open(store_));
  PutKeys(*db, 0, 2);
  const Image before = ImageOf(store_);
  pid_t child = 0;
  const absl::Status status = db->Transact([&](Transaction& transaction) {
    if ((child = fork()) == 0) transaction.Put("child", "");
    return absl::OkStatus();
  });
  if (child == 0) _exit(absl::IsFailedPrecondition(status) ? 0 : 1);
  int result = -1;
  waitpid(child, &result, 0);
  EXPECT_EQ(result, 0);
  EXPECT_TRUE(ImageOf(store_) == before);
}

TEST_F(Host, NoCopyOfAStoreIsMoreOpenThanTheStore) {
  namespace fs = std::filesystem;
  const mode_t mask_before = umask(022);
  const auto db = Need(DB::Open(store_));
  PutKeys(*db, 0, 2);
  for (const int mode : {0755, 0750, 0700}) {
    fs::permissions(store_, static_cast<fs::perms>(mode));
    const auto path = [&](std::string_view name) { return directory_ / Cat(name, mode); };
    fs::create_directory(path("existing"));
    Need(db->Checkpoint(path("checkpoint")));
    Need(CopyStore(*db, path("copy")));
    Need(Backup(*db, path("repository")));
    Need(Restore(path("repository"), path("restored")));
    Need(Restore(path("repository"), path("existing")));
    for (const char* name : {"checkpoint", "copy", "repository", "restored"}) {
      EXPECT_EQ(fs::status(path(name)).permissions(), static_cast<fs::perms>(mode)) << name;
    }
    for (const auto& file : fs::directory_iterator(path("existing"))) {
      if (file.path().filename() == "LOCK") continue;
      EXPECT_EQ(file.status().permissions(), static_cast<fs::perms>(mode & 0666)) << file;
    }
  }
  umask(mask_before);
}

TEST_F(Host, TheLockEndsWithItsOwnerThoughAChildLivesAndTheChildCanTakeIt) {
  ChildProcess owner([&](auto& stage) {
    const auto db = Need(DB::Open(store_));
    PutKeys(*db, 0, 10);
    const pid_t parent = getpid();
    if (fork() != 0) pause();
    alarm(60);
    stage = 1;
    while (getppid() == parent) usleep(100);
    // Linux finds the child a new parent before the owner's last thread has closed its files.
    const auto own = DB::Open(store_, {.lock_timeout = absl::Seconds(30)});
    const bool wrote = own.ok() && (*own)->Put("child", "").ok() && (*own)->Close().ok();
    stage = wrote ? 2 : 3;
    _exit(0);
  });
  ASSERT_TRUE(owner.WaitForProgress(1));
  owner.Kill();
  for (int tries = 0; owner.progress() == 1 && tries < 60'000; ++tries) usleep(1000);
  EXPECT_EQ(owner.progress(), 2);
  EXPECT_EQ(CountKeys(store_), 11);
}

TEST_F(Host, AReadOnlyStoreServesTheChildrenOfAProcessWithOneThread) {
  PutKeys(*Need(DB::Open(store_)), 0, 10);
  CountKeys(store_);
  ChildProcess server([&](auto&) {
    const auto db = Need(DB::Open(store_, {.read_only = true}));
    EXPECT_EQ(ChildProcess([&](auto&) { EXPECT_EQ(Need(ScanAll(*db)).size(), 10); }).Wait(), 0);

    std::latch forked(1);
    const std::jthread other([&] { forked.wait(); });
    EXPECT_EQ(ChildProcess([&](auto&) {
                EXPECT_ERROR(db->Get("a"), kFailedPrecondition, "forked");
              }).Wait(),
              0);
    forked.count_down();
  });
  EXPECT_EQ(server.Wait(), 0);
}

// Slow, since a sanitizer's own locks do not all survive such a fork.
TEST_F(Host, SlowAChildOfABusyProcessCanOpenStoresOfItsOwn) {
  const Options options = {.write_buffer_size = 64 << 10};
  auto db = Need(DB::Open(store_, options));
  std::optional<Snapshot> snapshot = db->GetSnapshot();
  const auto keep_busy = [&](const std::stop_token& stop) {
    for (uint64_t i = 0; !stop.stop_requested(); ++i) {
      EXPECT_OK(db->Put(NumberKey(i % 5000), Noise(i, 100)));
      EXPECT_OK(PageBuffer::Allocate(64 << 10));
      db->GetSnapshot();
    }
  };
  const std::jthread first(keep_busy);
  const std::jthread second(keep_busy);
  for (int round = 0; round < 100; ++round) {
    ChildProcess child([&](auto&) {
      alarm(60);
      snapshot.reset();
      db.reset();
      const auto own = Need(DB::Open(directory_ / "own", options));
      PutKeys(*own, round, round + 1);
      Need(own->Flush());
    });
    ASSERT_EQ(child.Wait(), 0) << "round " << round;
  }
  EXPECT_EQ(CountKeys(directory_ / "own"), 100);
}

TEST_F(Host, AStoreKeepsToItsOwnFolderWhateverBecomesOfItsPath) {
  const std::string other = directory_ / "other";
  PutKeys(*Need(DB::Open(other)), 0, 100);
  const Image before = ImageOf(other);
  ChildProcess child([&](auto&) {
    ASSERT_EQ(chdir(directory_.path().c_str()), 0);
    const auto db = Need(DB::Open("store", {.max_open_files = 1}));
    PutKeys(*db, 0, 10);
    Need(db->Flush());
    std::filesystem::rename(store_, directory_ / "moved");
    std::filesystem::create_directory_symlink(other, store_);
    for (const char* working_directory : {".", "/"}) {
      ASSERT_EQ(chdir(working_directory), 0);
      PutKeys(*db, 5, 20);
      Need(db->Compact());
    }
    Need(db->Checkpoint(directory_ / "copy"));
    Need(db->Close());
  });
  ASSERT_EQ(child.Wait(), 0);
  EXPECT_TRUE(ImageOf(other) == before);
  EXPECT_EQ(CountKeys(directory_ / "moved"), 20);
  EXPECT_EQ(CountKeys(directory_ / "copy"), 20);
}

TEST_F(Host, NoFileTakesAClosedStandardDescriptor) {
  ChildProcess child([&](auto& taken) {
    for (const int number : {0, 1, 2}) close(number);
    const auto db = Need(DB::Open(store_));
    PutKeys(*db, 0, 10);
    Need(db->Flush());
    PutKeys(*db, 10, 20);
    Need(db->WaitForCompaction());
    for (const int number : {0, 1, 2}) {
      taken += write(number, "a line\n", 7) >= 0 || fcntl(number, F_GETFD) >= 0;
    }
  });
  ASSERT_EQ(child.Wait(), 0);
  EXPECT_EQ(child.progress(), 0);
  EXPECT_EQ(CountKeys(store_), 20);
}

// Another host sees only the lock on the file, and only the folder's outlasts its removal.
TEST_F(Host, EitherOfTheTwoLocksExcludesAWriterAndTheLockFileIsNeverReplaced) {
  CountKeys(store_);
  for (const std::string& path : {store_, PathIn(store_, "LOCK")}) {
    const int other = open(path.c_str(), O_RDONLY);
    ASSERT_EQ(flock(other, LOCK_EX | LOCK_NB), 0);
    EXPECT_ERROR(DB::Open(store_), kFailedPrecondition, "locked");
    EXPECT_ERROR(Repair(store_), kFailedPrecondition, "locked");
    ASSERT_EQ(flock(other, LOCK_UN), 0);
    const auto db = Need(DB::Open(store_));
    EXPECT_NE(flock(other, LOCK_EX | LOCK_NB), 0) << path;
    close(other);
  }
}

TEST_F(Host, TheStoresThreadsTakeNoSignalThatTheProgramWaitsFor) {
  ChildProcess child([&](auto&) {
    const auto db = Need(DB::Open(store_));
    sigset_t signals;
    pthread_sigmask(SIG_BLOCK, nullptr, &signals);
    EXPECT_FALSE(sigismember(&signals, SIGTERM)) << "Open changed its caller's mask";
    for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGALRM}) {
      sigemptyset(&signals);
      sigaddset(&signals, signal);
      pthread_sigmask(SIG_BLOCK, &signals, nullptr);
      kill(getpid(), signal);
      PutKeys(*db, 0, 1);
      Need(db->Flush());  // The threads run while the signal is pending.
      EXPECT_EQ(sigwaitinfo(&signals, nullptr), signal);
    }
  });
  EXPECT_EQ(child.Wait(), 0);
}

// A thread's objects go in reverse order, so this one outlives those that the library makes. An
// exit handler outlives them in the same way.
TEST_F(Host, ZstdWorksAfterAThreadsOwnObjectsAreGone) {
  const auto db =
      Need(DB::Open(store_, {.block_cache_size = 0, .compression = Compression::kZstd}));
  const auto use_store = [&] {
    PutKeys(*db, 0, 500);
    EXPECT_OK(db->Compact());
    EXPECT_EQ(Need(ScanAll(*db)).size(), 500);
  };
  struct AtThreadExit {
    ~AtThreadExit() { run(); }
    std::function<void()> run;
  };
  std::jthread([&] {
    thread_local AtThreadExit at_exit;
    at_exit.run = use_store;
    use_store();
  }).join();
  EXPECT_EQ(db->GetStats().flushes, 2);
}

}  // namespace
}  // namespace winnow::test
