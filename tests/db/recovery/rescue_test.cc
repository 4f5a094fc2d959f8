#include <algorithm>
#include <map>
#include <thread>

#include "db/format/file_names.h"
#include "db/format/manifest.h"
#include "table/table.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"
#include "winnow/backup.h"

namespace winnow::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

// A closed store with a compacted table, a newer one with deletes of both kinds, and a log.
class Rescue : public StoreFixture {
 protected:
  static constexpr uint64_t kKeys = 60;

  void SetUp() override {
    tuning_.block_bytes = 128;
    OpenWithoutCompaction();
    for (uint64_t i = 0; i < kKeys; ++i) Put(NumberKey(i), Cat("old", i));
    ASSERT_OK(db_->Compact());
    for (uint64_t i = 0; i < kKeys; i += 3) Put(NumberKey(i), Cat("new", i));
    ASSERT_OK(db_->Delete(NumberKey(1)));
    ASSERT_OK(db_->DeleteRange(NumberKey(20), NumberKey(25)));
    Flush();
    Put(NumberKey(2), "first in the log");
    ASSERT_OK(db_->Delete(NumberKey(4)));
    Put(NumberKey(5), "last in the log");
    for (uint64_t i = 0; i < kKeys; ++i) expected_[NumberKey(i)] = Get(NumberKey(i));
    db_.reset();
    sound_ = files_->ContentsOfDirectory("/store");
    sound_.erase("LOCK");
    manifest_ = ParseManifest(sound_.at("MANIFEST")).value();
    newer_ = PathOf(TableName(manifest_.tables.front().number));
    older_ = PathOf(TableName(manifest_.tables.back().number));
    log_ = PathOf(LogName(manifest_.logs.back().number));
  }

  VerifyReport Verified() { return VerifyIn(NewEnvironment(), "/store").value(); }
  RepairReport Repaired() { return RepairIn(NewEnvironment(), "/store").value(); }

  void Flip(const std::string& path, uint64_t offset) {
    std::string bytes = files_->Contents(path);
    bytes.at(offset) = static_cast<char>(bytes.at(offset) ^ (1 << offset % 8));
    files_->SetContents(path, bytes);
  }
  Table OpenTable(const std::string& path) { return Table::Open(*files_, path).value(); }

  // The store must be sound, and each key that has changed must lie in a range that was reported.
  size_t CountChangedKeys(const RepairReport& report) {
    for (const Damage& damage : Verified().damage) ADD_FAILURE() << damage.message;
    const auto db =
        OpenIn(NewEnvironment(), "/store", {.read_only = true, .block_cache_size = 0}).value();
    size_t changed = 0;
    for (const auto& pair : expected_) {
      const std::string& key = pair.first;
      if (db->Get(key).value().value_or(std::string(kAbsent)) == pair.second) continue;
      ++changed;
      EXPECT_TRUE(std::ranges::any_of(report.lost, [&](const LostRange& range) {
        return range.begin <= key && (!range.end || key < *range.end);
      })) << key;
    }
    return changed;
  }

  // Verify names the file, and Repair keeps it and owns up to all that it loses.
  void ExpectRescue(const std::string& name) {
    const std::string path = PathIn("/store", name);
    const VerifyReport verified = Verified();
    ASSERT_FALSE(verified.ok());
    EXPECT_EQ(verified.damage.front().file, path);
    EXPECT_THAT(verified.damage.front().message, HasSubstr(path));
    const std::string damaged = files_->Exists(path) ? files_->Contents(path) : "";
    const RepairReport report = Repaired();
    EXPECT_EQ(files_->ContentsOfDirectory(report.originals_directory)[name], damaged);
    const size_t changed = CountChangedKeys(report);
    EXPECT_TRUE(name != kManifestName || changed == 0);
  }

  std::map<std::string, std::string> expected_;
  std::map<std::string, std::string> sound_;
  Manifest manifest_;
  std::string newer_;
  std::string older_;
  std::string log_;
};

TEST_F(Rescue, LeavesASoundStoreAlone) {
  const auto before = files_->ContentsOfDirectory("/store");
  files_->SetReadOnly(true);
  const VerifyReport report = Verified();
  EXPECT_TRUE(report.ok());
  EXPECT_EQ(report.tables, 2);
  EXPECT_EQ(report.entries, kKeys + 19 + 3);
  EXPECT_THAT(Repaired().damage, IsEmpty());
  EXPECT_EQ(files_->ContentsOfDirectory("/store"), before);
}

