// What a table costs to hold and to read, counted at two sizes.
#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include "table/table_builder.h"
#include "table/table_check.h"
#include "table/table_cursor.h"
#include "tests/support/sim_file_system.h"
#include "tests/support/sim_random.h"
#include "tests/support/test_util.h"
#include "util/hash.h"

namespace winnow::test {
namespace {

class TableCost : public testing::Test {
 protected:
  std::string RandomBytes(size_t size) {
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random_.Next());
    return bytes;
  }

  void Add(std::string key, std::string value = "", Sequence sequence = 1) {
    entries_.push_back(
        {text_.emplace_back(std::move(key)), text_.emplace_back(std::move(value)), sequence});
  }

  // Writes the entries added since the last call, and checks the table.
  const Table& Write(Compression compression = Compression::kNone) {
    std::sort(entries_.begin(), entries_.end(), SortsBefore);
    files_.Erase("/t.sst");
    TableBuilder builder(files_.CreateFile("/t.sst").value(), {1, 2, random_.Next()},
                         {.compression = compression});
    for (const Entry& entry : entries_) EXPECT_OK(builder.Add(entry));
    EXPECT_OK(builder.Finish());
    run_[0] = {Table::OpenShared(files_, "/t.sst").value()};
    const TableCheck check = CheckTable(*run_[0].table).value();
    EXPECT_TRUE(check.damage.empty()) << check.damage.front().error;
    EXPECT_EQ(check.entries, entries_.size());
    entries_.clear();
    files_.TraceReads();
    files_.TakeReads();
    return *run_[0].table;
  }

  // The index on disk or in memory, whichever is larger.
  static uint64_t IndexBytes(const Table& table) {
    return std::max(table.index().memory_bytes(), table.sections().Find(Section::kIndex).bytes());
  }

  uint64_t TakeBytesRead() {
    uint64_t bytes = 0;
    for (const TracedRead& read : files_.TakeReads()) bytes += read.bytes;
    return bytes;
  }

