#include "tests/winnow/tool_fixture.h"

#ifdef WINNOW_HAVE_LEVELDB

#include <leveldb/db.h>

#include <map>
#include <random>

namespace winnow::test {

const leveldb::Comparator* ReverseComparator();

namespace {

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
    DamageLargest(source_, extension);
    EXPECT_THAT(Import(store_), Exits(3, "checksum mismatch")) << extension;
    EXPECT_FALSE(std::filesystem::exists(store_));
  }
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
