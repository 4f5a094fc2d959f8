// Real processes, threads and files.
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <iostream>

#include "db/db_parts.h"
#include "tests/faults/child_process.h"
#include "tests/fixture/store_fixture.h"

namespace winnow::test {
namespace {

// An endless series of batches, each of which also records its own number. A forked writer and its
// parent each have a copy, so the parent knows what the store held at every moment.
class WriteScript {
 public:
  explicit WriteScript(uint64_t seed) : workload_(seed) {}

  // Never returns unless a call fails. `acknowledged` counts the batches, from the script's start.
  void Perform(const std::string& path, uint64_t seed, ChildProcess::Progress& acknowledged) {
    acknowledged = count_;
    Workload settings(seed);
    const Environment environment = {.tuning = {.table_bytes = 8000}};
    ASSERT_OK_AND_ASSIGN(const auto db, OpenIn(environment, path, settings.StoreOptions()));
    for (SimRandom random(seed);; acknowledged = count_) {
      WriteBatch batch;
      for (const Change& change : Next()) {
        if (change.kind == Change::Kind::kPut) batch.Put(change.key, change.stored.value);
        if (change.kind == Change::Kind::kDelete) batch.Delete(change.key);
        if (change.kind == Change::Kind::kDeleteRange) batch.DeleteRange(change.key, change.end);
      }
      ASSERT_OK(db->Write(batch, {.sync = random.OneIn(100)}));
      if (random.OneIn(200)) {
        ASSERT_OK(random.OneIn(4) ? db->Compact() : db->Flush());
      }
    }
  }

  // Moves on to the moment that `db` shows, which must lie in [earliest, latest], and compares.
  testing::AssertionResult CatchUpWith(const DB& db, uint64_t earliest, uint64_t latest) {
    const uint64_t moment = std::stoull(Need(db.Get("count")).value_or("0"));
    if (moment < std::max(earliest, count_) || moment > latest) {
      return testing::AssertionFailure() << "the store is at batch " << moment << ", not in "
                                         << std::max(earliest, count_) << ".." << latest;
    }
    while (count_ < moment) Apply(Next(), contents_);
    return Holds(db, contents_);
  }

  uint64_t count() const { return count_; }

 private:
  ChangeList Next() {
    return {workload_.AnyChange(), workload_.AnyChange(), workload_.AnyChange(),
            Change{.key = "count", .stored = {Cat(++count_)}}};
  }

  Workload workload_;
  Contents contents_;
  uint64_t count_ = 0;
};

TEST(RealProcess, SlowReadersAndCheckpointsBesideALiveWriterShowAMomentSinceTheirStart) {
  const uint64_t seed = TestSeed(3);
  SCOPED_TRACE(Cat("seed ", seed));
  const TempDirectory directory;
  const std::string store = directory / "store";
  const std::string backup = directory / "backup";
  WriteScript script(seed);
  ChildProcess writer([&](auto& done) { script.Perform(store, seed, done); });
  uint64_t compacted_pictures = 0;
  // On a busy machine the first merge comes late, so more rounds are needed.
  for (int round = 0; round < 250 || (compacted_pictures <= 100 && round < 1000); ++round) {
    SCOPED_TRACE(round);
    ASSERT_TRUE(writer.WaitForProgress(script.count() + 10));
    const uint64_t start = writer.progress();
    ASSERT_OK_AND_ASSIGN(auto db, DB::Open(store, {.read_only = true}));
    const uint64_t end = writer.progress() + 1;
    compacted_pictures +=
        std::ranges::any_of(PartsOf(*db)->state->views.Current()->tree->version().runs,
                            std::not_fn(&winnow::Run::is_flushed));
    if (round % 5 == 4) {
      // By now the writer may have deleted some of the picture's files.
      ASSERT_TRUE(writer.WaitForProgress(end + 100));
      std::filesystem::remove_all(backup);
      ASSERT_OK(db->Checkpoint(backup));
      ASSERT_OK_AND_ASSIGN(db, DB::Open(backup, {.create_if_missing = false}));
    }
    ASSERT_TRUE(script.CatchUpWith(*db, start, end));
  }
  EXPECT_GT(compacted_pictures, 100);
  EXPECT_EQ(writer.Kill(), -SIGKILL);
}

TEST(RealProcess, ASecondOpenFailsAndDoesNotReleaseTheFirstOnesLock) {
  const TempDirectory directory;
  ChildProcess other([&](auto& stage) {
    ASSERT_OK_AND_ASSIGN(const auto db, DB::Open(directory.path()));
    EXPECT_ERROR(DB::Open(directory.path()), kFailedPrecondition, Cat(getpid()));
    EXPECT_OK(DB::Open(directory.path(), {.read_only = true}));
    if (HasFailure()) return;
    stage = static_cast<uint64_t>(getpid());
    pause();
  });
  ASSERT_TRUE(other.WaitForProgress(1));
  EXPECT_ERROR(DB::Open(directory.path()), kFailedPrecondition, Cat(other.progress()));
  std::filesystem::remove(directory / "LOCK");
  EXPECT_ERROR(DB::Open(directory.path()), kFailedPrecondition, directory.path());
  other.Kill();
  EXPECT_OK(DB::Open(directory.path()));
}

void UseManyTablesWithFewDescriptors(const std::string& path) {
  const rlimit limit = {64, 64};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
  const Environment tiny_tables = {
      .tuning = {.block_bytes = 1, .table_bytes = 1, .tables_per_run = UINT64_MAX}};
  ASSERT_OK_AND_ASSIGN(auto db, OpenIn(tiny_tables, path, {}));
  Contents contents;
  for (int number = 0; number < 2000; ++number) {
    contents[NumberedKey(number)] = {Cat(number)};
    ASSERT_OK(db->Put(NumberedKey(number), Cat(number)));
  }
  ASSERT_OK(db->Compact());
  ASSERT_EQ(TableCount(*db), 2000);
  ASSERT_OK(db->Close());
  ASSERT_OK_AND_ASSIGN(db, DB::Open(path, {.read_only = true}));
  EXPECT_TRUE(Holds(*db, contents));
  db.reset();
  ASSERT_OK_AND_ASSIGN(db, DB::Open(path));
  EXPECT_TRUE(Holds(*db, contents));
  ASSERT_OK(db->Compact());
  EXPECT_TRUE(Holds(*db, contents));
}

TEST(RealProcess, SlowTwoThousandTablesWorkUnderALimitOfSixtyFourDescriptors) {
  const TempDirectory directory;
  ChildProcess child([&](auto&) { UseManyTablesWithFewDescriptors(directory.path()); });
  EXPECT_EQ(child.Wait(), 0);
}

}  // namespace
}  // namespace winnow::test
