#include <algorithm>
#include <atomic>
#include <cstring>
#include <filesystem>
#include <future>
#include <latch>

#include "tests/support/sim_file_system.h"
#include "tests/support/sim_random.h"
#include "tests/support/test_util.h"
#include "util/coding.h"
#include "util/descriptor_pool.h"
#include "util/executor.h"
#include "util/folder.h"
#include "util/hash.h"
#include "util/key_layers.h"
#include "util/page_buffer.h"

namespace winnow::test {
namespace {

TEST(Coding, VarintsComeBackAndACutOneFails) {
  for (int bits = 0; bits <= 64; ++bits) {
    const uint64_t value = bits == 64 ? UINT64_MAX : (uint64_t{1} << bits) - 1;
    std::string bytes;
    AppendVarint(bytes, value);
    Decoder whole(bytes);
    EXPECT_EQ(whole.Varint(), value);
    EXPECT_TRUE(whole.finished());
    Decoder cut(std::string_view{bytes}.substr(0, bytes.size() - 1));
    EXPECT_EQ(cut.Varint(), 0);
    EXPECT_FALSE(cut.ok());
  }
}

// The value for no input is the one that xxHash publishes for XXH3.
TEST(Hash, KeepsTheValuesThatFilesDependOn) {
  EXPECT_EQ(HashKey(""), 0x2d06800538d394c2);
  EXPECT_NE(Checksum("block", 1), Checksum("block", 2));
}

TEST(KeyLayers, SearchesLikeTheStandardLibrary) {
  const uint64_t seed = TestSeed();
  SCOPED_TRACE(Cat("WINNOW_SEED=", seed));
  SimRandom random(seed);
  for (const size_t count : {0, 1, 2, 33, 40, 511, 3000}) {
    const std::string prefix(random.Below(20), 'p');
    const auto random_key = [&](std::string key) {
      for (uint64_t parts = random.Between(1, 3); parts > 0; --parts) {
        key.append(random.Pick({0, 0, 7, 8, 13, 14, 15, 16}), 'm');
        for (uint64_t left = random.Below(6); left > 0; --left) {
          key += random.Pick({'\0', 'm', '\xff'});
        }
      }
      return key;
    };
    std::vector<std::string> keys(count);
    for (std::string& key : keys) key = random_key(prefix);
    std::sort(keys.begin(), keys.end());
    const KeyLayers sorted(std::vector<std::string_view>(keys.begin(), keys.end()));
    for (int i = 0; i < 2000; ++i) {
      const std::string key =
          count > 0 && i % 2 == 0
              ? keys[random.Below(count)]
              : random_key(prefix.substr(random.OneIn(8) ? prefix.size() / 2 : 0));
      ASSERT_EQ(sorted.Find(key).lower,
                std::lower_bound(keys.begin(), keys.end(), key) - keys.begin());
      ASSERT_EQ(sorted.Find(key).upper,
                std::upper_bound(keys.begin(), keys.end(), key) - keys.begin());
    }
  }
}

TEST(PageBuffer, IsAlignedZeroedAndOverlapsNoOther) {
  const uint64_t seed = TestSeed();
  SCOPED_TRACE(Cat("WINNOW_SEED=", seed));
  SimRandom random(seed);
  std::vector<PageBuffer> buffers(12);
  const auto holds_only = [](const PageBuffer& buffer, char byte) {
    return buffer.size() == 0 ||
           (buffer.data()[0] == byte &&
            std::memcmp(buffer.data(), buffer.data() + 1, buffer.size() - 1) == 0);
  };
  for (int step = 0; step < 200; ++step) {
    const size_t i = random.Below(buffers.size());
    ASSERT_TRUE(holds_only(buffers[i], static_cast<char>(i + 1)));
    const size_t most = random.Pick({100, 100 << 10, 3 << 20, 10 << 20});
    ASSERT_OK_AND_ASSIGN(buffers[i], PageBuffer::Allocate(random.Between(1, most)));
    ASSERT_EQ(reinterpret_cast<uintptr_t>(buffers[i].data()) % kCacheLineBytes, 0);
    ASSERT_TRUE(holds_only(buffers[i], 0));
    std::memset(buffers[i].data(), static_cast<int>(i + 1), buffers[i].size());
  }
  EXPECT_ERROR(PageBuffer::Allocate(size_t{1} << 60), kResourceExhausted, "cannot allocate");
}

TEST(PageBuffer, ReusesAHoleBeforeItTouchesNewMemory) {
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
  GTEST_SKIP() << "buffers come from the heap under AddressSanitizer";
#endif
  constexpr size_t kBytes = 1 << 20;
  std::vector<PageBuffer> buffers(70);  // More than one region holds.
  for (PageBuffer& buffer : buffers) buffer = PageBuffer::Allocate(kBytes).value();
  for (const size_t i : {10, 66}) {
    const void* hole = std::exchange(buffers[i], {}).data();
    buffers[i] = PageBuffer::Allocate(kBytes).value();
    EXPECT_EQ(static_cast<void*>(buffers[i].data()), hole);
  }
}

TEST(DescriptorPool, HoldsARealFileThatAnotherProcessRemoves) {
  const TempDirectory folder;
  const auto pool = LimitDescriptors(PosixFileSystem(), 1, Removal::kIsExpected);
  const std::string contents = std::string(100'000, 'x') + "end";
  for (const char* name : {"a", "b"}) ASSERT_OK(WriteSyncedFile(*pool, folder / name, contents));
  ASSERT_OK_AND_ASSIGN(const auto first, pool->OpenFile(folder / "a"));
  ASSERT_OK_AND_ASSIGN(const auto second, pool->OpenFile(folder / "b"));
  ASSERT_OK(pool->Link(folder / "a", folder / "same"));
  ASSERT_OK(pool->Remove(folder / "a"));
  EXPECT_TRUE(ReadWholeFile(*first).value() == contents);

  // Touching these pages of the mapping would raise SIGBUS.
  std::filesystem::resize_file(folder / "same", 10);
  EXPECT_ERROR(ReadWholeFile(*first), kInternal, "a: cannot read");
}

TEST(DescriptorPool, ReadsManyFilesOnFewDescriptors) {
  const auto disk = std::make_shared<SimFileSystem>();
  const auto pool = LimitDescriptors(disk, 3, Removal::kIsAMistake);
  std::vector<std::unique_ptr<ReadableFile>> files;
  for (int i = 0; i < 10; ++i) {
    disk->SetContents(Cat("/", i), Cat(i));
    files.push_back(pool->OpenFile(Cat("/", i)).value());
  }
  for (size_t i = 0; i < 10; ++i) EXPECT_EQ(ReadWholeFile(*files[i]).value(), Cat(i));
  EXPECT_EQ(disk->OpenDescriptors(), 3);

  disk->SetDescriptorLimit(3);
  EXPECT_OK(pool->CreateFile("/new"));
  disk->Erase("/0");
  EXPECT_ERROR(ReadWholeFile(*files[0]), kDataLoss, "/0: was removed");
}

TEST(PosixFileSystem, GivesTheCodesThatCallersActOn) {
  const TempDirectory folder;
  const auto files = PosixFileSystem();
  ASSERT_OK(CreateDirectories(*files, folder / "a/b/"));
  ASSERT_OK(WriteSyncedFile(*files, folder / "a/file", "12345"));
  EXPECT_THAT(files->List(folder / "a").value(), testing::ElementsAre("b", "file"));
  EXPECT_ERROR(files->CreateFile(folder / "a/file"), kAlreadyExists, "a/file");
  EXPECT_ERROR(files->OpenFile(folder / "none"), kNotFound, "none");
  EXPECT_ERROR(files->List(folder / "a/file"), kFailedPrecondition, "a/file");
  char past_the_end[2];
  EXPECT_ERROR(files->OpenFile(folder / "a/file").value()->ReadAt(4, past_the_end), kDataLoss,
               "cut short");

  const auto lock = [&] { return Folder::Open(files, folder.path())->Lock("LOCK"); };
  ASSERT_OK_AND_ASSIGN(auto holder, lock());
  EXPECT_ERROR(lock(), kFailedPrecondition, "lock");
  holder.reset();
  EXPECT_OK(lock());
}

ptrdiff_t ThreadCount() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST(ThreadExecutor, IdleOnesShareOneThread) {
  std::vector<std::shared_ptr<Executor>> executors = {NewThreadExecutor(2).value()};
  const ptrdiff_t with_one = ThreadCount();
  while (executors.size() < 50) {
    executors.push_back(NewThreadExecutor(2).value());
    executors.back()->Post(Executor::Lane::kFlush, absl::Hours(1), [] { return std::nullopt; });
  }
  EXPECT_LE(ThreadCount(), with_one);
}

TEST(ConcurrentExecutor, EachRunsAsManyTasksAsItMayWhateverTheOthersDo) {
  constexpr int kExecutors = 3;
  constexpr int kTasks = 8;
  std::latch two_of_each_run(2 * kExecutors);
  std::latch all_done(kTasks * kExecutors);
  RunThreads(kExecutors, [&](int) {
    const auto executor = NewThreadExecutor(2).value();
    std::atomic<int> started = 0;
    std::atomic<int> running = 0;
    for (int i = 0; i < kTasks; ++i) {
      executor->Post(Executor::Lane::kCompaction, absl::ZeroDuration(), [&] {
        EXPECT_LE(++running, 2);
        if (++started <= 2) two_of_each_run.arrive_and_wait();
        --running;
        all_done.count_down();
        return std::nullopt;
      });
    }
    all_done.wait();
    executor->Stop();
  });
}

TEST(ConcurrentExecutor, ABusyLaneHoldsUpNoOtherAndStopDropsWhatWaits) {
  ASSERT_OK_AND_ASSIGN(const auto executor, NewThreadExecutor(1));
  std::promise<void> flushed;
  std::promise<void> compacted;
  const auto owned_by_task = std::make_shared<int>();
  executor->Post(Executor::Lane::kFlush, absl::Hours(1), [owned_by_task] {
    ADD_FAILURE();
    return std::nullopt;
  });
  executor->Post(Executor::Lane::kCompaction, absl::ZeroDuration(), [&] {
    flushed.get_future().wait();
    compacted.set_value();
    return std::nullopt;
  });
  executor->Post(Executor::Lane::kFlush, absl::Milliseconds(1), [&, runs = 0]() mutable {
    if (++runs < 3) return std::optional(absl::ZeroDuration());
    flushed.set_value();
    return std::optional<absl::Duration>();
  });
  compacted.get_future().wait();
  executor->Stop();
  EXPECT_EQ(owned_by_task.use_count(), 1);
}

}  // namespace
}  // namespace winnow::test
