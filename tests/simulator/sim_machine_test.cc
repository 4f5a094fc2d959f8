// The simulated machine must be as harsh as it claims, or the tests on it prove nothing.
#include <condition_variable>
#include <mutex>
#include <set>
#include <stdexcept>

#include "tests/support/sim_executor.h"
#include "tests/support/sim_file_system.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

using testing::ElementsAre;

// Everything that `observe` gives after `prepare` and a power loss, over many seeds.
std::set<std::string> OutcomesOfPowerLoss(void (*prepare)(SimFileSystem&),
                                          std::string (*observe)(SimFileSystem&)) {
  std::set<std::string> outcomes;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    SimFileSystem files;
    prepare(files);
    files.LosePower(seed);
    outcomes.insert(observe(files));
  }
  return outcomes;
}

TEST(SimFileSystem, KeepsSyncedPagesAndAnyChoiceOfTheOthers) {
  const auto prepare = [](SimFileSystem& files) {
    const auto file = *files.CreateFile("f");
    ASSERT_OK(SyncDirectory(files, "/"));
    ASSERT_OK(file->Append(std::string(4096, 'a')));
    ASSERT_OK(file->Sync());
    ASSERT_OK(file->Append(std::string(4096, 'b') + std::string(4096, 'c')));
  };
  const auto first_bytes_of_pages = [](SimFileSystem& files) {
    const std::string bytes = files.Contents("f");
    std::string pages;
    for (size_t at = 0; at < bytes.size(); at += 4096) pages += bytes[at] == 0 ? '-' : bytes[at];
    return pages;
  };
  EXPECT_THAT(OutcomesOfPowerLoss(prepare, first_bytes_of_pages),
              ElementsAre("a", "a-", "a--", "a-c", "ab", "ab-", "abc"));
}

TEST(SimFileSystem, KeepsAnyChoiceOfUnsyncedNamesButNeverHalfARename) {
  const auto prepare = [](SimFileSystem& files) {
    files.SetContents("/d/a", "old");
    files.SetContents("/d/b", "new");
    ASSERT_OK(WriteSyncedFile(files, "/d/c", "other"));
    ASSERT_OK(files.Rename("/d/b", "/d/a"));
  };
  const auto listing = [](SimFileSystem& files) {
    std::string text;
    for (const auto& [name, bytes] : files.ContentsOfDirectory("/d")) text += Cat(name, bytes, " ");
    return text;
  };
  EXPECT_THAT(OutcomesOfPowerLoss(prepare, listing),
              ElementsAre("anew ", "anew cother ", "aold bnew ", "aold bnew cother "));
}

TEST(SimFileSystem, NeverStoresTheBytesOfAFailedSync) {
  SimFileSystem files;
  ASSERT_OK_AND_ASSIGN(const auto file, files.CreateFile("f"));
  ASSERT_OK(file->Append("lost"));
  files.FailNth(FileCall::kSyncFile, 1);
  EXPECT_ERROR(file->Sync(), kInternal, "f: cannot sync");
  ASSERT_OK(file->Append("kept"));
  ASSERT_OK(file->Sync());
  EXPECT_EQ(files.Contents("f"), "lostkept");
  files.LosePower(1, Survival::kEverything);
  EXPECT_EQ(files.Contents("f"), std::string(4, '\0') + "kept");
}

TEST(SimFileSystem, KillKeepsWritesAndEndsLocksAndDescriptors) {
  SimFileSystem files;
  ASSERT_OK_AND_ASSIGN(const auto file, files.CreateFile("f"));
  ASSERT_OK(file->Append("kept"));
  const auto lock_root = [&] {
    return files.Lock({files.OpenDirectory("/").value(), "LOCK"}, LockMode::kExclusive);
  };
  ASSERT_OK_AND_ASSIGN(const auto lock, lock_root());
  EXPECT_ERROR(lock_root(), kFailedPrecondition, "lock");
  files.Kill();
  EXPECT_FALSE(files.Remove("f").ok());
  files.Restart();
  EXPECT_FALSE(file->Append("late").ok());
  EXPECT_EQ(files.Contents("f"), "kept");
  EXPECT_OK(lock_root());
}

TEST(SimFileSystem, CountsAFileAgainstItsLimitsUntilTheLastLinkAndDescriptorAreGone) {
  SimFileSystem files;
  files.SetCapacity(6);
  files.SetDescriptorLimit(1);
  ASSERT_OK_AND_ASSIGN(auto file, files.CreateFile("f"));
  EXPECT_ERROR(file->Append("12345678"), kResourceExhausted, "No space");
  EXPECT_ERROR(files.OpenFile("f"), kUnavailable, "Too many");
  ASSERT_OK(files.Link("f", "g"));
  EXPECT_EQ(files.UsedBytes(), 6);
  ASSERT_OK(files.Remove("f"));
  EXPECT_EQ(files.Contents("g"), "123456");
  ASSERT_OK(files.Remove("g"));
  EXPECT_EQ(files.UsedBytes(), 6);
  file.reset();
  EXPECT_EQ(files.UsedBytes(), 0);
}

TEST(SimExecutor, RunsDueTasksInEveryOrderAndDelayedOnesAfterThem) {
  std::set<std::string> orders;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    SimExecutor executor(std::make_shared<SimClock>(), seed);
    std::string order;
    executor.Post(Executor::Lane::kFlush, absl::Seconds(1), [&] {
      order += 'z';
      return std::nullopt;
    });
    executor.Post(Executor::Lane::kFlush, absl::ZeroDuration(), [&] {
      order += 'a';
      return std::nullopt;
    });
    executor.Post(Executor::Lane::kCompaction, absl::ZeroDuration(), [&] {
      order += 'b';
      return std::nullopt;
    });
    EXPECT_EQ(executor.RunDue(), 2);
    executor.RunFor(absl::Seconds(1));
    orders.insert(order);
  }
  EXPECT_THAT(orders, ElementsAre("abz", "baz"));
}

TEST(SimExecutor, ThrowsRatherThanWaitForNothing) {
  SimExecutor executor(std::make_shared<SimClock>());
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable progress;
  EXPECT_THROW(executor.Await(progress, lock), std::runtime_error);
}

}  // namespace
}  // namespace winnow::test
