// An idle store gives its dead bytes back by itself, and then sleeps.
#include <algorithm>
#include <array>
#include <list>
#include <optional>
#include <string>

#include "db/backup.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"
#include "winnow/backup.h"
#include "winnow/set.h"

namespace winnow::test {
namespace {

class DeadBytes : public StoreFixture {
 protected:
  DeadBytes() { options_.compression = Compression::kNone; }

  uint64_t BytesAtRest() {
    executor_->RunFor(absl::Minutes(1));
    return files_->UsedBytes();
  }

  void ExpectLittleMoreThanLive() {
    const uint64_t at_rest = BytesAtRest();
    EXPECT_TRUE(HoldsAcknowledged());
    Need(db_->Compact());
    EXPECT_LT(at_rest, files_->UsedBytes() * 3 / 2);
  }

  bool IsOnDisk(const std::string& secret) const {
    return std::ranges::any_of(TakeImage(), [&](const auto& file) {
      return file.second.find(secret) != std::string::npos;
    });
  }
};

TEST_F(DeadBytes, ADeleteCountsForWhatItHides) {
  for (const size_t bytes : {4000, 200'000}) {
    StartAfresh();
    Open();
    const uint64_t one_in = bytes / 250;
    for (uint64_t i = 0; i < 8000; ++i) Put(NumberKey(i), Noise(i, i % one_in == 0 ? bytes : 8));
    Need(db_->Compact());
    for (uint64_t i = 0; i < 8000; i += one_in) Delete(NumberKey(i));
    for (uint64_t i = 8000; i < 9000; ++i) Put(NumberKey(i), "");
    ExpectLittleMoreThanLive();
  }
}

TEST_F(DeadBytes, SoDoesAShorterValue) {
  Open();
  FillEven(500, true, 4000);
  Need(db_->Compact());
  FillEven(500, true, 4);
  ExpectLittleMoreThanLive();
}

TEST_F(DeadBytes, ValueFilesAreCollectedThoughTheirTablesAreLarger) {
  options_.write_buffer_size = 32 << 10;
  Open();
  FillEven(10'000, true, 100);
  for (uint64_t i = 0; i < 200; ++i) Put(NumberKey(2 * Scattered(i, 10'000) + 1), Noise(i, 5000));
  Need(db_->Compact());
  for (uint64_t i = 0; i < 200; ++i) {
    if (i % 10 != 0) Delete(NumberKey(2 * Scattered(i, 10'000) + 1));
  }
  ExpectLittleMoreThanLive();
}

TEST_F(DeadBytes, ASnapshotKeepsOnlyWhatItCanSee) {
  Open();
  Put("seen", "old", {.ttl = absl::Seconds(1)});
  const Snapshot snapshot = db_->GetSnapshot();
  for (uint64_t i = 0; i < 3000; ++i)
    Put(NumberKey(i), Noise(i, i % 10 == 0 ? 5000 : 100), {.ttl = absl::Seconds(1)});
  Flush();
  for (uint64_t i = 3000; i < 6000; ++i) Put(NumberKey(i), Noise(i, 100));
  for (uint64_t i = 3000; i < 6000; ++i) Delete(NumberKey(i));
  EXPECT_LT(BytesAtRest(), 5000);
  EXPECT_EQ(Scan({.snapshot = &snapshot}), "seen=old ");
}

TEST_F(DeadBytes, CompactOfARangeLeavesNoneOfItsValuesAndSparesOtherFiles) {
  const std::string secrets[] = {Noise(1001, 40), Noise(1002, 40), Noise(1003, 5000)};
  OpenWithoutCompaction();
  for (uint64_t i = 0; i < 10; ++i) Put(Cat("a", i), Noise(i, 5000));
  Flush();
  const std::string other_file = NamesEndingIn(".val").at(0);
  Put("s1", secrets[0]), Put("s2", secrets[1], {.ttl = absl::Seconds(1)}), Put("s3", secrets[2]);
  Put("t", Noise(2000, 5000));
  Flush();
  Delete("a1"), Delete("s1"), Delete("s3");
  clock_->Advance(absl::Seconds(1));
  Need(db_->Compact("s", "t"));
  for (const std::string& secret : secrets) EXPECT_FALSE(IsOnDisk(secret));
  EXPECT_TRUE(files_->Exists(PathOf(other_file)));
}

TEST_F(DeadBytes, NoneOutlastsTheSweepWhichRewritesOnlyWhatHasAny) {
  const std::string secrets[] = {Noise(100'001, 40), Noise(100'002, 40), Noise(100'003, 5000),
                                 Noise(100'004, 40)};
  Open();
  FillEven(5000, true, 100);
  for (uint64_t i = 0; i < 40; ++i) Put(Cat("t", i), Noise(i, 5000));
  Put("s1", secrets[0]), Put("s2", secrets[1], {.ttl = absl::Hours(1)}), Put("s3", secrets[2]);
  Need(db_->Compact());
  const std::string first_table = NamesEndingIn(".sst").front();
  Put("s4", secrets[3]);
  for (const char* key : {"s1", "s3", "s4"}) Delete(key);
  executor_->RunFor(tuning_.sweep_interval - absl::Hours(1));
  for (const std::string& secret : secrets) EXPECT_TRUE(IsOnDisk(secret));
  executor_->RunFor(absl::Hours(2));
  for (const std::string& secret : secrets) EXPECT_FALSE(IsOnDisk(secret));
  EXPECT_TRUE(files_->Exists(PathOf(first_table)));
  acknowledged_.erase("s2");
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(DeadBytes, AnIdleStoreDoesNotWakeUntilSomethingIsDue) {
  Open();
  FillEven(5000, false, 100);
  for (uint64_t i = 0; i < 200; ++i) DeleteRange(NumberKey(2 * i + 1), NumberKey(2 * i + 2));
  BytesAtRest();
  EXPECT_GT(executor_->TimeToNextTask(), tuning_.sweep_interval - absl::Minutes(2));
  executor_->RunFor(tuning_.sweep_interval);
  EXPECT_EQ(executor_->TimeToNextTask(), absl::InfiniteDuration());

  for (uint64_t i = 0; i < 5000; ++i) Put(Cat("t", i), Noise(i, 100), {.ttl = absl::Hours(1)});
  const uint64_t full = BytesAtRest();
  EXPECT_GT(executor_->TimeToNextTask(), absl::Minutes(58));
  executor_->RunFor(absl::Hours(1));
  EXPECT_LT(BytesAtRest(), full * 2 / 3);
}

TEST_F(DeadBytes, AReleasedClaimsEntriesGo) {
  Open();
  Claim claim = Need(Set::Open(*db_, "set")).NewClaim();
  for (uint64_t i = 0; i < 5000; ++i) Need(claim.Add(Noise(i, 100)));
  EXPECT_GT(BytesAtRest(), 400'000);
  claim.Release();
  EXPECT_LT(BytesAtRest(), 5000);
}

TEST_F(DeadBytes, AMemtableThatABatchMadeLargeIsFlushed) {
  Open();
  WriteBatch batch;
  for (uint64_t i = 0; i < 10'000; ++i) batch.Put(NumberKey(i), Noise(i, 100));
  ASSERT_OK(db_->Write(batch));
  BytesAtRest();
  EXPECT_LT(db_->GetStats().memtable_memory_bytes, 2 * options_.write_buffer_size);
}

TEST_F(DeadBytes, ValueFilesGrowWithTheStoreAndAValueIsCopiedFewTimes) {
  options_.large_value_bytes = 1000;
  tuning_ = {};
  std::vector<double> files;
  std::vector<double> copies;
  for (const uint64_t count : {30, 300}) {
    StartAfresh();
    double written = 0;
    for (uint64_t i = 0; i < count; ++i) {
      Open();
      Put(NumberKey(Scattered(i, count)), Noise(i, 1000));
      Need(db_->WaitForCompaction());
      written += static_cast<double>(db_->GetStats().value_bytes_written);
    }
    files.push_back(static_cast<double>(db_->GetStats().value_files));
    copies.push_back(written / 1000 / static_cast<double>(count));
  }
  EXPECT_LT(files[1], files[0] + 15);
  EXPECT_LT(copies[1], copies[0] + 3);
}

TEST_F(DeadBytes, ABackupLeavesThemOut) {
  OpenWithoutCompaction();
  for (uint64_t i = 0; i < 200; ++i)
    Need(db_->Put(NumberKey(i), Noise(i, i % 2 ? 500 : 5000), {.ttl = absl::Seconds(5)}));
  Put("keep", Noise(1, 5000));
  Flush();
  FillEven(300, true, 500);
  Flush();
  DeleteRange("", "a");
  options_.read_only = true;
  Open();
  clock_->Advance(absl::Seconds(5));
  EXPECT_LT(Need(Backup(*db_, "/backups")).backup.bytes, 8000);
  Need(RestoreIn(NewEnvironment(), "/backups", "/restored"));
  EXPECT_TRUE(Holds(*Need(OpenIn(NewEnvironment(), "/restored", {})), acknowledged_));
}

// The stated bound: 1.5 times what Compact leaves, and one write buffer.
TEST_F(DeadBytes, AtRestAnyMixOfChangesLeavesAtMostHalfAsMuchAgainAsIsLive) {
  options_.write_buffer_size = 64 << 10;
  const uint64_t first = TestSeed(1);
  for (uint64_t seed = first; seed < first + NumberFromEnvironment("WINNOW_RUNS", 20); ++seed) {
    SCOPED_TRACE(Cat("WINNOW_SEED=", seed));
    SimRandom random(seed);
    StartAfresh();
    options_.compression = random.Pick({Compression::kNone, Compression::kSnappy});
    options_.filter.kind = random.Pick({FilterKind::kAuto, FilterKind::kAuto, FilterKind::kNone});
    Open();
    const auto keys = random.Pick<uint64_t>({300, 2000, 8000});
    std::list<Snapshot> snapshots;
    for (uint64_t phase = random.Between(2, 6); phase > 0; --phase) {
      const auto sizes = random.Pick<std::array<size_t, 2>>(
          {{0, 0}, {8, 3000}, {100, 100}, {20, 30'000}, {300, 6000}});
      const auto large_one_in = random.Pick<uint64_t>({10, 50});
      const auto delete_percent = random.Pick<uint64_t>({0, 0, 30, 95});
      const auto ttl_percent = random.Pick<uint64_t>({0, 0, 40, 100});
      const bool compresses = random.OneIn(3);
      for (uint64_t left = random.Between(keys / 4, 2 * keys); left > 0; --left) {
        const uint64_t key = random.Below(keys);
        const size_t bytes = sizes[key % large_one_in == 0];
        if (random.Below(100) < delete_percent) {
          Need(db_->Delete(NumberKey(key)));
        } else {
          WriteOptions options;
          if (random.Below(100) < ttl_percent) options.ttl = absl::Seconds(random.Between(1, 50));
          Need(db_->Put(NumberKey(key), compresses ? std::string(bytes, 'x') : Noise(left, bytes),
                        options));
        }
        if (random.OneIn(4 * keys))
          Need(db_->DeleteRange(NumberKey(key), NumberKey(key + random.Below(keys))));
        if (random.OneIn(2 * keys)) snapshots.push_back(db_->GetSnapshot());
        if (random.OneIn(100)) executor_->RunFor(absl::Milliseconds(random.Below(100)));
      }
      if (!snapshots.empty() && random.OneIn(2)) snapshots.pop_front();
    }
    const uint64_t at_rest = BytesAtRest();
    executor_->RunFor(absl::Seconds(10));
    ASSERT_GT(executor_->TimeToNextTask(), absl::Hours(1));
    Need(db_->Compact());
    EXPECT_LE(at_rest, files_->UsedBytes() * 3 / 2 + options_.write_buffer_size);
  }
}

}  // namespace

}  // namespace winnow::test
