#include <atomic>

#include "tests/fixture/store_fixture.h"
#include "tests/support/sim_file_system.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

class Refreshing : public StoreFixture {
 protected:
  void OpenReader() { reader_ = Need(OpenIn(NewEnvironment(), kStore, {.read_only = true})); }

  uint64_t BytesThatARefreshReads() {
    files_->TraceReads();
    Need(reader_->Refresh());
    uint64_t bytes = 0;
    for (const TracedRead& read : files_->TakeReads()) bytes += read.bytes;
    return bytes;
  }

  std::unique_ptr<DB> reader_;
};

TEST_F(Refreshing, ReadsOnlyWhatIsNewHoweverLargeTheStoreAndItsLog) {
  std::vector<uint64_t> bytes;
  for (const int keys : {4000, 40'000}) {
    StartAfresh();
    options_.write_buffer_size = 16 << 20;
    tuning_.table_bytes = 20'000;
    Open();
    ASSERT_OK(Fill(0, keys, 100));
    ASSERT_OK(db_->Compact());
    ASSERT_OK(Fill(0, keys, 100));
    OpenReader();
    Need(reader_->Refresh());
    EXPECT_EQ(BytesThatARefreshReads(), 8);
    ASSERT_OK(Fill(0, 1000, 100));
    bytes.push_back(BytesThatARefreshReads());
    EXPECT_TRUE(Holds(*reader_, acknowledged_));
    reader_.reset();
  }
  std::cout << "A refresh after 1,000 writes of 110 bytes read " << bytes[1] << " bytes\n";
  EXPECT_LT(bytes[1], 140'000);
  EXPECT_LT(bytes[1], bytes[0] * 21 / 20);
}

TEST_F(Refreshing, OpensOnlyTheNewTables) {
  OpenWithoutCompaction();
  ASSERT_OK(FillTable(0, 2000));
  const std::string old_table = NamesEndingIn(".sst").at(0);
  OpenReader();
  ASSERT_OK(FillTable(0, 10));
  files_->TraceReads();
  ASSERT_OK(reader_->Refresh());
  for (const TracedRead& read : files_->TakeReads()) EXPECT_NE(read.path, PathOf(old_table));
  EXPECT_TRUE(Holds(*reader_, acknowledged_));
}

TEST_F(Refreshing, ManyTimesLeavesFewMemtablesToSearch) {
  options_.write_buffer_size = 4 << 20;
  Open();
  OpenReader();
  for (int number = 0; number < 3000; ++number) {
    ASSERT_OK(Fill(number, number + 1));
    if (number % 100 == 0) DeleteRange(NumberedKey(number - 10), NumberedKey(number));
    ASSERT_OK(reader_->Refresh());
  }
  EXPECT_LE(reader_->Explain("absent")->steps.size(), 7);
  EXPECT_TRUE(Holds(*reader_, acknowledged_));
}

TEST_F(Refreshing, LeavesIteratorsAndSnapshotsAtTheirMoment) {
  Open();
  Put("k", "old");
  Flush();
  OpenReader();
  const Snapshot snapshot = reader_->GetSnapshot();
  const auto iterator = reader_->NewIterator();
  Put("k", "new", {.ttl = absl::Hours(1)});
  ASSERT_OK(db_->Compact());
  ASSERT_OK(reader_->Refresh());
  EXPECT_EQ(*reader_->Get("k"), "new");
  EXPECT_EQ(*reader_->Get("k", {&snapshot}), "old");
  iterator->SeekToFirst();
  EXPECT_EQ(iterator->value(), "old");
  clock_->Advance(absl::Hours(1));
  EXPECT_THAT(Need(ScanAll(*reader_)), testing::IsEmpty());
}

TEST_F(Refreshing, TakesBackAWriteThatFailedAfterItWasRead) {
  Open();
  Put("a", "1");
  OpenReader();
  files_->FailNth(FileCall::kAppend, 1, {.bytes_written = 1000}, ".log");
  EXPECT_FALSE(TryPut("failed", "1").ok());
  ASSERT_OK(reader_->Refresh());
  EXPECT_TRUE(*reader_->Contains("failed"));
  Put("b", "1");
  ASSERT_OK(reader_->Refresh());
  EXPECT_TRUE(Holds(*reader_, acknowledged_));
}

TEST_F(Refreshing, ThatFailsChangesNothing) {
  Open();
  EXPECT_ERROR(db_->Refresh(), kFailedPrecondition, "read-only");
  Put("a", "1");
  OpenReader();
  const Contents before = acknowledged_;
  Put("b", "1");
  Flush();
  FlipBit(NamesEndingIn(".sst").back(), 0);
  EXPECT_ERROR(reader_->Refresh(), kDataLoss, ".sst");
  EXPECT_TRUE(Holds(*reader_, before));
  ASSERT_OK(reader_->Close());
  EXPECT_ERROR(reader_->Refresh(), kFailedPrecondition, "closed");
}

TEST_F(Refreshing, ConcurrentReadersSeeWholeBatchesAndNeverGoBack) {
  real_threads_ = true;
  options_.write_buffer_size = 16 << 10;
  Open();
  OpenReader();
  std::atomic<bool> is_writing = true;
  RunThreads(3, [&](int thread) {
    for (int round = 0; thread == 0 && round < 3000; ++round) {
      WriteBatch batch;
      for (const char* key : {"a", "z"}) batch.Add(key, 1);
      EXPECT_OK(db_->Write(batch));
    }
    if (thread == 0) is_writing = false;
    for (int64_t latest = 0; is_writing && !HasFailure();) {
      EXPECT_OK(reader_->Refresh());
      const auto both = reader_->MultiGet({"a", "z"});
      EXPECT_EQ(Need(both[0]), Need(both[1]));
      EXPECT_GE(std::stoll(both[0]->value_or("0")),
                std::exchange(latest, std::stoll(both[1]->value_or("0"))));
    }
  });
  ASSERT_OK(reader_->Refresh());
  EXPECT_EQ(*reader_->Get("a"), "3000");
}

using LockTimeout = StoreFixture;

TEST_F(LockTimeout, OpenWaitsForThatLongAndNoLonger) {
  Open();
  const absl::Duration start = clock_->Elapsed();
  EXPECT_ERROR(OpenIn(NewEnvironment(), kStore, {.lock_timeout = absl::Seconds(2)}),
               kFailedPrecondition, "locked");
  EXPECT_EQ(clock_->Elapsed() - start, absl::Seconds(2));
  EXPECT_ERROR(OpenIn(NewEnvironment(), kStore, {.lock_timeout = -absl::Seconds(1)}),
               kInvalidArgument, "lock_timeout");

  files_->SetHook([&](const FileCall& call) {
    if (call.kind == FileCall::kLock && clock_->Elapsed() > start + absl::Seconds(3)) db_.reset();
    return std::nullopt;
  });
  EXPECT_OK(OpenIn(NewEnvironment(), kStore, {.lock_timeout = absl::InfiniteDuration()}));
  EXPECT_LT(clock_->Elapsed() - start, absl::Seconds(3.1));
  files_->ClearFaults();
}

}  // namespace
}  // namespace winnow::test