TEST_F(Rescue, ADeleteOutlastsDamageToTheValuesOfItsCell) {
  Flip(newer_, OpenTable(newer_).index().offsets[1] - 1);
  EXPECT_GT(CountChangedKeys(Repaired()), 0);
  Open();
  EXPECT_EQ(Get(NumberKey(1)), kAbsent);
}

TEST_F(Rescue, RefusesAStoreInUseAndAFolderThatIsNoStore) {
  Open();
  EXPECT_ERROR(RepairIn(NewEnvironment(), "/store"), kFailedPrecondition, "locked");
  EXPECT_ERROR(VerifyIn(NewEnvironment(), "/none"), kNotFound, "/none");
  files_->SetContents("/other/000001.log", "another program's");
  EXPECT_ERROR(RepairIn(NewEnvironment(), "/other"), kFailedPrecondition, "not a Winnow store");
}

// WINNOW_RESCUE_STRIDE=1 tries every byte.
TEST_F(Rescue, SlowReportsEveryChangeAfterAnyFlipCutOrRemoval) {
  const uint64_t stride = NumberFromEnvironment("WINNOW_RESCUE_STRIDE", 5);
  for (const auto& [name, bytes] : sound_) {
    const std::string path = PathIn("/store", name);
    for (size_t offset = 0; offset < bytes.size() && !HasFailure(); offset += stride) {
      SCOPED_TRACE(Cat(name, " at ", offset));
      Restore(sound_);
      Flip(path, offset);
      ExpectRescue(name);
      Restore(sound_);
      files_->SetContents(path, bytes.substr(0, offset));
      ExpectRescue(name);
    }
    Restore(sound_);
    files_->Erase(path);
    ExpectRescue(name);
  }
}

TEST_F(Rescue, LosesNothingWithATablesHeaderFilterIndexPropertiesOrFooter) {
  const SectionDirectory sections = OpenTable(newer_).sections();
  for (const uint64_t offset :
       {uint64_t{35}, sections.Find(Section::kFilter).begin, sections.Find(Section::kIndex).begin,
        sections.Find(Section::kProperties).begin, sections.footer.begin}) {
    Restore(sound_);
    Flip(newer_, offset);
    const RepairReport report = Repaired();
    EXPECT_THAT(report.lost, IsEmpty()) << offset;
    EXPECT_EQ(CountChangedKeys(report), 0) << offset;
  }
}

TEST_F(Rescue, ListsAllDamageAndSavesTheBlocksAndRecordsAfterIt) {
  const Table table = OpenTable(older_);
  Flip(older_, table.index().offsets[1] + 3);
  Flip(older_, table.index().offsets[3] + 3);
  Flip(log_, kFileHeaderBytes + 1);
  EXPECT_EQ(Verified().damage.size(), 3);
  // With no index, the blocks must be searched for.
  Flip(older_, table.sections().Find(Section::kIndex).begin);
  const RepairReport report = Repaired();
  EXPECT_EQ(report.lost.size(), 3);
  EXPECT_LT(CountChangedKeys(report), kKeys / 3);
  Open();
  EXPECT_EQ(Get(NumberKey(5)), "last in the log");
  EXPECT_EQ(Get(NumberKey(kKeys - 1)), Cat("old", kKeys - 1));
}

TEST_F(Rescue, LosesNothingWhenTablesHaveSwappedNames) {
  const std::string bytes = files_->Contents(newer_);
  files_->SetContents(newer_, files_->Contents(older_));
  files_->SetContents(older_, bytes);
  EXPECT_EQ(Verified().damage.size(), 2);
  const RepairReport report = Repaired();
  EXPECT_THAT(report.lost, IsEmpty());
  EXPECT_EQ(CountChangedKeys(report), 0);
}

TEST_F(Rescue, PutsTablesThatAreOutOfOrderRight) {
  std::swap(manifest_.tables.front(), manifest_.tables.back());
  std::swap(manifest_.tables.front().place, manifest_.tables.back().place);
  files_->SetContents("/store/MANIFEST", EncodeManifest(manifest_));
  EXPECT_THAT(Verified().damage.at(0).message, HasSubstr("lies below"));
  EXPECT_EQ(CountChangedKeys(Repaired()), 0);
}

