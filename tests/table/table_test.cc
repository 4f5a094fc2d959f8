#include <algorithm>
#include <deque>
#include <set>

#include "table/table.h"
#include "table/table_builder.h"
#include "table/table_check.h"
#include "table/table_cursor.h"
#include "table/table_salvage.h"
#include "tests/support/sim_file_system.h"
#include "tests/support/sim_random.h"
#include "tests/support/test_util.h"
#include "util/hash.h"

namespace winnow::test {
namespace {

std::string Show(const Entry& entry) {
  return Cat(entry.key, "@", entry.sequence, ":", static_cast<int>(entry.kind), ":", entry.expiry,
             "=", entry.value);
}

class TableFile : public testing::Test {
 protected:
  std::string RandomKey() {
    std::string key(random_.Pick({0, 0, 12, 300}), 'p');
    for (uint64_t left = random_.Below(7); left > 0; --left) {
      key += random_.Pick({'\0', 'a', '\xff'});
    }
    return key;
  }

  // Some keys have enough versions to span several groups and blocks.
  void MakeEntries(size_t keys) {
    std::set<std::string> sorted;
    while (sorted.size() < keys) sorted.insert(RandomKey());
    keys_.assign(sorted.begin(), sorted.end());
    entries_.clear();
    for (const std::string& key : sorted) {
      for (Sequence sequence = random_.OneIn(20) ? 80 : random_.Between(1, 2); sequence > 0;
           --sequence) {
        const auto kind = static_cast<EntryKind>(random_.Below(3));
        const size_t value_bytes = kind == EntryKind::kDelete ? 0 : random_.Pick({0, 3, 200});
        entries_.push_back({text_.emplace_back(key), text_.emplace_back(value_bytes, 'v'),
                            2 * sequence, kind, kind == EntryKind::kExpiringPut ? -5 : kNever});
      }
    }
  }

  Table Write(const TableOptions& options) {
    files_.Erase("/t.sst");
    TableBuilder builder(files_.CreateFile("/t.sst").value(), {1, 2, random_.Next()}, options);
    for (const Entry& entry : entries_) EXPECT_OK(builder.Add(entry));
    EXPECT_OK(builder.Finish());
    return Table::Open(files_, "/t.sst").value();
  }

  void CheckSearchesFor(const Table& table, const std::string& key) {
    const TableRef run[] = {{Table::OpenShared(files_, "/t.sst").value()}};
    TableCursor cursor(run);
    const auto first_from = [&](Sequence sequence) {
      return std::lower_bound(entries_.begin(), entries_.end(), Entry{key, {}, sequence},
                              SortsBefore);
    };
    const auto at = first_from(kMaxSequence);
    cursor.Seek(key);
    ASSERT_EQ(cursor.Valid() ? Show(cursor.entry()) : "", at == entries_.end() ? "" : Show(*at));
    cursor.SeekBefore(key);
    ASSERT_EQ(cursor.Valid() ? Show(cursor.entry()) : "",
              at == entries_.begin() ? "" : Show(at[-1]));

    const Sequence sequence = random_.Pick<Sequence>({1, 3, 90, kMaxSequence});
    const auto visible = first_from(sequence);
    BlockReader reader;
    Entry found;
    // No hint may change the answer, whether or not it is right.
    const auto place = BlockReader::Place::Of(
        table, key, random_.OneIn(3) ? std::nullopt : std::optional<uint32_t>(random_.Below(8)));
    const Match match = reader.Find(table, place, key, sequence, found).value();
    if (visible != entries_.end() && visible->key == key) {
      ASSERT_EQ(match, Match::kFound);
      ASSERT_EQ(Show(found), Show(*visible));
    } else {
      ASSERT_EQ(match, visible == at ? Match::kNone : Match::kTooNew);
    }
  }

