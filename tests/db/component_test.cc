// The store's components, each on its own.
#include <map>

#include "db/compaction/compaction_picker.h"
#include "db/compaction/run_writer.h"
#include "db/format/log.h"
#include "db/memtable/memtable.h"
#include "db/merge/merged_cursor.h"
#include "db/tree/filter_budget.h"
#include "db/tree/view_publisher.h"
#include "tests/db/store_fixture.h"

namespace winnow::test {
namespace {

void ApplyBatch(Memtable& memtable, const WriteBatch& batch) {
  memtable.Apply(BatchAccess::ChangesOf(batch), memtable.last_sequence() + 1);
}

TEST(MemtableOrdering, StaysSortedWhenScansComeBetweenWrites) {
  const uint64_t seed = TestSeed();
  SCOPED_TRACE(Cat("WINNOW_SEED=", seed));
  SimRandom random(seed);
  const auto memtable = Memtable::Create(16 << 20, 0).value();
  std::multimap<std::string, Sequence> model;
  for (int round = 0; round < 60; ++round) {
    WriteBatch batch;
    for (uint64_t left = round == 0 ? 20000 : random.Pick({1, 1, 3, 200}); left > 0; --left) {
      // The shared prefix shrinks as the rounds go by, and heads often tie.
      std::string key(30 - round / 2, 'p');
      key.append(random.Pick({0, 8, 17}), '\0');
      if (!random.OneIn(50)) key += Cat(random.Below(3000));
      batch.Put(key, "");
      model.emplace_hint(model.lower_bound(key), key, model.size() + 1);
    }
    ApplyBatch(*memtable, batch);
    std::vector<std::unique_ptr<Cursor>> cursors;
    memtable->AddCursors(cursors);
    ASSERT_LE(cursors.size(), 3);
    if (round % 6 != 0) continue;
    MergedCursor merged(std::move(cursors));
    merged.Seek({});
    for (const auto& [key, sequence] : model) {
      ASSERT_TRUE(merged.Valid() && merged.entry().key == key);
      ASSERT_EQ(merged.entry().sequence, sequence);
      merged.Step();
    }
    ASSERT_FALSE(merged.Valid());
  }
}

TEST(RangeTombstones, CoverageIsTheNewestVisibleTombstoneOverAKey) {
  const uint64_t seed = TestSeed();
  SCOPED_TRACE(Cat("WINNOW_SEED=", seed));
  SimRandom random(seed);
  std::vector<RangeTombstone> all;
  for (Sequence sequence = 1; sequence <= 40; ++sequence) {
    const uint64_t begin = random.Below(100);
    all.push_back({{NumberKey(begin), NumberKey(begin + random.Between(1, 30))}, sequence});
  }
  const RangeTombstoneSets sets = {std::make_shared<RangeTombstoneSet>(all)};
  for (const Sequence visible : {0, 15, 40}) {
    for (uint64_t number = 0; number < 135; ++number) {
      const std::string key = NumberKey(number);
      Sequence expected = 0;
      for (const RangeTombstone& each : all) {
        if (each.sequence <= visible && each.range.Contains(key)) expected = each.sequence;
      }
      const Coverage coverage = FindCoverage(sets, key, visible);
      ASSERT_EQ(coverage.sequence, expected);
      ASSERT_TRUE(coverage.Holds(key));
    }
  }
}

TEST(LogReading, TellsATornTailFromDamage) {
  SimFileSystem files;
  const FileId id = {1, 2, 3};
  ASSERT_OK_AND_ASSIGN(LogWriter log, LogWriter::Create(files, "/log", id));
  WriteBatch batch;
  batch.Put("key", "value");
  const Changes changes[] = {BatchAccess::ChangesOf(batch)};
  std::vector<uint64_t> starts;
  for (Sequence sequence = 1; sequence <= 4; ++sequence) {
    starts.push_back(log.size());
    ASSERT_OK(log.Append(sequence, changes));
    if (sequence == 2) ASSERT_OK(log.Sync());
  }
  const auto parse_with_damage = [&](size_t record, std::optional<uint64_t> closed_bytes) {
    std::string bytes = files.Contents("/log");
    bytes[starts[record] + 5] ^= 1;
    return ParseLog(bytes, id, closed_bytes);
  };
  EXPECT_ERROR(parse_with_damage(1, {}), kDataLoss, Cat("offset ", starts[1]));
  EXPECT_EQ(parse_with_damage(2, {})->records.size(), 2);
  EXPECT_TRUE(parse_with_damage(2, {})->dropped_records);
  EXPECT_FALSE(parse_with_damage(3, {})->dropped_records);
  EXPECT_ERROR(parse_with_damage(3, log.size()), kDataLoss, Cat("offset ", starts[3]));
}

TEST(ViewPublishing, TheLastReaderToLeaveFreesAReplacedView) {
  ViewPublisher views;
  views.Publish(std::make_shared<ReadView>());
  const std::weak_ptr<const ReadView> first = views.Current();
  {
    const ViewPublisher::Pin outer(views);
    const ViewPublisher::Pin inner(views);
    EXPECT_NE(&outer.slot(), &inner.slot());
    views.Publish(nullptr);
    EXPECT_FALSE(ViewPublisher::Pin(views));
    EXPECT_FALSE(first.expired());
  }
  EXPECT_TRUE(first.expired());
}

// Runs of 0.25, 0.25, 0.9 and 9 parts, for which the least sum at 10 bits per key is 1.64 in 1,000.
TEST(FilterBudget, ComesCloseToTheBoundForATypicalTree) {
  std::vector<uint64_t> hashes(50000);
  for (size_t i = 0; i < hashes.size(); ++i) hashes[i] = Mix(i);
  const TableFilterInfo info =
      TableFilterInfo::Parse(BuildTableFilter(hashes, {.ribbon_columns = 20}).value()).value();
  constexpr uint64_t kTables = 208;
  std::vector<FilterDemand> demands;
  for (const int run_tables : {5, 5, 18, 180}) {
    demands.insert(demands.end(), run_tables, {&info, 50000, 50000.0 * kTables / run_tables});
  }
  EXPECT_NEAR(FalseReadsBound(demands, 10), 1.64e-3, 0.01e-3);

  const std::vector<int> columns = ChooseFilterColumns(demands, {});
  double false_reads = 0;
  double bytes = 0;
  for (size_t i = 0; i < kTables; ++i) {
    false_reads += info.FalsePositiveRate(columns[i]) * demands[i].keys_in_range / 50000 / kTables;
    bytes += static_cast<double>(info.MemoryBytes(columns[i]));
    demands[i].loaded_columns = columns[i];
  }
  EXPECT_LT(false_reads, 1.1 * 1.64e-3);
  EXPECT_LE(8 * bytes / 50000 / kTables, 10.1);
  EXPECT_EQ(ChooseFilterColumns(demands, {}), columns);
}

class CompactionPicking : public testing::Test {
 protected:
  // Adds a table of about 50 bytes for each number in [begin, end).
  void AddTable(size_t level, uint64_t begin, uint64_t end) {
    const auto memtable = Memtable::Create(1 << 20, 0).value();
    WriteBatch batch;
    for (uint64_t i = begin; i < end; ++i) batch.Put(NumberKey(i), Noise(i, 42));
    ApplyBatch(*memtable, batch);
    MergeInput input;
    memtable->AddCursors(input.cursors);
    CompactionStream stream(std::move(input));
    const uint64_t number = WriteRun(context_, stream, {"/"}).value()[0].number;
    version_.levels[level].push_back({StoredTable::Open(context_, number).value()});
  }

