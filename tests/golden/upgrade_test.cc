// The golden store of each earlier release, on a simulated machine, as it takes on the latest
// format.
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "table/file_header.h"
#include "table/table.h"
#include "tests/fixture/store_fixture.h"
#include "tests/golden/sample_store.h"
#include "util/coding.h"
#include "winnow/set.h"

namespace winnow::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::map<std::string, std::string> ReadGolden(std::string_view store) {
  const std::string folder = Cat(WINNOW_GOLDEN, "/", store);
  std::map<std::string, std::string> files;
  for (const std::string& name : Need(PosixFileSystem()->List(folder))) {
    files[name] = Need(ReadWholeFile(*PosixFileSystem(), PathIn(folder, name)));
  }
  return files;
}

// The parameter is the format version.
class Upgrade : public FaultFixture, public testing::WithParamInterface<uint32_t> {
 protected:
  void SetUp() override {
    golden_ = ReadGolden(GoldenName(GetParam()));
    clock_->Jump(kSampleTime + absl::Hours(24) - clock_->Now());
    Restore(golden_);
    const auto reader = Need(OpenIn(NewEnvironment(), kStore, {.read_only = true}));
    std::map<std::string, std::string> values;
    for (const auto& [key, stored] : Need(ScanAll(*reader))) {
      golden_changes_.push_back({.key = key, .stored = stored});
      values[key] = stored.value;
    }
    ASSERT_EQ(values, SampleContents());
  }

  void StartFromGolden() {
    Restore(golden_);
    history_ = {};
    history_.Acknowledge(golden_changes_);
    history_.MarkDurable();
  }

  // Overwrites one of the golden keys, deletes another, and adds a new one.
  absl::Status Write(int number, bool sync) {
    const ChangeList changes = {{.key = SampleKey(7 * number), .stored = {Noise(number, 2000)}},
                                {.kind = Change::Kind::kDelete, .key = SampleKey(11 * number + 1)},
                                {.key = "last", .stored = {Cat(number)}}};
    WriteBatch batch;
    for (const Change& change : changes) {
      change.kind == Change::Kind::kPut ? batch.Put(change.key, change.stored.value)
                                        : batch.Delete(change.key);
    }
    absl::Status status = db_->Write(batch, {.sync = sync});
    status.ok() ? history_.Acknowledge(changes) : history_.Fail(changes);
    if (status.ok() && sync) history_.MarkDurable();
    return status;
  }

  // It stops at the first error.
  absl::Status OpenWriteFlushAndCompact() {
    WINNOW_RETURN_IF_ERROR(TryOpen());
    for (int number = 0; number < 14; ++number) {
      WINNOW_RETURN_IF_ERROR(Write(number, number % 5 == 2));
      if (number == 3) WINNOW_RETURN_IF_ERROR(db_->Flush());
    }
    WINNOW_RETURN_IF_ERROR(db_->Compact());
    return db_->Close();
  }

  // Kills the process before the nth call of the upgrade. False if it has fewer calls.
  bool CrashAtCall(uint64_t nth) {
    StartFromGolden();
    files_->SetHook([this, nth](const FileCall&) mutable {
      if (--nth == 0) files_->Kill();
      return std::optional<Fault>();
    });
    const absl::Status status = OpenWriteFlushAndCompact();
    EXPECT_TRUE(status.ok() || files_->is_down()) << status;
    return files_->is_down();
  }

  testing::AssertionResult Recovers(bool lost_power) {
    if (const absl::Status status = TryOpen(); !status.ok()) return IsOk(status);
    const auto problem = history_.Recover(Need(ScanAll(*db_)), clock_->Now(), lost_power);
    if (problem) return testing::AssertionFailure() << *problem;
    return Holds(*db_, history_.latest());
  }

  std::set<uint32_t> VersionsOf(std::string_view ending) const {
    std::set<uint32_t> versions;
    for (const std::string& name : NamesEndingIn(ending)) {
      versions.insert(LoadFixed<uint32_t>(&files_->Contents(PathOf(name))[8]));
    }
    return versions;
  }

  Image golden_;
  ChangeList golden_changes_;
  History history_;
};

INSTANTIATE_TEST_SUITE_P(FromVersion, Upgrade, testing::Range(kFirstFormatVersion, kFormatVersion),
                         testing::PrintToStringParamName());

TEST_P(Upgrade, IsNotBegunByAReaderOrByVerify) {
  options_.read_only = true;
  StartFromGolden();
  EXPECT_TRUE(Recovers(false));
  EXPECT_OK(db_->Refresh());
  EXPECT_OK(db_->Close());
  EXPECT_TRUE(Need(VerifyIn(NewEnvironment(), kStore)).ok());
  EXPECT_TRUE(TakeImage() == golden_);
}

