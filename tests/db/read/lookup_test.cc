#include "db/format/file_names.h"
#include "db/format/manifest.h"
#include "table/table_builder.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

using Lookups = StoreFixture;

// A merge of two small neighbours makes such a table: it spans a key that has changed since.
TEST_F(Lookups, AnOldTableThatOnlySpansAKeyDoesNotHideItsNewValueBelow) {
  Manifest manifest = {.store_id = 1, .next_file_number = 3, .flushed_sequence = 4};
  const auto add = [&](uint64_t run, const std::vector<Entry>& entries,
                       const std::vector<RangeTombstone>& tombstones) {
    const FileId id = {1, manifest.tables.size() + 1, run};
    TableBuilder builder(Need(files_->CreateFile(PathOf(TableName(id.number)))), id,
                         {.filter = {FilterKind::kNone}});
    for (const Entry& entry : entries) Need(builder.Add(entry));
    for (const RangeTombstone& tombstone : tombstones) builder.AddRangeTombstone(tombstone);
    Need(builder.Finish());
    manifest.tables.push_back(
        {Place::InMergedRun(run), id.number, id.identity, builder.file_bytes(), builder.range()});
  };
  Need(files_->CreateDirectory(std::string(kStore)));
  add(0, {{"a", "1", 1}, {"z", "1", 2}}, {});
  add(1, {{"m", "new", 4}}, {{{"m", "n"}, 3}});
  files_->SetContents(PathOf(kManifestName), EncodeManifest(manifest));
  ASSERT_TRUE(Need(VerifyIn(NewEnvironment(), kStore)).ok());
  OpenWithoutCompaction();
  EXPECT_EQ(Get("m"), "new");
}

}  // namespace
}  // namespace winnow::test
