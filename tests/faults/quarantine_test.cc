// A store goes on around a table that compaction cannot read.
#include <algorithm>

#include "db/format/manifest.h"
#include "table/file_header.h"
#include "table/table_check.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/sim_file_system.h"
#include "tests/support/test_util.h"
#include "util/coding.h"

namespace winnow::test {
namespace {

class Quarantine : public FaultFixture {
 protected:
  static constexpr int kKeys = 400;

  // Old values for all keys, and above them a table of newer ones, one of whose blocks is damaged.
  void SetUp() override {
    tuning_ = {.block_bytes = 200,
               .table_bytes = 3000,
               .slice_bytes = 4000,
               .automatic_compaction = false};
    Open();
    ASSERT_OK(Fill(0, kKeys));
    ASSERT_OK(db_->Compact());
    DeleteRange(NumberedKey(100), NumberedKey(105));
    Delete(NumberedKey(110));
    ASSERT_OK(FillTable(120, 300));
    db_.reset();
    table_ = NamesEndingIn(".sst").back();
    FlipBit(table_, kDamagedOffset);
    tuning_.automatic_compaction = true;
    Open();
    for (int number = 0; number < kKeys; ++number) {
      if (!db_->Get(NumberedKey(number)).ok()) damaged_.push_back(NumberedKey(number));
    }
    ASSERT_GE(damaged_.size(), 4);
  }

  // Enough to merge the flushed runs many times, around the damaged keys and within their table's
  // range.
  void WriteOn() {
    for (int round = 0; round < 60; ++round) {
      ASSERT_OK(Fill(90, 99, 1000));
      ASSERT_OK(Fill(290, 310, 200));
      Put(NumberedKey(101), Cat(round));
    }
    Settle();
  }

  void ExpectOnlyDamagedKeysFail() {
    for (int number = 0; number < kKeys; ++number) {
      const std::string key = NumberedKey(number);
      if (std::ranges::count(damaged_, key) > 0) {
        EXPECT_ERROR(db_->Get(key), kDataLoss, table_);
        EXPECT_ERROR(db_->MultiGet({key})[0], kDataLoss, table_);
      } else {
        const auto wanted = acknowledged_.find(key);
        ASSERT_EQ(Get(key), wanted == acknowledged_.end() ? kAbsent : wanted->second.value) << key;
      }
    }
  }

