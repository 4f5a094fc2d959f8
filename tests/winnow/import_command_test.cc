#include "tests/winnow/tool_fixture.h"

#ifdef WINNOW_HAVE_LEVELDB

#include <leveldb/db.h>

#include <bit>
#include <map>
#include <random>

#include "util/coding.h"

namespace winnow::test {

const leveldb::Comparator* ReverseComparator();

namespace {

uint32_t MaskedCrc32c(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc & 1) != 0 ? (crc >> 1) ^ 0x82f63b78 : crc >> 1;
  }
  return std::rotr(~crc, 15) + 0xa282ead8;
}

class ImportCommand : public ToolFixture {
 protected:
  std::unique_ptr<leveldb::DB> OpenSource(leveldb::Options options = {}) const {
    options.create_if_missing = true;
    options.write_buffer_size = 64 << 10;
    leveldb::DB* db = nullptr;
    EXPECT_TRUE(leveldb::DB::Open(options, source_, &db).ok());
    return std::unique_ptr<leveldb::DB>(db);
  }

  // Overwrites and deletes across several tables. The last of them are only in the log.
  void FillSource() const {
    std::mt19937_64 random(TestSeed());
    const std::unique_ptr<leveldb::DB> db = OpenSource();
    for (int i = 0; i < 20'000; ++i) {
      const std::string key = Cat(random() % 5000, std::string("\0\xff", 2));
      const bool remove = random() % 4 == 0;
      ASSERT_TRUE((remove ? db->Delete({}, key) : db->Put({}, key, Cat(random(), "\n", i))).ok());
    }
    ASSERT_TRUE(db->Put({}, "", "written last").ok());
  }

  // Rows 10 to 99 are records of one size. Returns the name of the log that holds them all.
  std::string FillLog() const {
    const std::unique_ptr<leveldb::DB> db = OpenSource();
    for (int i = 10; i < 100; ++i) EXPECT_TRUE(db->Put({}, Cat(i), "value").ok());
    return SourceFile(".log");
  }
  static constexpr size_t kRecordBytes = 29;

  // The one with this extension, by a name that Save takes.
  std::string SourceFile(const char* extension) const {
    for (const auto& file : std::filesystem::directory_iterator(source_)) {
      if (file.path().extension() == extension) return "leveldb" / file.path().filename();
    }
    ADD_FAILURE() << "there is no " << extension << " file";
    return "";
  }

  std::map<std::string, std::string> SourceFiles() const {
    std::map<std::string, std::string> files;
    for (const auto& file : std::filesystem::directory_iterator(source_)) {
      files[file.path()] = FileBytes(file.path());
    }
    return files;
  }

  // Also checks that the private copy is cleared away.
  ToolResult Import(const std::string& destination) const {
    const TempDirectory scratch;
    ToolResult result = RunTool(
        {"env", "TMPDIR=" + scratch.path(), WINNOW_TOOL, "import-leveldb", source_, destination});
    EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
    return result;
  }

  const std::string source_ = folder_ / "leveldb";
};

TEST_F(ImportCommand, EqualsLevelDbsOwnScanAndLeavesTheSourceAlone) {
  SCOPED_TRACE(Cat("seed ", TestSeed()));
  FillSource();
  const std::map<std::string, std::string> before = SourceFiles();
  ASSERT_THAT(before, testing::Contains(testing::Pair(testing::EndsWith(".log"),
                                                      testing::HasSubstr("written last"))));
  ASSERT_THAT(before, testing::Contains(testing::Key(testing::EndsWith(".ldb"))));
  EXPECT_THAT(Import(store_), Exits(0, "loaded"));
  EXPECT_THAT(Import(source_ + "/new/store"), Exits(2, "must be outside"));
  EXPECT_TRUE(SourceFiles() == before);

  Rows expected;
  const std::unique_ptr<leveldb::DB> db = OpenSource();
  const std::unique_ptr<leveldb::Iterator> scan(db->NewIterator({}));
  for (scan->SeekToFirst(); scan->Valid(); scan->Next()) {
    expected.push_back({scan->key().ToString(), scan->value().ToString()});
  }
  EXPECT_GT(expected.size(), 3000);
  EXPECT_EQ(Contents(store_), expected);
}

TEST_F(ImportCommand, ImportsNothingFromADamagedTableOrLog) {
  for (const char* extension : {".ldb", ".log"}) {
    std::filesystem::remove_all(source_);
    FillSource();
    // LevelDB can close in the middle of a compaction, and leave a table that it never reads.
    if (extension == std::string_view(".ldb")) OpenSource()->CompactRange(nullptr, nullptr);
    DamageLargest(source_, extension);
    EXPECT_THAT(Import(store_), Exits(3, "checksum mismatch")) << extension;
    EXPECT_FALSE(std::filesystem::exists(store_));
  }
}

