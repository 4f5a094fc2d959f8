#include <filesystem>

#include "table/block_reader.h"
#include "tests/sstdump/sample_tables.h"
#include "tests/table/table_bytes.h"

namespace winnow::test {
namespace {

using testing::HasSubstr;

// The large table has two damaged data blocks and a damaged filter.
class SstdumpDamage : public SampleTables {
 protected:
  void SetUp() override {
    SampleTables::SetUp();
    ASSERT_OK_AND_ASSIGN(const Table table, Table::Open(*PosixFileSystem(), large_));
    offsets_ = {table.index().offsets[3], table.index().offsets[40],
                table.sections().Find(Section::kFilter).begin};
    BlockReader reader;
    EntryGroup group;
    ASSERT_TRUE(reader.Read(table, 3).value().Decode(0, group));
    key_in_bad_block_ = group.entries().back().key;
    for (const uint64_t offset : offsets_) FlipBit(large_, offset + 5);
  }

  std::vector<uint64_t> offsets_;
  std::string key_in_bad_block_;
};

TEST_F(SstdumpDamage, VerifyListsAllOfIt) {
  const ToolResult run = Sstdump({folder_.path(), "--command=verify"});
  EXPECT_EQ(run.exit_code, 3);
  EXPECT_THAT(run.out, HasSubstr("000001.sst: sound, 5 entries"));
  for (const uint64_t offset : offsets_) EXPECT_THAT(run.out, HasSubstr(Cat("offset ", offset)));
  EXPECT_THAT(run.out, HasSubstr("2 tables: 1 sound, 1 damaged"));
  EXPECT_THAT(Sstdump({large_, "--command=verify", "--json"}).out, HasSubstr("\"ok\":false"));
}

TEST_F(SstdumpDamage, ScanStopsAtABadBlockUnlessToldToGoOn) {
  const ToolResult stopped = Sstdump({large_, "--command=scan"});
  EXPECT_EQ(stopped.exit_code, 3);
  EXPECT_THAT(stopped.err, HasSubstr("--skip_damage"));
  const int64_t three_blocks = LineCount(stopped);
  EXPECT_LT(three_blocks, kLargeEntries / 10);

  const ToolResult skipped = Sstdump({large_, "--skip_damage"});
  EXPECT_EQ(skipped.exit_code, 3);
  EXPECT_NEAR(kLargeEntries - LineCount(skipped), three_blocks / 1.5, 4);
  EXPECT_THAT(skipped.out, HasSubstr(LargeKey(kLargeEntries - 1)));
  EXPECT_EQ(std::ranges::count(skipped.err, '\n'), 2) << skipped.err;
}

TEST_F(SstdumpDamage, CheckNamesEachBadBlockInItsRange) {
  const ToolResult run = Sstdump({folder_.path(), "--command=check"});
  EXPECT_EQ(run.exit_code, 3);
  EXPECT_EQ(run.out, "");
  for (const size_t i : {0U, 1U}) EXPECT_THAT(run.err, HasSubstr(Cat("offset ", offsets_[i])));
  for (const char* limit : {"--to=key00010", "--from=key03900", "--read_num=10"}) {
    EXPECT_EQ(Sstdump({large_, "--command=check", limit}).exit_code, 0) << limit;
  }
}

TEST_F(SstdumpDamage, ScanOfASoundRangeSucceeds) {
  EXPECT_EQ(Sstdump({large_, "--to=key00010"}).exit_code, 0);
  EXPECT_EQ(Sstdump({large_, "--from=key03900"}).exit_code, 0);
}

TEST_F(SstdumpDamage, ProbeTakesABadFilterAsMaybeAndNeverCallsALostKeyAbsent) {
  const ToolResult found = Sstdump({large_, "--probe=key00000"});
  EXPECT_EQ(found.exit_code, 3);
  EXPECT_THAT(found.out, HasSubstr("found"));
  const ToolResult lost = Sstdump({large_, "--probe=" + key_in_bad_block_});
  EXPECT_EQ(lost.out, "");
  EXPECT_THAT(lost.err, HasSubstr(Cat("offset ", offsets_[0])));
}

TEST_F(SstdumpDamage, EveryCommandThatMeetsItSaysSo) {
  for (const char* command : {"--command=summary", "--command=layout", "--command=filter"}) {
    const ToolResult run = Sstdump({large_, command});
    EXPECT_EQ(run.exit_code, 3) << command;
    EXPECT_THAT(run.err, HasSubstr("checksum mismatch"));
  }
}

TEST_F(SstdumpDamage, VerifyFindsAFlippedBitAnywhereAndATableCutShort) {
  const uint64_t size = std::filesystem::file_size(small_);
  const TempDirectory copies;
  for (uint64_t offset = 0; offset <= size; ++offset) {
    const std::string copy = copies / Cat(offset, ".sst");
    std::filesystem::copy_file(small_, copy);
    offset < size ? FlipBit(copy, offset) : std::filesystem::resize_file(copy, size - 1);
  }
  EXPECT_THAT(Sstdump({copies.path(), "--command=verify"}).out,
              HasSubstr(Cat(": 0 sound, ", size + 1, " damaged\n")));
}

TEST_F(SampleTables, ASectionOfALaterVersionIsShownAndChecked) {
  const std::string later = folder_ / "later.sst";
  const std::string bytes = ReadWholeFile(*PosixFileSystem(), small_).value();
  std::ofstream(later, std::ios::binary) << WithFilterAs(0xf7, bytes);
  EXPECT_THAT(Sstdump({later, "--command=layout"}).out,
              testing::ContainsRegex("range tombstones\n[0-9 ]+section 0xf7\n[0-9 ]+index\n"));
  EXPECT_THAT(Sstdump({later, "--json"}).out, HasSubstr("\"section_0xf7_bytes\":"));
  EXPECT_EQ(Sstdump({later, "--command=verify"}).exit_code, 0);
  const Table table = Table::Open(*PosixFileSystem(), later).value();
  FlipBit(later, table.sections().Find(Section{0xf7}).begin);
  for (const char* command : {"--command=layout", "--command=verify"}) {
    EXPECT_EQ(Sstdump({later, command}).exit_code, 3) << command;
  }
}

}  // namespace
}  // namespace winnow::test
