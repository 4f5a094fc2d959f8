// Files that were changed, cut or removed while the store was closed.
#include "table/file_header.h"
#include "table/table_format.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

class DamagedStore : public FaultFixture {
 protected:
  static constexpr int kKeys = 40;

  // Three tables, in which deletes and a range tombstone hide older values, and a log.
  void SetUp() override {
    tuning_ = {.block_bytes = 150, .automatic_compaction = false, .least_keys_for_symbols = 30};
    files_->AllowMappings();
    options_.filter.prefix = PrefixRule::FixedLength(9);
    options_.compression = Compression::kSnappy;
    Open();
    ASSERT_OK(Fill(0, 30));
    ASSERT_OK(db_->Compact());
    options_.compression = Compression::kNone;
    options_.filter.kind = FilterKind::kRibbon;
    Open();
    DeleteRange(NumberedKey(5), NumberedKey(9));
    ASSERT_OK(FillTable(20, 26));
    Delete(NumberedKey(21));
    ASSERT_OK(FillTable(7, 8));
    DeleteRange(NumberedKey(12), NumberedKey(14));
    ASSERT_OK(Fill(28, 33));
    ASSERT_OK(db_->Close());
    db_.reset();
    image_ = TakeImage();
    tables_ = NamesEndingIn(".sst");
    ASSERT_EQ(tables_.size(), 3);
    ASSERT_GT(SectionsOf(tables_.front()).Find(Section::kSymbols).bytes(), 0);
    ASSERT_EQ(NamesEndingIn(".log").size(), 1);
  }

  SectionDirectory SectionsOf(const std::string& table) const {
    const std::string_view bytes = image_.at(table);
    const FileId id = Need(ParseFileHeader(FileType::kTable, bytes)).id;
    return Need(ParseFooter(bytes, kFormatVersion, id.identity, bytes.size()));
  }
  std::pair<size_t, size_t> FilterBlockOf(const std::string& table) const {
    const auto [begin, end] = SectionsOf(table).Find(Section::kFilter);
    return {begin, end};
  }

  void ExpectRefusal(const std::string& name) {
    const Image before = TakeImage();
    for (const bool read_only : {false, true, false}) {
      options_.read_only = read_only;
      const absl::Status status = TryOpen();
      ASSERT_FALSE(status.ok());
      EXPECT_THAT(status.ToString(), testing::HasSubstr(name));
      ASSERT_TRUE(TakeImage() == before);
    }
  }

  // Reads everything in every way. Returns how many reads failed, which must name the file.
  int ExpectRightAnswersOrErrors(const std::string& name) {
    int errors = 0;
    const auto attempt = [&](const auto& read) {
      try {
        read();
      } catch (const CallFailed& error) {
        ++errors;
        EXPECT_THAT(error.what(), testing::StartsWith("DATA_LOSS"));
        EXPECT_THAT(error.what(), testing::HasSubstr(name));
      }
    };
    std::vector<std::string> keys;
    keys.reserve(kKeys);
    for (int number = 0; number < kKeys; ++number) keys.push_back(NumberedKey(number));
    const std::vector<DB::GetResult> results = db_->MultiGet(keys);
    for (size_t i = 0; i < keys.size(); ++i) {
      std::optional<std::string> wanted;
      if (acknowledged_.contains(keys[i])) wanted = acknowledged_.at(keys[i]).value;
      attempt([&] { EXPECT_EQ(Need(db_->Get(keys[i])), wanted) << keys[i]; });
      attempt([&] { EXPECT_EQ(Need(results[i]), wanted) << keys[i]; });
    }
    const Expectation expected = {*db_, nullptr, acknowledged_, absl::UnixEpoch()};
    attempt([&] { CheckedIterator(expected, {}).ScanToTheEnd(true); });
    attempt([&] { CheckedIterator(expected, {}).ScanToTheEnd(false); });
    attempt([&] { CheckedIterator(expected, {.prefix = "key000002"}).ScanToTheEnd(true); });
    return errors;
  }

  Image image_;
  std::vector<std::string> tables_;
};

TEST_F(DamagedStore, SlowAFlippedBitInAnyByteIsNoticedAndNeverGivesAWrongAnswer) {
  for (const auto& [name, bytes] : image_) {
    const bool is_table = name.ends_with(".sst");
    const size_t data_begin = is_table ? SectionsOf(name).data_begin() : 0;
    const size_t data_end = is_table ? SectionsOf(name).data_end() : 0;
    const auto filter = is_table ? FilterBlockOf(name) : std::pair<size_t, size_t>();
    for (size_t offset = 0; offset < bytes.size() && !HasFailure(); ++offset) {
      SCOPED_TRACE(Cat(name, " at offset ", offset));
      Restore(image_);
      FlipBit(name, offset, offset);
      EXPECT_EQ(Need(VerifyIn(NewEnvironment(), kStore)).ok(), name == "LOCK");
      const bool in_data = offset >= data_begin && offset < data_end;
      if (offset >= kFileHeaderBytes && offset < data_begin) {  // The spare symbols.
        Open();
        EXPECT_EQ(ExpectRightAnswersOrErrors(name), 0);
        continue;
      }
      if (!in_data && (offset < filter.first || offset >= filter.second) && name != "LOCK") {
        ExpectRefusal(name);
        continue;
      }
      Open();
      EXPECT_EQ(ExpectRightAnswersOrErrors(name) > 0, in_data);
      EXPECT_EQ(db_->Compact().ok(), !in_data);
      EXPECT_EQ(ExpectRightAnswersOrErrors(name) > 0, in_data);
    }
  }
}

