// Descriptors, locks, and files that readers hold.
#include <future>
#include <thread>

#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

using Resources = FaultFixture;

TEST_F(Resources, TwoThousandTablesWorkUnderALimitOfSixtyFourDescriptors) {
  files_->SetDescriptorLimit(64);
  tuning_ = {.block_bytes = 1,
             .table_bytes = 1,
             .tables_per_run = UINT64_MAX,
             .automatic_compaction = false};
  options_.write_buffer_size = 1 << 20;
  Open();
  ASSERT_OK(Fill(0, 4000));
  ASSERT_OK(db_->Compact());
  ASSERT_GE(TableCount(*db_), 2000);
  for (const bool read_only : {true, false}) {
    options_.read_only = read_only;
    Open();
    EXPECT_TRUE(HoldsAcknowledged());
  }

  // The filters stayed loaded while the descriptors came and went.
  files_->TraceReads();
  const Stats before = db_->GetStats();
  for (int number = 0; number < 4000; ++number) {
    EXPECT_FALSE(Need(db_->Contains(NumberedKey(number) + "x")));
  }
  const Stats after = db_->GetStats();
  EXPECT_EQ(after.filter_memory_bytes, before.filter_memory_bytes);
  EXPECT_LT(files_->TakeReads().size(), 400);

  tuning_.table_bytes = 0;
  Open();
  ASSERT_OK(db_->Compact());
  EXPECT_LT(TableCount(*db_), 10);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(Resources, AScanThatRunsOutOfDescriptorsSaysSo) {
  tuning_ = {.block_bytes = 100,
             .table_bytes = 200,
             .tables_per_run = UINT64_MAX,
             .automatic_compaction = false};
  options_.max_open_files = 2;
  Open();
  ASSERT_OK(Fill(0, 200));
  ASSERT_OK(db_->Compact());
  files_->SetDescriptorLimit(0);
  EXPECT_ERROR(ScanAll(*db_), kUnavailable, ".sst");
  files_->SetDescriptorLimit(64);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(Resources, AReaderWithFewDescriptorsKeepsTheTablesThatTheWriterDeletes) {
  tuning_ = {.block_bytes = 100,
             .table_bytes = 200,
             .tables_per_run = UINT64_MAX,
             .automatic_compaction = false};
  Open();
  ASSERT_OK(Fill(0, 200));
  ASSERT_OK(db_->Compact());
  ASSERT_OK_AND_ASSIGN(const auto roomy, OpenIn(NewEnvironment(), kStore, {.read_only = true}));
  ASSERT_OK_AND_ASSIGN(const auto cramped,
                       OpenIn(NewEnvironment(), kStore, {.read_only = true, .max_open_files = 2}));
  const Contents picture = acknowledged_;
  ASSERT_OK(Fill(0, 200));
  ASSERT_OK(db_->Compact());
  db_.reset();
  EXPECT_TRUE(Holds(*roomy, picture));
  EXPECT_TRUE(Holds(*cramped, picture));
  ASSERT_OK(cramped->Checkpoint("/copy"));
  EXPECT_TRUE(Holds(*Need(OpenIn(NewEnvironment(), "/copy", {})), picture));
}

TEST_F(Resources, StoresShareHalfOfTheDescriptors) {
  constexpr uint64_t kLimit = 100;
  constexpr uint64_t kStores = 6;
  files_->SetDescriptorLimit(kLimit);
  tuning_ = {.block_bytes = 1,
             .table_bytes = 1,
             .tables_per_run = UINT64_MAX,
             .automatic_compaction = false};
  Open();
  ASSERT_OK(Fill(0, 80));
  ASSERT_OK(db_->Compact());
  for (uint64_t i = 0; i < kStores; ++i) ASSERT_OK(db_->Checkpoint(Cat("/copy", i)));
  db_.reset();
  std::vector<std::unique_ptr<DB>> stores(kStores);
  for (uint64_t i = 0; i < kStores; ++i) {
    stores[i] = Need(OpenIn(NewEnvironment(), Cat("/copy", i), {}));
  }
  for (const auto& store : stores) EXPECT_TRUE(Holds(*store, acknowledged_));
  EXPECT_LE(files_->OpenDescriptors(),
            kLimit / 2 + 2 * kStores);  // With each one's folder and lock.
}

TEST_F(Resources, SlowAThreadThatReadOnceAndThenSleptPinsNoDeadFile) {
  options_.write_buffer_size = 4 << 20;
  Open();
  ASSERT_OK(FillTable(0, 1000));
  const std::string first_table = NamesEndingIn(".sst").front();
  std::promise<void> has_read;
  std::promise<void> wake;
  std::thread reader([&] {
    EXPECT_OK(db_->Get(NumberedKey(1)));
    has_read.set_value();
    wake.get_future().wait();
  });
  has_read.get_future().wait();
  for (int round = 0; round < 1000; ++round) EXPECT_OK(Fill(0, 1000));
  EXPECT_OK(db_->Flush());
  EXPECT_OK(db_->WaitForCompaction());
  executor_->RunDue();

  EXPECT_FALSE(files_->Exists(PathOf(first_table)));
  EXPECT_EQ(NamesEndingIn(".sst").size(), TableCount(*db_));
  uint64_t named_bytes = 0;
  for (const auto& [name, bytes] : TakeImage()) named_bytes += bytes.size();
  EXPECT_EQ(files_->UsedBytes(), named_bytes) << "a removed file is still open";
  wake.set_value();
  reader.join();
}

TEST_F(Resources, AReadOnlyOpenChangesNothingAndWorksOnAReadOnlyDisk) {
  Open();
  ASSERT_OK(FillTable(0, 50));
  ASSERT_OK(Fill(40, 90));
  Kill();
  files_->SetReadOnly(true);
  EXPECT_ERROR(TryOpen(), kPermissionDenied, kStore);
  files_->SetHook([](const FileCall& call) {
    EXPECT_THAT(call.kind, testing::AnyOf(FileCall::kOpenFile, FileCall::kOpenDirectory,
                                          FileCall::kList, FileCall::kRead, FileCall::kSize));
    return std::nullopt;
  });
  options_.read_only = true;
  Open();
  executor_->RunFor(absl::Minutes(1));
  EXPECT_TRUE(HoldsAcknowledged());
  EXPECT_OK(db_->Close());
}

}  // namespace
}  // namespace winnow::test
