// What a write costs its caller, once the store is busy.
#include <map>

#include "tests/fixture/store_fixture.h"

namespace winnow::test {
namespace {

class BusyWriter : public StoreFixture {
 protected:
  BusyWriter() {
    files_->AllowMappings();
    options_.write_buffer_size = 4 << 20;
    options_.compression = Compression::kNone;
  }

  // Background tasks run between the puts, and only the calls inside one are counted.
  void CountCallsOfPuts(int first, int last, size_t value_bytes) {
    bool is_in_put = false;
    files_->SetHook([&](const FileCall& call) {
      if (is_in_put) ++calls_[call.kind];
      return std::nullopt;
    });
    for (int number = first; number < last; ++number) {
      is_in_put = true;
      Need(Fill(number, number + 1, value_bytes));
      is_in_put = false;
      if (number % 100 == 0) executor_->RunDue();
    }
    files_->ClearFaults();
  }

  std::map<FileCall::Kind, uint64_t> calls_;
};

TEST_F(BusyWriter, OnlyStoresToMemoryThroughManyMemtables) {
  Open();
  CountCallsOfPuts(0, 2000, 1000);
  calls_.clear();
  CountCallsOfPuts(2000, 20'000, 1000);
  EXPECT_GE(db_->GetStats().flushes, 4);
  EXPECT_EQ(db_->GetStats().log_syncs, 0);
  EXPECT_THAT(calls_, testing::ElementsAre(testing::Key(FileCall::kStore)));
  Kill();
  Open();
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(BusyWriter, WithLargeValuesOrNoMappingsOnlyAppends) {
  for (const bool has_large_values : {false, true}) {
    StartAfresh();
    options_.map_files = has_large_values;
    const size_t value_bytes = has_large_values ? 5000 : 4000;
    Open();
    CountCallsOfPuts(0, 500, value_bytes);
    calls_.clear();
    CountCallsOfPuts(500, 4000, value_bytes);
    calls_.erase(FileCall::kStore);
    EXPECT_GE(db_->GetStats().flushes, 3);
    EXPECT_THAT(calls_, testing::ElementsAre(testing::Pair(FileCall::kAppend, 3500)));
  }
}

TEST_F(BusyWriter, IsSlowedInShortStepsWhileAFlushLags) {
  Open();
  CountCallsOfPuts(0, 2000, 1000);
  absl::Duration longest;
  // No flush runs now until a writer waits for it.
  for (int number = 2000; db_->GetStats().flushes == 0; ++number) {
    const absl::Duration before = clock_->Elapsed();
    Need(Fill(number, number + 1, 1000));
    longest = std::max(longest, clock_->Elapsed() - before);
    executor_->RunOne(Executor::Lane::kLog);
  }
  EXPECT_GT(clock_->Elapsed(), absl::Milliseconds(200));
  EXPECT_LE(longest, absl::Milliseconds(10));
}

TEST_F(BusyWriter, IsNotWhatASmallStoreIs) {
  Open();
  Put("first", "");
  const uint64_t descriptors = files_->OpenDescriptors();
  CountCallsOfPuts(0, 900, 1000);
  EXPECT_EQ(files_->OpenDescriptors(), descriptors);
  EXPECT_EQ(NamesEndingIn(".log").size(), 1);
  EXPECT_THAT(NamesEndingIn(".ring"), testing::IsEmpty());
}

TEST_F(BusyWriter, IsSmallAgainAfterAFlush) {
  Open();
  for (int round = 0; round < 2; ++round) {
    CountCallsOfPuts(0, 2000, 1000);
    EXPECT_EQ(NamesEndingIn(".ring").size(), 2);
    Flush();
    executor_->RunDue();
    EXPECT_THAT(NamesEndingIn(".ring"), testing::IsEmpty());
  }
}

TEST_F(BusyWriter, LeavesNoRingAndNoSpareOnceClosed) {
  Open();
  CountCallsOfPuts(0, 2000, 1000);
  EXPECT_EQ(NamesEndingIn(".ring").size(), 2);
  ASSERT_OK(db_->Close());
  EXPECT_THAT(NamesEndingIn(".ring"), testing::IsEmpty());
  EXPECT_EQ(NamesEndingIn(".log").size(), 2);
  LosePower(1, Survival::kNothing);
  Open();
  EXPECT_TRUE(HoldsAcknowledged());
}

}  // namespace
}  // namespace winnow::test
