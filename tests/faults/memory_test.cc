// Running out of memory, at each allocation in turn.
#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <functional>

#include "tests/faults/child_process.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/allocation_faults.h"
#include "tests/support/sim_clock.h"
#include "tests/support/sim_executor.h"
#include "tests/support/test_util.h"
#include "util/out_of_memory.h"
#include "winnow/backup.h"
#include "winnow/set.h"

namespace winnow::test {
namespace {

// The steps of a store's life on real files. Each can be run with its allocations failing.
class OutOfMemory : public testing::TestWithParam<bool> {
 protected:
  using Step = std::function<absl::Status()>;

  OutOfMemory() {
    for (int number = 0; number < 6; ++number) {
      keys_.push_back(Cat("a key too long to be inline ", number));
    }
  }

  absl::Status Open() {
    Environment environment = {

        .tuning = {.block_bytes = 64, .table_bytes = 300, .flushed_runs_to_merge = 2}};
    if (!GetParam()) {
      environment.executor = std::make_shared<SimExecutor>(std::make_shared<SimClock>());
    }
    const Options options = {
        .write_buffer_size = 16 << 10, .block_cache_size = 4 << 10, .max_open_files = 2};
    WINNOW_ASSIGN_OR_RETURN(db_, OpenIn(environment, path_, options));
    return absl::OkStatus();
  }

  // Makes a write, which the model records whatever becomes of it.
  absl::Status Write(const ChangeList& changes) {
    WriteBatch batch;
    for (const Change& change : changes) {
      change.kind == Change::Kind::kPut ? batch.Put(change.key, change.stored.value)
                                        : batch.DeleteRange(change.key, change.end);
    }
    absl::Status status = db_->Write(batch);
    const SparedAllocations spared;
    if (status.ok()) Apply(changes, contents_);
    return status;
  }

  // A store with a table, and with a log that has a range tombstone.
  void Prepare() {
    db_.reset();
    std::filesystem::remove_all(path_);
    contents_.clear();
    Need(Open());
    for (const std::string& key : keys_) Need(Write({{.key = key, .stored = {Noise(1, 50)}}}));
    Need(db_->Flush());
    Need(Write(
        {{Change::Kind::kDeleteRange, keys_[1], keys_[2]}, {.key = keys_[3], .stored = {"new"}}}));
  }

  // Fails each of the step's allocations in turn: alone, and with all that follow it.
  void FailEachAllocationOf(
      const Step& step, const std::function<void()>& before = [] {}) {
    for (const uint64_t count : {uint64_t{1}, FailingAllocations::kForever}) {
      uint64_t nth = 1;
      for (bool any_failed = true; any_failed && !HasFailure(); ++nth) {
        SCOPED_TRACE(Cat("allocation ", nth, ", and ", count - 1, " after it"));
        Prepare();
        before();
        const absl::Status status = [&] {
          const FailingAllocations failing(nth, count);
          return step();
        }();
        any_failed = FailingAllocations::any_failed();
        ASSERT_TRUE(status.ok() || (any_failed && absl::IsResourceExhausted(status))) << status;
        ExpectTheStoreGoesOn();
      }
      EXPECT_GT(nth, 2);
    }
  }

  void ExpectTheStoreGoesOn() {
    if (db_ == nullptr) ASSERT_OK(Open());
    ASSERT_TRUE(Holds(*db_, contents_));
    ASSERT_OK(Write({{.key = "after", .stored = {"1"}}}));
    ASSERT_OK(db_->Flush());
    ASSERT_OK(db_->WaitForCompaction());
    ASSERT_OK(db_->Close());
    ASSERT_OK(Open());
    ASSERT_TRUE(Holds(*db_, contents_));
    ASSERT_TRUE(Need(Verify(path_)).ok());
  }