TEST_F(ImportCommand, RefusesAStoreThatHasLostItsLog) {
  FillLog();
  std::filesystem::remove(folder_ / FillLog());  // The first rows are now in a table.
  EXPECT_THAT(Import(store_), Exits(3, "is missing"));
  EXPECT_FALSE(std::filesystem::exists(store_));
}

TEST_F(ImportCommand, GoesOnWithAnEmptyFileInPlaceOfALostLog) {
  Save(FillLog(), "");
  EXPECT_THAT(Import(store_), Exits(0, "loaded 0 rows"));
}

TEST_F(ImportCommand, RefusesALogWhoseDamagedHeaderHidesWrites) {
  const std::string log = FillLog();
  const std::string sound = FileBytes(folder_ / log);
  ASSERT_EQ(sound.size(), 90 * kRecordBytes);
  const auto expect_refusal = [&](size_t record, size_t offset, const std::string& bytes) {
    const size_t start = record * kRecordBytes;
    Save(log, std::string(sound).replace(start + offset, bytes.size(), bytes));
    EXPECT_THAT(Import(store_), Exits(3, Cat("offset ", start, " has a damaged header")));
    EXPECT_FALSE(std::filesystem::exists(store_));
  };
  expect_refusal(10, 5, "\x40");  // The high byte of the length.
  expect_refusal(89, 5, "\x01");
  expect_refusal(10, 0, "garbage");
  expect_refusal(10, 0, std::string(7, '\0'));
}

TEST_F(ImportCommand, TakesALogThatACrashCutShortOrLeftPadded) {
  const std::string log = FillLog();
  const std::string sound = FileBytes(folder_ / log);
  for (const size_t lost : {size_t{1}, kRecordBytes - 7, kRecordBytes - 3}) {
    Save(log, sound.substr(0, sound.size() - lost));
    const ToolResult run = Import(store_);
    EXPECT_THAT(run, Exits(0, "loaded 89 rows"));
    EXPECT_THAT(run.err, testing::HasSubstr("is incomplete"));
  }
  Save(log, sound + std::string(50'000, '\0'));
  const ToolResult padded = Import(store_);
  EXPECT_THAT(padded, Exits(0, "loaded 90 rows"));
  EXPECT_EQ(padded.err, "");
}

TEST_F(ImportCommand, TellsAnUnknownCompressionFromDamage) {
  FillLog();
  OpenSource();  // Turns the log into a table of one data block.
  const std::string table = SourceFile(".ldb");
  std::string bytes = FileBytes(folder_ / table);
  // The footer starts with the offset of what follows that block's type and checksum.
  const size_t type = Decoder(std::string_view{bytes}.substr(bytes.size() - 48)).Varint() - 5;
  bytes[type] = 4;  // Raw zlib, in Minecraft's fork.
  Save(table, bytes);
  EXPECT_THAT(Import(store_), Exits(3, "checksum mismatch"));
  StoreFixed(&bytes[type + 1], MaskedCrc32c(bytes.substr(0, type + 1)));
  Save(table, bytes);
  EXPECT_THAT(Import(store_), Exits(2, "unsupported compression"));
}

TEST_F(ImportCommand, RefusesAStoreWhoseWriterHoldsFlock) {
  FillLog();
  const auto import_under = [&](const char* lock) {
    return RunTool(
        {"flock", lock, source_ + "/LOCK", WINNOW_TOOL, "import-leveldb", source_, store_});
  };
  EXPECT_THAT(import_under("--exclusive"), Exits(2, "open in another process"));
  EXPECT_THAT(import_under("--shared"), Exits(0, "loaded 90 rows"));
}

TEST_F(ImportCommand, RefusesACustomComparatorByName) {
  leveldb::Options options;
  options.comparator = ReverseComparator();
  ASSERT_TRUE(OpenSource(options)->Put({}, "k", "v").ok());
  EXPECT_THAT(Import(store_), Exits(2, "custom comparator \"example.Reverse\""));
  EXPECT_FALSE(std::filesystem::exists(store_));
}

TEST_F(ImportCommand, RefusesWhatIsNotAnIdleLevelDbStore) {
  EXPECT_THAT(Import(store_), Exits(2, "No such file"));
  std::filesystem::create_directory(source_);
  EXPECT_THAT(Import(store_), Exits(2, "not a LevelDB store"));
  const std::unique_ptr<leveldb::DB> db = OpenSource();
  EXPECT_THAT(Import(store_), Exits(2, "open in another process"));
  Save("leveldb/IDENTITY", "");
  EXPECT_THAT(Import(store_), Exits(2, "RocksDB"));
}

}  // namespace
}  // namespace winnow::test

#else

namespace winnow::test {

TEST_F(ToolFixture, ImportSaysThatItWasBuiltWithoutLevelDb) {
  EXPECT_THAT(Winnow({"import-leveldb", folder_.path(), store_}), Exits(2, "without LevelDB"));
}

}  // namespace winnow::test

#endif
