#include "db/compaction/compaction_picker.h"
#include "db/compaction/run_writer.h"
#include "db/format/file_names.h"
#include "db/memtable/memtable.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/sim_file_system.h"

namespace winnow::test {
namespace {

using enum Standing;

class CompactionPicking : public testing::Test {
 protected:
  // Adds a run above the others, of about 50 bytes for every `step`th number in [begin, end).
  void AddRun(Standing standing, uint64_t begin, uint64_t end, uint64_t step = 1) {
    const auto memtable = Memtable::Create(1 << 20, 0).value();
    WriteBatch batch;
    for (uint64_t i = begin; i < end; i += step) batch.Put(NumberKey(i), Noise(i, 42));
    memtable->Apply(BatchAccess::ChangesOf(batch), memtable->last_sequence() + 1);
    MergeInput input;
    memtable->AddCursors(input.cursors);
    CompactionStream stream(std::move(input));
    winnow::Run run;
    for (const ListedTable& table :
         Need(WriteRun({folder_, file_ids_, {}, tuning_}, stream, {standing})).tables) {
      run.id = table.number;
      run.tables.push_back({Need(Table::OpenShared(folder_.files(), TableName(run.id))), standing});
    }
    version_.runs.insert(version_.runs.begin(), run);
  }

  std::optional<CompactionPlan> Pick(const std::vector<RunId>& busy = {}) {
    return PickCompaction(version_, tuning_, {}, busy);
  }

  std::vector<RunId> IdsOf(size_t first, size_t end) const {
    std::vector<RunId> ids;
    for (size_t i = first; i < end; ++i) ids.push_back(version_.runs[i].id);
    return ids;
  }

  const Folder folder_ = Folder::Open(std::make_shared<SimFileSystem>(), "/").value();
  FileIdSource file_ids_{1};
  Tuning tuning_ = {.table_bytes = 5000, .slice_bytes = 20'000};
  Version version_;
};

TEST_F(CompactionPicking, ATreeInShapeNeedsNothing) {
  AddRun(kMerged, 0, 2000);
  AddRun(kMerged, 0, 2000, 2);
  for (int i = 0; i < 4; ++i) AddRun(kFlushed, 0, 2000, 4);
  EXPECT_FALSE(Pick());
  EXPECT_EQ(BacklogOf(version_, tuning_).runs, 4);
  EXPECT_EQ(BacklogOf(version_, tuning_).bytes, 0);
}

TEST_F(CompactionPicking, RunsThatOutgrowAnOlderOneAreMergedIntoItASliceAtATime) {
  AddRun(kMerged, 0, 2000);
  AddRun(kMerged, 0, 2000, 2);
  AddRun(kMerged, 0, 2000, 2);
  const std::optional<CompactionPlan> plan = Pick();
  ASSERT_TRUE(plan);
  EXPECT_EQ(plan->run_ids, IdsOf(0, 3));
  EXPECT_EQ(plan->range.begin, NumberKey(0));
  EXPECT_LT(RunBytes(plan->inputs), 2 * tuning_.slice_bytes);
  EXPECT_EQ(BacklogOf(version_, tuning_).runs, 2);
  EXPECT_FALSE(Pick(plan->run_ids));
}

TEST_F(CompactionPicking, AMergeThatIsPartlyDoneGoesOnWithoutRunsThatCameLater) {
  AddRun(kMerged, 0, 4000);
  AddRun(kMerged, 3000, 4000);
  AddRun(kMerged, 0, 4000, 20);
  const std::optional<CompactionPlan> plan = Pick();
  ASSERT_TRUE(plan);
  EXPECT_EQ(plan->run_ids, IdsOf(1, 3));
  EXPECT_GT(plan->range.begin, NumberKey(2800));
}

TEST_F(CompactionPicking, FlushedRunsGoOnIntoASmallRunButNotIntoALargeOne) {
  AddRun(kMerged, 0, 4000);
  AddRun(kMerged, 0, 4000, 20);
  for (int i = 0; i < 5; ++i) AddRun(kFlushed, 0, 4000, 40);
  EXPECT_EQ(Pick()->run_ids, IdsOf(0, 6));
  EXPECT_EQ(Pick(IdsOf(5, 7))->run_ids, IdsOf(0, 5));
}

}  // namespace
}  // namespace winnow::test
