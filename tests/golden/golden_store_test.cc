#include <filesystem>
#include <set>

#include "db/base/environment.h"
#include "db/format/manifest.h"
#include "filter/table_filter.h"
#include "table/block_reader.h"
#include "table/table.h"
#include "tests/golden/sample_store.h"
#include "tests/support/sim_clock.h"
#include "tests/support/test_util.h"
#include "winnow/frontier.h"
#include "winnow/near_set.h"
#include "winnow/set.h"

namespace winnow::test {
namespace {

// The parameter is the format version.
class GoldenStore : public testing::TestWithParam<uint32_t> {
 protected:
  const std::string path_ = Cat(WINNOW_GOLDEN, "/", GoldenName(GetParam()));
};

INSTANTIATE_TEST_SUITE_P(Version, GoldenStore,
                         testing::Range(kFirstFormatVersion, kFormatVersion + 1),
                         testing::PrintToStringParamName());

void ExpectSampleSets(DB& db) {
  ASSERT_OK_AND_ASSIGN(const Set set, Set::Open(db, kSampleSet));
  EXPECT_EQ(set.GetTtl().value(), kSampleSetTtl);
  EXPECT_THAT(set.key_rule().columns.value(), testing::ElementsAre("id", "day"));
  EXPECT_EQ(set.Count().value(), 10);
  for (int round = 0; round < 5; ++round) {
    EXPECT_THAT(set.ContainsMany({Cat("added ", round), Cat("committed ", round)}).value(),
                testing::Each(1));
  }
  ASSERT_OK_AND_ASSIGN(const Set hashed, Set::Open(db, kSampleHashedSet));
  EXPECT_TRUE(hashed.Contains("HTTP://example.com:80/STRASSE#top").value());
  ASSERT_OK_AND_ASSIGN(const NearSet near, NearSet::Open(db, kSampleNearSet));
  EXPECT_EQ(near.Find(SampleText(102)).value(), "the first text");
}

void ExpectSampleFrontier(DB& db) {
  ASSERT_OK_AND_ASSIGN(Frontier frontier, Frontier::Open(db, kSampleFrontier));
  EXPECT_EQ(frontier.Peek().value().counts, (FrontierCounts{.queued = 3, .done = 1, .failed = 1}));
  std::map<std::string, uint64_t> attempts;
  while (const std::optional<Task> task = frontier.Pop().value()) {
    EXPECT_EQ(task->payload, task->key);
    EXPECT_EQ(task->priority, attempts.empty() ? 7 : 0);
    attempts[task->key] = task->attempt;
  }
  EXPECT_THAT(attempts, testing::ElementsAre(testing::Pair("leased", 2), testing::Pair("queued", 1),
                                             testing::Pair("retried", 2)));
}

TEST_P(GoldenStore, OpensWithEveryKeyAndPassesVerify) {
  const TempDirectory copy;
  std::filesystem::copy(path_, copy.path());
  ASSERT_OK_AND_ASSIGN(const VerifyReport report, Verify(copy.path()));
  EXPECT_TRUE(report.ok());
  EXPECT_EQ(report.logs, GetParam() < 3 ? 1 : 3);
  EXPECT_EQ(report.value_files, GetParam() == 1 ? 0 : GetParam() == 2 ? 2 : 3);

  const auto clock = std::make_shared<SimClock>();
  clock->Jump(kSampleTime + absl::Hours(24) - clock->Now());
  ASSERT_OK_AND_ASSIGN(const auto db, OpenIn({.clock = clock}, copy.path(), {}));
  std::map<std::string, std::string> scanned;
  const auto iterator = db->NewIterator();
  for (iterator->SeekToFirst(); iterator->Valid(); iterator->Next()) {
    scanned.emplace(iterator->key(), iterator->value());
  }
  EXPECT_OK(iterator->status());
  EXPECT_EQ(scanned, SampleContents());
  std::map<std::string, std::string> found;
  for (int i = 0; i < 300; ++i) {
    if (const auto value = db->Get(SampleKey(i)).value()) found[SampleKey(i)] = *value;
  }
  EXPECT_EQ(found, SampleContents());

  if (GetParam() < 3) return;
  ExpectSampleSets(*db);
  ExpectSampleFrontier(*db);
}

TEST(GoldenStoreOfVersion2, HasARunForEachOfTwoTablesThatOverlapInLevel1) {
  ASSERT_OK_AND_ASSIGN(const Folder folder,
                       Folder::Open(PosixFileSystem(), Cat(WINNOW_GOLDEN, "/store-v2")));
  ASSERT_OK_AND_ASSIGN(const Manifest manifest, LoadManifest(folder));
  ASSERT_EQ(manifest.tables.size(), 4);
  EXPECT_EQ(manifest.tables[0].place, Place());
  for (size_t i = 1; i < 4; ++i) EXPECT_EQ(manifest.tables[i].place, Place::InMergedRun(i - 1));
  EXPECT_TRUE(manifest.tables[1].range.Overlaps(manifest.tables[2].range));
}

TEST_P(GoldenStore, HasEveryCompressionAndFilterKind) {
  std::set<Compression> compressions;
  std::set<int> filters;
  bool has_symbols = false;
  bool has_hints = false;
  for (const auto& file : std::filesystem::directory_iterator(path_)) {
    if (file.path().extension() != ".sst") continue;
    ASSERT_OK_AND_ASSIGN(const Table table, Table::Open(*PosixFileSystem(), file.path().string()));
    EXPECT_EQ(table.format_version(), GetParam());
    BlockReader reader;
    for (size_t block = 0; block < table.index().block_count; ++block) {
      ASSERT_OK(reader.Read(table, block));
      compressions.insert(reader.compression());
    }
    const auto filter = TableFilterInfo::Parse(table.ReadSection(Section::kFilter).value());
    filters.insert(filter.ok() ? static_cast<int>(filter->kind) : 0);
    has_symbols |= table.symbols() != nullptr;
    has_hints |= filter.ok() && filter->hint_columns > 0;
  }
  EXPECT_EQ(has_symbols, GetParam() >= 3);
  EXPECT_EQ(has_hints, GetParam() >= 3);
  EXPECT_EQ(compressions.size(), 4);
  EXPECT_EQ(filters.size(), 3);
}

}  // namespace
}  // namespace winnow::test
