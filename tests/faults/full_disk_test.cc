// A store that has filled its disk frees its own space, and takes writes again.
#include <functional>

#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"
#include "winnow/set.h"

namespace winnow::test {
namespace {

class FilledDisk : public StoreFixture, public testing::WithParamInterface<size_t> {
 protected:
  static constexpr uint64_t kCapacity = 600'000;

  FilledDisk() {
    options_ = {.write_buffer_size = 64 << 10, .compression = Compression::kNone};
    files_->SetCapacity(kCapacity);
  }

  static std::string KeyOf(uint64_t i) { return NumberKey(Scattered(i, 1 << 20)); }

  // Returns how many puts it took.
  uint64_t FillUp(const WriteOptions& options = {}) {
    uint64_t count = 0;
    for (int refusals = 0; refusals < 20;) {
      const absl::Status status = TryPut(KeyOf(count), Noise(count, GetParam()), options);
      if (status.ok() && ++count % 64 == 0) executor_->RunDue();
      if (status.ok()) continue;
      EXPECT_EQ(CauseOf(status), Cause::kDiskFull) << status;
      ++refusals;
    }
    EXPECT_GT(files_->UsedBytes(), kCapacity * 2 / 3);
    return count;
  }

  void ExpectRoomAgain(uint64_t first_fill) {
    acknowledged_.clear();
    EXPECT_GT(FillUp(), first_fill * 2 / 3);
    EXPECT_TRUE(HoldsAcknowledged());
  }
};

TEST_P(FilledDisk, AfterARangeDeleteWhateverEndedTheLastRun) {
  const std::function<void()> ends[] = {[] {}, [&] { Open(); }, [&] { Kill(), Open(); }};
  for (const auto& end : ends) {
    StartAfresh();
    Open();
    const uint64_t count = FillUp();
    end();
    EXPECT_TRUE(HoldsAcknowledged());
    DeleteRange("", "z");
    executor_->RunFor(absl::Seconds(10));
    EXPECT_LT(files_->UsedBytes(), kCapacity / 20);
    ExpectRoomAgain(count);
  }
}

TEST_P(FilledDisk, AfterDeletesOfOneKeyAtATime) {
  Open();
  const uint64_t count = FillUp();
  for (uint64_t i = 0; i < count; ++i) Delete(KeyOf(i));
  ExpectRoomAgain(count);
}

TEST_P(FilledDisk, AfterExpiry) {
  Open();
  const uint64_t count = FillUp({.ttl = absl::Hours(1)});
  executor_->RunFor(absl::Minutes(61));
  EXPECT_LT(files_->UsedBytes(), kCapacity / 20);
  ExpectRoomAgain(count);
}

TEST_P(FilledDisk, InProgramsThatEachMakeOneCall) {
  Open();
  FillUp();
  Open();
  DeleteRange("", "z");
  Open();
  EXPECT_OK(Fill(0, 20, 10'000));
}

TEST_P(FilledDisk, ThoughAnotherProgramTookTheRestAllAtOnce) {
  files_->SetCapacity(SimFileSystem::kUnlimited);
  options_.write_buffer_size = 1 << 20;
  Open();
  for (uint64_t i = 0; files_->UsedBytes() < (3 << 19); ++i) {
    WriteBatch batch;
    for (uint64_t j = 0; j < 20; ++j) batch.Put(KeyOf(20 * i + j), Noise(i + j, GetParam()));
    ASSERT_OK(db_->Write(batch));
    executor_->RunDue();
  }
  files_->SetCapacity(files_->UsedBytes());
  DeleteRange("", "z");
  executor_->RunFor(absl::Seconds(20));
  EXPECT_LT(files_->UsedBytes(), 100'000);
  EXPECT_OK(Fill(0, 20, 10'000));
}

INSTANTIATE_TEST_SUITE_P(WithValuesOf, FilledDisk, testing::Values(0, 500, 5000));

using FilledDiskOfASet = FaultFixture;

using DiskWithNoRoomToMerge = FaultFixture;

TEST_F(DiskWithNoRoomToMerge, StillTakesDeletes) {
  tuning_ = {.flushed_runs_to_merge = 3, .slowdown_runs = 4, .stop_runs = 5};
  options_.compression = Compression::kNone;
  Open();
  files_->SetHook([](const FileCall& call) -> std::optional<Fault> {
    if (call.kind != FileCall::kAppend || call.offset + call.bytes < 5000) return std::nullopt;
    return Fault{ENOSPC};
  });
  for (int table = 0; table < 8; ++table, Flush()) {
    for (const int number : {table, 200 + table}) Put(NumberedKey(number), Noise(number, 1500));
    Delete(NumberedKey(100));
  }
  EXPECT_EQ(db_->GetStats().sorted_runs, 8);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(FilledDiskOfASet, TakesItemsAgainOnceTheSetIsCleared) {
  files_->SetCapacity(200'000);
  Open();
  Set set = Need(Set::Open(*db_, "set"));
  for (uint64_t i = 0; set.Add(Noise(i, 200)).ok(); ++i) executor_->RunDue();
  ASSERT_OK(set.Clear());
  for (uint64_t i = 0; i < 300; ++i) ASSERT_OK(set.Add(Noise(i, 200)));
}

}  // namespace

}  // namespace winnow::test
