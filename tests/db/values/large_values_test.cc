// Where large values go, what reads them, and how their space comes back.
#include <thread>

#include "db/backup.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"
#include "winnow/backup.h"

namespace winnow::test {
namespace {

class LargeValuesInAStore : public StoreFixture {
 protected:
  static constexpr int kKeys = 400;
  static constexpr size_t kValueBytes = 5000;
  static constexpr uint64_t kLiveBytes = kKeys * kValueBytes;

  LargeValuesInAStore() {
    options_.compression = Compression::kNone;
    tuning_.value_file_bytes = options_.write_buffer_size;
  }

  void PutLarge(int number, const WriteOptions& options = {}) {
    Put(NumberedKey(number), Cat(++puts_, padding_).substr(0, kValueBytes), options);
    if (puts_ % 16 == 0) executor_->RunDue();
  }
  void PutAll(const WriteOptions& options = {}) {
    for (int i = 0; i < kKeys; ++i) PutLarge(static_cast<int>(Scattered(i, kKeys)), options);
  }
  // As an idle program would, with no call to the store. The disk's reserve does not count.
  uint64_t BytesAtRest() {
    executor_->RunFor(absl::Minutes(1));
    const std::string reserve = PathOf("RESERVE");
    return files_->UsedBytes() - (files_->Exists(reserve) ? files_->Contents(reserve).size() : 0);
  }
  size_t TakeValueFileReads() {
    return std::ranges::count_if(
        files_->TakeReads(), [](const TracedRead& read) { return read.path.ends_with(".val"); });
  }