TEST_F(DamagedStore, AFileCutAtAnyLengthIsNamedAndNothingChanges) {
  for (const auto& [name, bytes] : image_) {
    for (size_t length = 0; name != "LOCK" && length < bytes.size() && !HasFailure(); ++length) {
      SCOPED_TRACE(Cat(name, " cut to ", length));
      Restore(image_);
      files_->SetContents(PathOf(name), bytes.substr(0, length));
      ExpectRefusal(name);
    }
  }
}

TEST_F(DamagedStore, AMissingFileIsNamedAndNothingChanges) {
  for (const auto& [name, bytes] : image_) {
    SCOPED_TRACE(name);
    Restore(image_);
    files_->Erase(PathOf(name));
    if (name != "LOCK") ExpectRefusal(name);
  }
}

TEST_F(DamagedStore, TheLockFileMayBeEmptyOrMissing) {
  files_->SetContents(PathOf("LOCK"), "");
  Open();
  db_.reset();
  files_->Erase(PathOf("LOCK"));
  Open();
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(DamagedStore, TwoTablesOfOneSizeWithSwappedNamesAreDetected) {
  StartAfresh();
  Open();
  for (const char* value : {"old", "new"}) {
    Put("key", value);
    ASSERT_OK(db_->Flush());
  }
  db_.reset();
  const std::vector<std::string> names = NamesEndingIn(".sst");
  Image image = TakeImage();
  ASSERT_EQ(image.at(names.at(0)).size(), image.at(names.at(1)).size());
  std::swap(image.at(names[0]), image.at(names[1]));
  Restore(image);
  ExpectRefusal(".sst");
}

TEST_F(DamagedStore, AFileOfTheSameNameFromAnotherStoreIsDetected) {
  const Image first = image_;
  StartAfresh();
  options_.filter.kind = FilterKind::kAuto;
  SetUp();
  for (const auto& [name, bytes] : first) {
    if (name == "LOCK" || name == "MANIFEST") continue;
    ASSERT_TRUE(image_.contains(name));
    Restore(image_);
    files_->SetContents(PathOf(name), bytes);
    ExpectRefusal(name);
  }
}

TEST_F(DamagedStore, SlowAFlipOfAnyBitOfAFilterHidesNoKeyAndIsCountedAndReported) {
  options_.read_only = true;
  for (const std::string& table : {tables_[0], tables_[1]}) {
    const auto [begin, end] = FilterBlockOf(table);
    ASSERT_LT(begin, end);
    for (size_t bit = begin * 8; bit < end * 8 && !HasFailure(); ++bit) {
      SCOPED_TRACE(Cat(table, " at bit ", bit));
      Restore(image_);
      FlipBit(table, bit / 8, bit);
      Open();
      EXPECT_EQ(ExpectRightAnswersOrErrors(table), 0);
      EXPECT_EQ(db_->GetStats().damaged_filters, 1);
      ASSERT_EQ(EventsOf(Event::Kind::kDamage).size(), 1);
      EXPECT_ERROR(EventsOf(Event::Kind::kDamage)[0].status, kDataLoss, table);
    }
  }
}

TEST_F(DamagedStore, ATableWithADamagedFilterIsRewrittenWithNoCall) {
  tuning_ = {.flushed_runs_to_merge = 10};
  for (const std::string& table : tables_) {
    SCOPED_TRACE(table);
    Restore(image_);
    FlipBit(table, FilterBlockOf(table).first);
    Open();
    executor_->RunFor(absl::Seconds(10));
    EXPECT_FALSE(files_->Exists(PathOf(table)));
    Open();
    EXPECT_EQ(db_->GetStats().damaged_filters, 0);
    EXPECT_TRUE(HoldsAcknowledged());
  }
}

TEST_F(DamagedStore, ADamagedBlockFailsOnlyTheReadsThatNeedItAndItsTableIsKept) {
  tuning_ = {.flushed_runs_to_merge = 2};
  FlipBit(tables_[0], SectionsOf(tables_[0]).data_begin());
  Open();
  executor_->RunFor(absl::Minutes(1));
  EXPECT_ERROR(db_->Get(NumberedKey(0)), kDataLoss, tables_[0]);
  EXPECT_EQ(Need(db_->Get(NumberedKey(27))), acknowledged_.at(NumberedKey(27)).value);
  EXPECT_OK(db_->WaitForCompaction());
  EXPECT_EQ(db_->GetStats().quarantined_tables, 1);
  EXPECT_THAT(EventsOf(Event::Kind::kDamage), testing::Not(testing::IsEmpty()));
  db_.reset();
  FlipBit(tables_[0], SectionsOf(tables_[0]).data_begin());
  Open();
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(DamagedStore, FilesThatAreNotTheStoresOwnAreLeftAlone) {
  const Image foreign = {{"notes.txt", "mine"},
                         {"000001.sst.bak", image_.at(tables_[0])},
                         {"999998.log", "a log of some other program, which is not a store's"},
                         {"999999.sst", std::string(100, 'x')}};
  for (const auto& [name, bytes] : foreign) files_->SetContents(PathOf(name), bytes);
  Open();
  ASSERT_OK(db_->Compact());
  db_.reset();
  for (const auto& [name, bytes] : foreign) EXPECT_EQ(TakeImage()[name], bytes) << name;
}

}  // namespace
}  // namespace winnow::test