  const uint64_t seed_ = TestSeed();
  SimRandom random_{seed_};
  SimFileSystem files_;
  std::deque<std::string> text_;
  std::vector<std::string> keys_;
  std::vector<Entry> entries_;
};

TEST_F(TableFile, ReadsBackEveryEntryInEveryWay) {
  SCOPED_TRACE(Cat("WINNOW_SEED=", seed_));
  for (int round = 0; round < 24; ++round) {
    MakeEntries(random_.Pick({1, 30, 400}));
    const Table table = Write({.block_bytes = random_.Pick<size_t>({1, 300, 8000}),
                               .compression = static_cast<Compression>(round % 4),
                               .coder = round % 8 < 4 ? nullptr : SymbolCoder::Train({keys_})});
    ASSERT_THAT(CheckTable(table).value().damage, testing::IsEmpty());
    const TableRef run[] = {{Table::OpenShared(files_, "/t.sst").value()}};
    TableCursor cursor(run);
    size_t i = 0;
    for (cursor.Seek({}); cursor.Valid(); cursor.Next()) {
      ASSERT_EQ(Show(cursor.entry()), Show(entries_[i++]));
    }
    ASSERT_EQ(i, entries_.size());
    for (cursor.SeekBefore({}); cursor.Valid(); cursor.Prev()) {
      ASSERT_EQ(Show(cursor.entry()), Show(entries_[--i]));
    }
    ASSERT_EQ(i, 0);
    for (int probe = 0; probe < 300; ++probe) {
      ASSERT_NO_FATAL_FAILURE(CheckSearchesFor(table, RandomKey()));
    }
  }
}

TEST_F(TableFile, ABlockInTheWrongPlaceFails) {
  entries_ = {{"a", "1", 1}, {"b", "2", 2}};
  const Table table = Write({.block_bytes = 1});
  const PackedOffsets& offsets = table.index().offsets;
  std::string bytes = files_.Contents("/t.sst");
  bytes.replace(offsets[0], offsets[1] - offsets[0],
                bytes.substr(offsets[1], offsets[2] - offsets[1]));
  files_.SetContents("/t.sst", bytes);
  EXPECT_ERROR(BlockReader().Read(table, 0), kDataLoss,
               "/t.sst: checksum mismatch in the data block at offset 48");
}

TEST_F(TableFile, ASalvageLosesOnlyTheCellsThatAreDamagedOrCutOff) {
  SCOPED_TRACE(Cat("WINNOW_SEED=", seed_));
  MakeEntries(300);
  const Table table = Write({.block_bytes = 300, .coder = SymbolCoder::Train({keys_})});
  ASSERT_NE(table.symbols(), nullptr);
  const std::string whole = files_.Contents("/t.sst");
  const auto salvaged = [&](std::string_view bytes) {
    size_t count = 0;
    EXPECT_OK(SalvageTable(bytes, table.id().identity, table.range(), [&](const Entry&) {
      ++count;
      return absl::OkStatus();
    }));
    return count;
  };
  const auto flipped = [](std::string bytes, size_t offset) {
    bytes[offset] ^= 1;
    return bytes;
  };
  const SectionDirectory& sections = table.sections();
  EXPECT_EQ(salvaged(flipped(whole, kFileHeaderBytes + 3)), entries_.size());
  EXPECT_EQ(salvaged(flipped(whole, sections.Find(Section::kSymbols).begin + 3)), entries_.size());
  for (const std::string& bytes : {whole, whole.substr(0, sections.data_end()),
                                   flipped(whole, sections.Find(Section::kIndex).begin)}) {
    EXPECT_EQ(salvaged(bytes), entries_.size());
    for (int round = 0; round < 10; ++round) {
      const size_t block = random_.Below(table.index().block_count);
      const BlockExtent extent = table.index().Extent(block, block + 1);
      BlockReader reader;
      EntryGroup group;
      ASSERT_TRUE(reader.Read(table, block).value().Decode(0, group));
      const uint64_t at = random_.Below(extent.bytes());
      const bool is_in_head = at < Cell::StoredHeadBytes(whole.substr(extent.begin));
      const auto is_lost = [&](const Entry& entry) { return is_in_head || !entry.value.empty(); };
      EXPECT_EQ(salvaged(flipped(bytes, extent.begin + at)),
                entries_.size() - std::ranges::count_if(group.entries(), is_lost));
    }
  }
}

TEST_F(TableFile, ASalvageFindsEveryIntactBlockThroughTheIndex) {
  entries_ = {{"a", "1", 1}, {"b", "2", 2}, {"c", "3", 3}};
  const Table table = Write({.block_bytes = 1, .compression = Compression::kZstd});
  const BlockExtent first = table.index().Extent(0, 1);
  for (size_t offset = first.begin; offset < first.end; ++offset) {
    std::string bytes = files_.Contents("/t.sst");
    bytes[offset] ^= 0x20;
    std::string keys;
    EXPECT_OK(SalvageTable(bytes, table.id().identity, table.range(), [&](const Entry& entry) {
      keys += entry.key;
      return absl::OkStatus();
    }));
    EXPECT_EQ(keys, "bc") << "with damage at offset " << offset;
  }
}

TEST_F(TableFile, RefusesEntriesOutOfOrder) {
  TableBuilder builder(files_.CreateFile("/t.sst").value(), {}, {});
  ASSERT_OK(builder.Add({"b", "1", 5}));
  EXPECT_ERROR(builder.Add({"a", "1", 4}), kInternal, "out of order");
  EXPECT_ERROR(builder.Add({"b", "1", 5}), kInternal, "out of order");
}

TEST_F(TableFile, TellsAForeignFileFromANewerOne) {
  files_.SetContents("/other", "some text");
  EXPECT_ERROR(Table::Open(files_, "/other"), kInvalidArgument, "/other: is not a Winnow table");
  entries_ = {{"a", "1", 1}};
  for (const auto& [offset, words] : {std::pair{8, "format version 4"}, {12, "needs features"}}) {
    Write({});
    std::string bytes = files_.Contents("/t.sst");
    bytes[offset] = 4;
    StoreFixed(&bytes[kFileHeaderBytes - 8], Checksum(bytes.substr(0, kFileHeaderBytes - 8)));
    files_.SetContents("/t.sst", bytes);
    EXPECT_ERROR(Table::Open(files_, "/t.sst"), kUnimplemented, words);
  }
}

TEST(Compression, NoCodecGivesARatioThatAReaderRefuses) {
  const std::string raw(4 << 20, '\0');
  for (const Compression codec : {Compression::kSnappy, Compression::kLz4, Compression::kZstd}) {
    Scratch scratch;
    const PackedBytes packed = Compress(codec, raw, scratch);
    EXPECT_LT(packed.bytes.size(), raw.size() / 10);
    ASSERT_EQ(UncompressedSize(packed), raw.size());
    std::string out(raw.size(), 'x');
    ASSERT_TRUE(Uncompress(packed, out));
    EXPECT_TRUE(out == raw);
  }
  EXPECT_EQ(UncompressedSize({Compression::kZstd, "\xff\xff\xff\x7f tiny"}), std::nullopt);
}

}  // namespace
}  // namespace winnow::test