 private:
  const std::string padding_ = Noise(1, kValueBytes);
  int puts_ = 0;
};

TEST_F(LargeValuesInAStore, TheThresholdDecidesWhereAValueGoes) {
  Open();
  Put("small", std::string(options_.large_value_bytes - 1, 's'));
  Flush();
  EXPECT_THAT(NamesEndingIn(".val"), testing::IsEmpty());
  EXPECT_EQ(Need(db_->Explain("small")).value_file, "");
  Put("large", std::string(options_.large_value_bytes, 'l'));
  ASSERT_EQ(NamesEndingIn(".val").size(), 1);
  EXPECT_EQ(Need(db_->Explain("large")).value_file, NamesEndingIn(".val")[0]);

  options_.large_value_bytes = 0;
  Open();
  Put("never", std::string(100'000, 'n'));
  Need(db_->Compact());
  EXPECT_EQ(Need(db_->Explain("never")).value_file, "");
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(LargeValuesInAStore, CompactionTakesThemOutOfTablesThatHoldThem) {
  options_.large_value_bytes = 0;
  Open();
  PutAll();
  options_.large_value_bytes = 4096;
  Open();
  Need(db_->Compact());
  EXPECT_GT(db_->GetStats().value_file_bytes, kLiveBytes);
  EXPECT_LT(BytesAtRest(), kLiveBytes * 1.05);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(LargeValuesInAStore, EachIsWrittenOnceHoweverOftenItsKeyIsCompacted) {
  Open();
  PutAll();
  Need(db_->Compact());
  const Stats stats = db_->GetStats();
  EXPECT_GT(stats.compactions, 0);
  EXPECT_EQ(stats.user_bytes_written, kKeys * (kValueBytes + NumberedKey(0).size()));
  EXPECT_GT(stats.value_bytes_written, kLiveBytes);
  EXPECT_LT(stats.value_bytes_written + stats.log_bytes_written + stats.flush_bytes_written +
                stats.compaction_bytes_written,
            kLiveBytes * 1.05);
  EXPECT_EQ(stats.value_files, NamesEndingIn(".val").size());
  EXPECT_EQ(stats.value_file_dead_bytes, 0);
  EXPECT_NEAR(Need(db_->EstimateRange("a", "z")).bytes, kLiveBytes, kLiveBytes / 10.0);
}

TEST_F(LargeValuesInAStore, CallsThatWantNoValueReadNoValueFile) {
  Open();
  PutAll();
  const std::vector<std::string> keys = {
      NumberedKey(0), NumberedKey(static_cast<int>(Scattered(kKeys - 1, kKeys)))};
  files_->TraceReads();
  for (const std::string& key : keys) {
    EXPECT_TRUE(Need(db_->Contains(key)));
    EXPECT_TRUE(Need(db_->GetExpiry(key)).has_value());
    EXPECT_FALSE(Need(db_->PutIfAbsent(key, "")));
  }
  EXPECT_THAT(Need(db_->MultiContains(keys)), testing::ElementsAre(1, 1));
  EXPECT_EQ(Scan({.keys_only = true}).size(), kKeys * Cat(keys[0], "= ").size());
  EXPECT_EQ(TakeValueFileReads(), 0);
  EXPECT_EQ(db_->GetStats().value_reads, 0);

  for (const std::string& key : keys) EXPECT_EQ(Get(key), acknowledged_.at(key).value);
  EXPECT_EQ(TakeValueFileReads(), keys.size());
  EXPECT_EQ(db_->GetStats().value_reads, keys.size());
}

TEST_F(LargeValuesInAStore, SpaceComesBackAfterTenRoundsOfOverwrites) {
  Open();
  PutAll();
  SimRandom random(TestSeed(1));
  for (int i = 0; i < 10 * kKeys; ++i) PutLarge(static_cast<int>(random.Below(kKeys)));
  EXPECT_LT(BytesAtRest(), kLiveBytes * 1.35);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(LargeValuesInAStore, SpaceComesBackAfterDeletes) {
  Open();
  PutAll();
  for (int number = 0; number < kKeys; number += 2) Delete(NumberedKey(number));
  EXPECT_LT(BytesAtRest(), kLiveBytes / 2.0 * 1.35);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(LargeValuesInAStore, SpaceComesBackAfterSmallValuesReplaceThem) {
  Open();
  PutAll();
  ASSERT_OK(Fill(0, kKeys));
  EXPECT_LT(BytesAtRest(), kLiveBytes / 20);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(LargeValuesInAStore, SpaceComesBackAfterARangeDelete) {
  Open();
  PutAll();
  DeleteRange(NumberedKey(0), NumberedKey(kKeys / 2));
  EXPECT_LT(BytesAtRest(), kLiveBytes / 2.0 * 1.35);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(LargeValuesInAStore, SpaceComesBackAfterExpiry) {
  Open();
  PutAll({.ttl = absl::Hours(1)});
  EXPECT_GT(BytesAtRest(), kLiveBytes);
  clock_->Advance(absl::Hours(1));
  EXPECT_LT(BytesAtRest(), kLiveBytes / 20);
}

TEST_F(LargeValuesInAStore, CompactLeavesNoDeadByte) {
  Open();
  PutAll();
  for (int number = 0; number < kKeys; number += 50) Delete(NumberedKey(number));
  Need(db_->Compact());
  EXPECT_EQ(db_->GetStats().value_file_dead_bytes, 0);
  EXPECT_LT(BytesAtRest(), kLiveBytes);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(LargeValuesInAStore, ASnapshotAndAnIteratorKeepTheirValuesUntilTheyGo) {
  Open();
  PutAll();
  const Contents before = acknowledged_;
  std::optional<Snapshot> snapshot = db_->GetSnapshot();
  std::optional<CheckedIterator> iterator;
  iterator.emplace(Expectation{*db_, nullptr, before, absl::UnixEpoch()}, IteratorOptions());
  PutAll();
  Need(db_->Compact());
  CheckEveryKey({*db_, &*snapshot, before, absl::UnixEpoch()});
  snapshot.reset();
  EXPECT_GT(BytesAtRest(), 2 * kLiveBytes);
  iterator->ScanToTheEnd(true);
  iterator.reset();
  EXPECT_LT(BytesAtRest(), kLiveBytes * 1.35);
}

TEST_F(LargeValuesInAStore, ManyShortRunsOfAProgramLeaveFewFiles) {
  tuning_.value_file_bytes = Tuning().value_file_bytes;
  for (int number = 0; number < 200; ++number) {
    Open();
    PutLarge(number);
    executor_->RunDue();
  }
  EXPECT_LT(NamesEndingIn(".val").size(), 40);
  EXPECT_TRUE(HoldsAcknowledged());
}

// If it could, collections might make work for each other without end.
TEST_F(LargeValuesInAStore, ACollectionMakesNoOtherFileDue) {
  tuning_ = {.table_bytes = 3000, .value_file_bytes = 1 << 20, .automatic_compaction = false};
  Open();
  for (int number = 100; number < 900; ++number) Put(NumberedKey(number), "small");
  for (int file = 0; file < 20; ++file) {  // Each is needed by the first table and by the last.
    PutLarge(file);
    PutLarge(900 + file);
    Flush();
  }
  ASSERT_OK(db_->Compact());
  PutLarge(50);
  PutLarge(51);
  Delete(NumberedKey(51));
  Flush();
  ASSERT_GT(db_->GetStats().value_file_dead_bytes, kValueBytes);

  tuning_.automatic_compaction = true;
  Open();
  BytesAtRest();
  EXPECT_EQ(db_->GetStats().value_file_dead_bytes, 0);
  EXPECT_EQ(db_->GetStats().compactions, 1);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(LargeValuesInAStore, ABackupCopiesEachValueFileOnce) {
  Open();
  PutAll();
  Settle();
  EXPECT_GT(Need(Backup(*db_, "/backups")).bytes_copied, kLiveBytes);
  PutLarge(kKeys);
  EXPECT_LT(Need(Backup(*db_, "/backups")).bytes_copied, 2 * kValueBytes);
  Need(PruneBackupsIn(NewEnvironment(), "/backups", 1));
  Need(RestoreIn(NewEnvironment(), "/backups", "/restored", {}));
  EXPECT_TRUE(Holds(*Need(OpenIn(NewEnvironment(), "/restored", {})), acknowledged_));
}

TEST_F(LargeValuesInAStore, ConcurrentReadersSeeWholeValuesWhileFilesAreCollected) {
  constexpr int kFewKeys = 30;
  real_threads_ = true;
  options_.write_buffer_size = tuning_.value_file_bytes = 32 << 10;
  Open();
  const auto put = [&](int round, int number) {
    EXPECT_OK(db_->Put(NumberedKey(number), std::string(kValueBytes, static_cast<char>(round))));
  };
  for (int number = 0; number < kFewKeys; ++number) put(0, number);
  const std::jthread reader([&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i) {
      const std::string value = Get(NumberedKey(i % kFewKeys));
      ASSERT_EQ(value, std::string(kValueBytes, value.at(0)));
      std::this_thread::yield();
    }
  });
  const auto write = [&](int stride) {
    for (int i = 0; i < 150; ++i) put(i, i * stride % kFewKeys);
    EXPECT_OK(db_->Compact());
  };
  const std::jthread writers[] = {std::jthread(write, 7), std::jthread(write, 2)};
}

}  // namespace
}  // namespace winnow::test