TEST_F(Rescue, MergesDeadFilesUnderAnOutOfDateManifestAndWarnsOfThem) {
  Open();
  Put(NumberKey(7), expected_[NumberKey(7)] = "later");
  db_.reset();
  for (const auto& [name, bytes] : sound_) files_->SetContents(PathIn("/store", name), bytes);
  EXPECT_THAT(Verified().damage.at(0).message, HasSubstr("out of date"));
  const RepairReport report = Repaired();
  EXPECT_THAT(report.lost.at(0).reason, HasSubstr("deleted keys"));
  EXPECT_EQ(CountChangedKeys(report), 0);
}

TEST_F(Rescue, TrustsSoundTablesOverAnotherStoresManifest) {
  // That of an empty store, of one with a log, and of a copy of this one that has moved on.
  for (const int kind : {0, 1, 2}) {
    SCOPED_TRACE(kind);
    Restore(kind == 2 ? sound_ : Image());
    Open();
    if (kind > 0) Put("other", "1");
    if (kind == 2) ASSERT_OK(db_->Compact());
    db_.reset();
    const std::string foreign = files_->Contents(PathOf("MANIFEST"));
    Restore(sound_);
    files_->SetContents(PathOf("MANIFEST"), foreign);
    EXPECT_ERROR(TryOpen(), kDataLoss, "winnow repair");
    EXPECT_THAT(Verified().damage.at(0).message, HasSubstr("MANIFEST: is another store's"));
    EXPECT_EQ(CountChangedKeys(Repaired()), 0);
  }
}

TEST_F(Rescue, RepairMayFailOrLosePowerAtAnyCallAndRunAgain) {
  for (const std::string& victim : {std::string("/store/MANIFEST"), newer_}) {
    for (uint64_t trial = 0, stopped = 1; stopped != 0 && !HasFailure(); ++trial) {
      SCOPED_TRACE(Cat(victim, ", trial ", trial));
      Restore(sound_);
      Flip(victim, files_->Contents(victim).size() - 1);
      uint64_t calls = stopped = 0;
      files_->SetHook([&](const FileCall&) -> std::optional<Fault> {
        if (calls++ != trial / 4) return std::nullopt;
        stopped = 1;
        if (trial % 4 == 0) return Fault{.error_number = ENOSPC};
        files_->LosePower(trial);
        return std::nullopt;
      });
      RepairIn(NewEnvironment(), "/store").IgnoreError();
      files_->ClearFaults();
      files_->Restart();
      EXPECT_EQ(CountChangedKeys(Repaired()), 0);
      EXPECT_FALSE(files_->Exists("/store/repair.tmp"));
    }
  }
}

TEST_F(Rescue, OnlyADiskThatCannotReadCountsAsDamage) {
  const Image before = TakeImage();
  for (const int error_number : {ESTALE, ELOOP, ETIMEDOUT}) {
    files_->FailAll(FileCall::kRead, {error_number}, older_);
    EXPECT_ERROR(VerifyIn(NewEnvironment(), kStore), kInternal, older_);
    EXPECT_ERROR(RepairIn(NewEnvironment(), kStore), kInternal, older_);
    EXPECT_TRUE(TakeImage() == before);
  }
  files_->FailAll(FileCall::kRead, {EIO}, older_);
  EXPECT_EQ(Verified().damage.at(0).file, older_);
}

TEST(Verify, RaisesNoAlarmBesideAConcurrentWriter) {
  const Environment world = {.files = std::make_shared<SimFileSystem>()};
  ASSERT_OK_AND_ASSIGN(const auto db, OpenIn(world, "/store", {.write_buffer_size = 16 << 10}));
  const std::jthread writer([&](const std::stop_token& stop) {
    for (uint64_t i = 0; !stop.stop_requested(); ++i) {
      EXPECT_OK(db->Put(NumberKey(Scattered(i, 500)), Noise(i, 200)));
    }
  });
  while (db->GetStats().compactions < 20) {
    ASSERT_OK_AND_ASSIGN(const VerifyReport report, VerifyIn(world, "/store"));
    for (const Damage& damage : report.damage) FAIL() << damage.message;
  }
}

}  // namespace
}  // namespace winnow::test