  SimRandom random_{1};
  SimFileSystem files_;
  std::deque<std::string> text_;
  std::vector<Entry> entries_;
  TableRef run_[1];
};

TEST_F(TableCost, TheIndexOfUrlsTakesTenBytesForABlock) {
  for (const uint64_t keys : {10'000, 100'000}) {
    for (uint64_t i = 0; i < keys; ++i) {
      Add(Cat("https://www.example.com/articles/", absl::Hex(Mix(i), absl::kZeroPad16),
              "/summary"));
    }
    const std::vector<Entry> entries = entries_;
    const Table& whole = Write(Compression::kZstd);
    EXPECT_LT(IndexBytes(whole), 10 * whole.index().block_count + 200) << keys;
    EXPECT_LT(IndexBytes(whole), keys / 6);
    entries_ = entries;
    const Table& cells = Write();
    EXPECT_LT(IndexBytes(cells), 6 * cells.index().block_count) << keys;
  }
}

TEST_F(TableCost, TheIndexHoldsWhatLongKeysShareOnlyAFewTimes) {
  for (const size_t key_bytes : {2000, 20'000}) {
    for (int i = 0; i < 400; ++i) Add(Cat(std::string(key_bytes, i % 2 ? 'a' : 'b'), 1000 + i));
    EXPECT_LT(IndexBytes(Write()), 5 * key_bytes + 400 * 10) << key_bytes;
  }
}

TEST_F(TableCost, NoBlockEndsBetweenALongKeyAndItsTwin) {
  for (const size_t key_bytes : {2000, 20'000}) {
    for (int i = 0; i < 50; ++i) {
      const std::string key = RandomBytes(key_bytes);
      Add(key, "", 2);
      Add(key, "", 1);
      Add(key + "/child");
    }
    EXPECT_LT(IndexBytes(Write()), 2 * key_bytes + 50 * 20) << key_bytes;
  }
}

TEST_F(TableCost, ALongKeyBeforeAShortOneIsNotKeptInTheIndex) {
  for (const size_t key_bytes : {3000, 30'000}) {
    for (int i = 100; i < 150; ++i) {
      Add(Cat(i, "\xff\xff", RandomBytes(key_bytes)));
      Add(Cat(i + 1));
    }
    EXPECT_LT(IndexBytes(Write()), 100 * 20) << key_bytes;
  }
}

TEST_F(TableCost, SmallEntriesAreReadWithoutTheirBigNeighbour) {
  for (const size_t big_bytes : {100'000, 1'000'000}) {
    for (int i = 100; i < 400; ++i) Add(Cat(i), std::string(200, 'v'));
    Add("250/big", std::string(big_bytes, 'v'));
    const Table& table = Write();
    for (const char* key : {"250", "251"}) {
      Entry found;
      EXPECT_EQ(BlockReader().Find(table, key, kMaxSequence, found).value(), Match::kFound);
      EXPECT_LT(TakeBytesRead(), 2500) << key;
    }
    // Nor does a scan that stops short of it read ahead into it.
    TableCursor cursor(run_);
    for (cursor.Seek({}); cursor.entry().key != "250";) cursor.Next();
    for (cursor.SeekBefore(std::nullopt); cursor.entry().key != "251";) cursor.Prev();
    EXPECT_LT(TakeBytesRead(), table.file_bytes() - big_bytes) << big_bytes;
  }
}

TEST_F(TableCost, ZstdCompressesAValueThatRepeatsFromAfar) {
  for (const size_t period : {7000, 70'000}) {
    const std::string piece = RandomBytes(period);
    std::string value;
    for (int i = 0; i < 300; ++i) value += piece;
    Add("key", value);
    const Table& table = Write(Compression::kZstd);
    EXPECT_LT(table.file_bytes(), value.size() / 240) << period;
    BlockReader reader;
    Entry found;
    ASSERT_EQ(reader.Find(table, "key", kMaxSequence, found).value(), Match::kFound);
    EXPECT_TRUE(found.value == value);
  }
}

TEST_F(TableCost, FindingOneVersionOfAKeyReadsFewOfItsBlocks) {
  for (const auto& [versions, most_reads] : {std::pair<Sequence, size_t>{400, 14}, {4000, 21}}) {
    for (Sequence i = 1; i <= versions; ++i) Add("hot", Cat(i, std::string(500, 'v')), 2 * i);
    Add("after");
    Add("later", std::string(5000, 'v'));
    const Table& table = Write();
    for (Sequence sequence = 1; sequence <= 2 * versions; ++sequence) {
      BlockReader reader;
      Entry found;
      const Match match = reader.Find(table, "hot", sequence, found).value();
      ASSERT_EQ(match, sequence == 1 ? Match::kTooNew : Match::kFound);
      ASSERT_TRUE(sequence == 1 || found.value.starts_with(Cat(sequence / 2, "v"))) << sequence;
      ASSERT_LE(files_.TakeReads().size(), sequence == 2 * versions ? 1 : most_reads) << sequence;
    }
  }
}

TEST_F(TableCost, AFailedReadAmongAKeysVersionsIsAnError) {
  for (Sequence i = 1; i <= 100; ++i) Add("hot", std::string(500, 'v'), i);
  const Table& table = Write();
  Entry found;
  ASSERT_EQ(BlockReader().Find(table, "hot", 20, found).value(), Match::kFound);
  for (size_t nth = files_.TakeReads().size(); nth > 0; --nth) {
    files_.FailNth(FileCall::kRead, nth);
    EXPECT_FALSE(BlockReader().Find(table, "hot", 20, found).ok()) << nth;
  }
}

TEST_F(TableCost, OpeningTakesTheSameReadsForAnyNumberOfBlocks) {
  for (const int blocks : {50, 500}) {
    for (int i = 0; i < blocks; ++i) Add(Cat(1000 + i), std::string(2048, 'v'));
    Write();
    ASSERT_OK(Table::Open(files_, "/t.sst"));
    const std::vector<TracedRead> reads = files_.TakeReads();
    ASSERT_EQ(reads.size(), 4);
    for (const TracedRead& read : reads) EXPECT_LE(read.bytes, kMostFooterBytes + 6 * blocks);
  }
}

}  // namespace
}  // namespace winnow::test