  std::optional<CompactionPlan> Pick(const std::vector<Territory>& busy = {}) {
    return PickCompaction(version_, tuning_, {}, busy);
  }

  StoreContext context_{{std::make_shared<SimFileSystem>()}, "/", {}};
  Tuning tuning_ = {.table_bytes = 5000, .base_level_bytes = 5000};
  Version version_;
};

TEST_F(CompactionPicking, ATreeInShapeNeedsNothing) {
  AddTable(6, 0, 1000);
  AddTable(5, 0, 100);
  for (int i = 0; i < 3; ++i) AddTable(0, 0, 100);
  EXPECT_FALSE(Pick());
}

TEST_F(CompactionPicking, AFullLevelGivesUpTheTableThatIsCheapestToPushDown) {
  AddTable(6, 0, 900);
  AddTable(6, 1000, 1200);
  AddTable(5, 0, 150);
  AddTable(5, 1000, 1150);
  const std::optional<CompactionPlan> plan = Pick();
  ASSERT_TRUE(plan);
  EXPECT_EQ(plan->territory, (Territory{5, 6, {NumberKey(1000), KeyAfter(NumberKey(1199))}}));
  EXPECT_EQ(Pick({plan->territory})->territory.range.begin, NumberKey(0));
}

TEST_F(CompactionPicking, NoJobTakesWhatAFullerLevel0IsWaitingFor) {
  AddTable(6, 0, 900);
  AddTable(6, 1000, 1200);
  AddTable(5, 0, 150);
  AddTable(5, 1000, 1150);
  for (int i = 0; i < 12; ++i) AddTable(0, 100 + i, 1100);
  EXPECT_EQ(Pick()->territory.first_level, 0);
  EXPECT_FALSE(Pick({{5, 6, {NumberKey(0), NumberKey(900)}}}));
}

TEST_F(CompactionPicking, LevelsGrowInStepsOfAtMostTen) {
  AddTable(6, 0, 5000);
  const auto targets = LevelTargets(version_, tuning_);
  EXPECT_EQ(targets[3], 0);
  EXPECT_EQ(targets[4], 2 * tuning_.base_level_bytes);
  EXPECT_LE(targets[5], 10 * targets[4]);
  EXPECT_LE(TotalBytes(version_.levels[6]), 10 * targets[5]);
}

}  // namespace
}  // namespace winnow::test