  // Thousands of stores are made, so they go where syncs are free, if there is such a place.
  const TempDirectory directory_{std::filesystem::exists("/dev/shm") ? "/dev/shm" : ""};
  const std::string path_ = directory_ / "store";
  std::vector<std::string> keys_;
  Contents contents_;
  std::unique_ptr<DB> db_;
};

TEST_P(OutOfMemory, InOpen) {
  // The test's own allocations, for the environment, may fail too.
  FailEachAllocationOf([&] { return CatchOutOfMemory([&] { return Open(); }); },
                       [&] { db_.reset(); });
}

TEST_P(OutOfMemory, InAWrite) {
  const ChangeList small = {{.key = keys_[0], .stored = {"1"}},
                            {Change::Kind::kDeleteRange, keys_[4], keys_[5]}};
  FailEachAllocationOf([&] { return Write(small); });
  const ChangeList overflowing = {{.key = keys_[0], .stored = {Noise(2, 20'000)}}};
  FailEachAllocationOf([&] { return Write(overflowing); });
}

TEST_P(OutOfMemory, InAConditionalWrite) {
  const std::string counter = "a counter with a long name";
  const auto record = [&](const absl::Status& status, const std::string& key, const char* value) {
    const SparedAllocations spared;
    if (status.ok()) contents_[key] = {value};
    return status;
  };
  FailEachAllocationOf([&] { return record(db_->Increment(counter, 5).status(), counter, "5"); });
  FailEachAllocationOf(
      [&] { return record(db_->MultiPutIfAbsent(keys_, "again").status(), keys_[1], "again"); });
  FailEachAllocationOf([&] {
    const auto body = [&](Transaction& transaction) -> absl::Status {
      transaction.Add(counter, 7);
      return transaction.Get(keys_[0]).status();
    };
    return record(db_->Transact(body), counter, "7");
  });
}

TEST_P(OutOfMemory, InARefresh) {
  std::unique_ptr<DB> reader;
  FailEachAllocationOf(
      [&] {
        absl::Status status = reader->Refresh();
        const SparedAllocations spared;
        EXPECT_OK(reader->Refresh());
        EXPECT_TRUE(Holds(*reader, contents_));
        return status;
      },
      [&] {
        reader = Need(DB::Open(path_, {.read_only = true}));
        Need(db_->Compact());
        Need(Write({{.key = keys_[0], .stored = {"newer"}}}));
      });
}

TEST_P(OutOfMemory, InAFlush) {
  FailEachAllocationOf([&] { return db_->Flush(); });
}

TEST_P(OutOfMemory, InACompaction) {
  FailEachAllocationOf([&] { return db_->WaitForCompaction(); },
                       [&] {
                         Need(db_->Flush());
                         Need(Write({{Change::Kind::kDeleteRange, keys_[2], keys_[5]},
                                     {.key = keys_[0], .stored = {Noise(2, 5000)}},
                                     {Change::Kind::kDeleteRange, keys_[0], keys_[1]}}));
                       });
  FailEachAllocationOf([&] { return db_->Compact(); });
}

TEST_P(OutOfMemory, InClose) {
  FailEachAllocationOf([&] {
    absl::Status status = db_->Close();
    db_.reset();
    return status;
  });
}

TEST_P(OutOfMemory, InAFlushOfClaimedItems) {
  const auto add_by_claim = [&] {
    Claim claim = Need(Set::Open(*db_, "set")).NewClaim();
    Need(claim.Add("item"));
    Need(claim.Commit());
  };
  FailEachAllocationOf([&] { return db_->Flush(); }, add_by_claim);
}

TEST_P(OutOfMemory, InAReadOrACheckpoint) {
  const std::string copy = directory_ / "copies/copy";
  const auto clear = [&] { std::filesystem::remove_all(directory_ / "copies"); };
  FailEachAllocationOf([&]() -> absl::Status { return db_->Get(keys_[0]).status(); });
  FailEachAllocationOf([&]() -> absl::Status { return db_->Explain(keys_[0]).status(); });
  FailEachAllocationOf([&]() -> absl::Status { return db_->ExportFilter(0.1).status(); });
  FailEachAllocationOf([&] { return db_->Checkpoint(copy); }, clear);
  FailEachAllocationOf([&]() -> absl::Status { return Backup(*db_, copy).status(); }, clear);
  FailEachAllocationOf([&]() -> absl::Status { return Verify(path_).status(); });
}

INSTANTIATE_TEST_SUITE_P(EachAllocation, OutOfMemory, testing::Bool(), [](const auto& info) {
  return info.param ? "SlowOnThreads" : "OnOneThread";
});

uint64_t AddressSpaceInUse() {
  uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
}

// Slow, since sanitizers cannot run under such a limit.
TEST(AddressSpaceLimit, SlowFlushingAHugeValueTakesLittleOverTwiceItsSize) {
  const TempDirectory directory;
  ChildProcess child([&](auto&) {
    constexpr uint64_t kBytes = 100 << 20;
    const std::string value = Noise(1, kBytes);
    const Environment no_threads = {
        .executor = std::make_shared<SimExecutor>(std::make_shared<SimClock>())};
    const Options in_tables = {.write_buffer_size = 1 << 20, .large_value_bytes = 0};
    const auto db = Need(OpenIn(no_threads, directory.path(), in_tables));
    Need(db->Put("huge", value));
    const uint64_t in_use = AddressSpaceInUse();
    const auto flush_within = [&](uint64_t spare_bytes) {
      const rlimit limit = {in_use + spare_bytes, RLIM_INFINITY};
      EXPECT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
      return db->Flush();
    };
    EXPECT_ERROR(flush_within(kBytes / 2), kResourceExhausted, "memory");
    EXPECT_OK(flush_within(kBytes * 5 / 2));
    EXPECT_TRUE(Need(db->Get("huge")) == value);
  });
  EXPECT_EQ(child.Wait(), 0);
}

}  // namespace
}  // namespace winnow::test
