#include "db/compaction/compaction_picker.h"
#include "db/compaction/run_writer.h"
#include "db/format/file_names.h"
#include "db/memtable/memtable.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/sim_file_system.h"

namespace winnow::test {
namespace {

class CompactionPicking : public testing::Test {
 protected:
  // Adds a table of about 50 bytes for each number in [begin, end).
  void AddTable(size_t level, uint64_t begin, uint64_t end) {
    const auto memtable = Memtable::Create(1 << 20, 0).value();
    WriteBatch batch;
    for (uint64_t i = begin; i < end; ++i) batch.Put(NumberKey(i), Noise(i, 42));
    memtable->Apply(BatchAccess::ChangesOf(batch), memtable->last_sequence() + 1);
    MergeInput input;
    memtable->AddCursors(input.cursors);
    CompactionStream stream(std::move(input));
    const uint64_t number =
        WriteRun({folder_, file_ids_, {}, tuning_}, stream, {}).value()[0].number;
    version_.levels[level].push_back(
        {Table::OpenShared(folder_.files(), TableName(number)).value(), level});
  }

  std::optional<CompactionPlan> Pick(const std::vector<CompactionBounds>& busy = {}) {
    return PickCompaction(version_, tuning_, {}, busy);
  }

  const Folder folder_ = Folder::Open(std::make_shared<SimFileSystem>(), "/").value();
  FileIdSource file_ids_{1};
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
  EXPECT_EQ(plan->bounds, (CompactionBounds{5, 6, {NumberKey(1000), KeyAfter(NumberKey(1199))}}));
  EXPECT_EQ(Pick({plan->bounds})->bounds.range.begin, NumberKey(0));
}

TEST_F(CompactionPicking, NoJobTakesWhatAFullerLevel0IsWaitingFor) {
  AddTable(6, 0, 900);
  AddTable(6, 1000, 1200);
  AddTable(5, 0, 150);
  AddTable(5, 1000, 1150);
  for (int i = 0; i < 12; ++i) AddTable(0, 100 + i, 1100);
  EXPECT_EQ(Pick()->bounds.first_level, 0);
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