  static constexpr size_t kDamagedOffset = 2000;
  std::string table_;
  std::vector<std::string> damaged_;
};

TEST_F(Quarantine, WritesGoOnAndNoOlderValueShowsThrough) {
  WriteOn();
  EXPECT_EQ(db_->GetStats().quarantined_tables, 1);
  EXPECT_LT(db_->GetStats().sorted_runs, 10);
  EXPECT_THAT(EventsOf(Event::Kind::kDamage).back().message, testing::HasSubstr("quarantined"));
  ExpectOnlyDamagedKeysFail();
  EXPECT_ERROR(ScanAll(*db_), kDataLoss, table_);
  EXPECT_EQ(Scan({.lower_bound = NumberedKey(kKeys - 1)}),
            Cat(NumberedKey(kKeys - 1), "=", Get(NumberedKey(kKeys - 1)), " "));

  LosePower(1);
  Open();
  ExpectOnlyDamagedKeysFail();
  ASSERT_OK(db_->Checkpoint("/copy"));
  db_ = Need(OpenIn(NewEnvironment(), "/copy", options_));
  ExpectOnlyDamagedKeysFail();
}

TEST_F(Quarantine, ADamagedKeyCanBeOverwrittenOrDeletedForGood) {
  WriteOn();
  Put(damaged_[0], "again");
  Delete(damaged_[1]);
  Delete(NumberedKey(125));  // In a sound block of the same table.
  damaged_.erase(damaged_.begin(), damaged_.begin() + 2);
  ExpectOnlyDamagedKeysFail();
  ASSERT_OK(db_->Compact("", "z"));
  ExpectOnlyDamagedKeysFail();
}

TEST_F(Quarantine, ARangeDeleteOfItsKeysOutlastsCompaction) {
  WriteOn();
  DeleteRange(NumberedKey(120), damaged_[2]);
  damaged_.erase(damaged_.begin(), damaged_.begin() + 2);
  ASSERT_OK(db_->Compact("", "z"));
  ExpectOnlyDamagedKeysFail();
}

TEST_F(Quarantine, EndsOnceTheDamagedRangeIsDeleted) {
  WriteOn();
  EXPECT_ERROR(db_->Compact(), kDataLoss, table_);
  const TableCheck check = Need(CheckTable(Need(Table::Open(*files_, PathOf(table_)))));
  const KeyRange range = check.damage.at(0).unreadable.value();
  DeleteRange(range.begin, range.end);
  EXPECT_TRUE(HoldsAcknowledged());
  EXPECT_NE(Scan(), "");
  ASSERT_OK(db_->Compact());
  EXPECT_EQ(db_->GetStats().quarantined_tables, 0);
  EXPECT_TRUE(HoldsAcknowledged());
  EXPECT_TRUE(Need(VerifyIn(NewEnvironment(), kStore)).ok());
}

TEST_F(Quarantine, LosesNothingIfTheBlockTurnsOutToBeReadable) {
  WriteOn();
  FlipBit(table_, kDamagedOffset);
  EXPECT_TRUE(HoldsAcknowledged());
  ASSERT_OK(db_->Compact());
  EXPECT_EQ(db_->GetStats().quarantined_tables, 0);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(Quarantine, TakesATableThatTheDiskKeepsFailingToRead) {
  FlipBit(table_, kDamagedOffset);
  files_->FailAll(FileCall::kRead, {EIO}, table_);
  for (int table = 0; table < 5; ++table) ASSERT_OK(FillTable(290 + 4 * table, 294 + 4 * table));
  executor_->RunFor(absl::Seconds(10));
  EXPECT_EQ(EventsOf(Event::Kind::kJobFailed).size(), 3);
  EXPECT_EQ(db_->GetStats().quarantined_tables, 1);
  WriteOn();
  files_->ClearFaults();
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(Quarantine, DeletesOfItsKeysAreNotCompactedOverAndOver) {
  WriteOn();
  for (int number = 0; number < kKeys; ++number) Delete(NumberedKey(number));
  Settle();
  const uint64_t compactions = db_->GetStats().compactions;
  executor_->RunFor(absl::Minutes(1));
  EXPECT_EQ(db_->GetStats().compactions, compactions);
  damaged_.clear();
  ExpectOnlyDamagedKeysFail();
}

// The first table lies clear of the quarantine, but is rewritten with its small neighbour.
TEST_F(Quarantine, ARangeDeleteThatSpansTablesIsNotCompactedOverAndOver) {
  WriteOn();
  db_.reset();
  tuning_.table_bytes = tuning_.slice_bytes = 1 << 20;
  options_.memory_budget = 1 << 20;  // With these threads, a table ends after about 500 keys.
  options_.background_threads = 4;
  Open();
  Put("a", "older than the range delete");
  DeleteRange("b", NumberedKey(102));
  for (int number = 0; number < 600; ++number) Put(Cat("b", number), "newer");
  ASSERT_OK(db_->Compact("", "z"));
  const uint64_t compactions = db_->GetStats().compactions;
  for (int task = 0; task < 100; ++task) executor_->RunOne();
  EXPECT_EQ(db_->GetStats().compactions, compactions);
  ExpectOnlyDamagedKeysFail();
}

TEST_F(Quarantine, RepairEndsItAndOwnsUpToTheLoss) {
  WriteOn();
  db_.reset();
  const RepairReport report = Need(RepairIn(NewEnvironment(), kStore));
  ASSERT_EQ(report.lost.size(), 1);
  EXPECT_LE(report.lost[0].begin, damaged_.front());
  EXPECT_GT(report.lost[0].end, damaged_.back());
  Open();
  EXPECT_EQ(db_->GetStats().quarantined_tables, 0);
  for (const std::string& key : damaged_) acknowledged_[key] = {Need(db_->Get(key)).value()};
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(Quarantine, IsListedInTheManifest) {
  const auto last_standing = [&] {
    return Need(ParseManifest(files_->Contents(PathOf("MANIFEST")))).tables.back().place.standing;
  };
  EXPECT_NE(last_standing(), Standing::kQuarantined);
  WriteOn();
  EXPECT_EQ(last_standing(), Standing::kQuarantined);
}

}  // namespace
}  // namespace winnow::test