TEST_P(Upgrade, MixesOldTablesWithNewOnesUntilCompactionReplacesThem) {
  StartFromGolden();
  OpenWithoutCompaction();
  ASSERT_OK(Write(1, false));
  // An earlier release must not open a store that has a write which it could miss.
  EXPECT_THAT(VersionsOf("MANIFEST"), ElementsAre(kFormatVersion));
  Flush();
  EXPECT_THAT(VersionsOf(".sst"), ElementsAre(GetParam(), kFormatVersion));
  EXPECT_TRUE(Recovers(false));
  EXPECT_TRUE(Need(VerifyIn(NewEnvironment(), kStore)).ok());
  ASSERT_OK(db_->Compact());
  EXPECT_TRUE(Recovers(false));
  EXPECT_THAT(VersionsOf(".sst"), ElementsAre(kFormatVersion));
}

TEST_P(Upgrade, SurvivesAKillOrAPowerLossAtEveryFileCall) {
  uint64_t nth = 1;
  for (; CrashAtCall(nth); ++nth) {
    SCOPED_TRACE(Cat("call ", nth));
    Kill();
    ASSERT_TRUE(Recovers(false));
    for (const Survival survival : {Survival::kNothing, Survival::kRandom}) {
      CrashAtCall(nth);
      LosePower(nth, survival);
      ASSERT_TRUE(Need(VerifyIn(NewEnvironment(), kStore)).ok());
      ASSERT_TRUE(Recovers(true));
    }
    // The upgrade can still be finished.
    ASSERT_OK(Write(20, false));
    ASSERT_OK(db_->Compact());
    ASSERT_TRUE(Holds(*db_, history_.latest()));
  }
  EXPECT_GT(nth, 80);
}

TEST_P(Upgrade, RepairLosesNothingWithAnOldTablesHeaderIndexOrFooter) {
  for (const std::string& name : NamesEndingIn(".sst")) {
    StartFromGolden();
    const SectionDirectory sections = Table::Open(*files_, PathOf(name)).value().sections();
    for (const uint64_t offset :
         {uint64_t{8}, sections.Find(Section::kIndex).begin, sections.footer.begin}) {
      SCOPED_TRACE(Cat(name, " at offset ", offset));
      StartFromGolden();
      FlipBit(name, offset);
      EXPECT_THAT(Need(RepairIn(NewEnvironment(), kStore)).lost, IsEmpty());
      EXPECT_TRUE(Recovers(false));
    }
  }
}

// That release may have died just after it made a file, and before a manifest listed it.
TEST_P(Upgrade, RemovesAFileThatTheEarlierReleaseLeftUnfinished) {
  StartFromGolden();
  const FileId id = {UncheckedFileId(golden_.at("MANIFEST")).store, 900, 1};
  files_->SetContents(PathOf("000900.sst"), EncodeFileHeader(FileType::kTable, id, GetParam()));
  EXPECT_TRUE(Recovers(false));
  EXPECT_FALSE(files_->Exists(PathOf("000900.sst")));
}

// Release 2's `winnow dedupe` wrote it from these lines.
class UpgradeOfASet : public FaultFixture {
 protected:
  void SetUp() override { Restore(ReadGolden("set-v2")); }

  const std::vector<std::string> items_ = {"short", std::string(70'000, 'x'), "\xff\xffWN",
                                           "\xff\xffWN\x01nurls", "\xff\xffWN\xff"};
};

TEST_F(UpgradeOfASet, KeepsLongItemsAndThoseUnderTheUsualReservedPrefix) {
  const auto expect_all = [&] {
    const Set set = Need(Set::Open(*db_));
    EXPECT_THAT(Need(set.ContainsMany(items_)), testing::Each(1));
    EXPECT_EQ(Need(set.Count()), items_.size());
  };
  db_ = Need(OpenIn(NewEnvironment(), kStore, {.read_only = true}));
  expect_all();
  EXPECT_THAT(Need(Set::List(*db_)), IsEmpty());
  Open();
  Need(Need(Set::Open(*db_, "urls")).Add("item"));
  expect_all();
  Need(db_->Compact());
  Need(db_->Close());
  files_->Erase(PathOf("MANIFEST"));
  Need(RepairIn(NewEnvironment(), kStore));
  Open();
  expect_all();
  EXPECT_TRUE(Need(Need(Set::Open(*db_, "urls")).Contains("item")));
}

}  // namespace
}  // namespace winnow::test
