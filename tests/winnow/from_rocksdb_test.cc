// Runs the script that the manual gives for moving from RocksDB.
#include "tests/winnow/tool_fixture.h"

namespace winnow::test {
namespace {

class FromRocksDb : public ToolFixture {
 protected:
  void SetUp() override {
    if (RunTool({"ldb", "--version"}).exit_code == 127) GTEST_SKIP() << "ldb is not installed";
  }

  void Ldb(std::vector<std::string> arguments, std::string_view input = {}) const {
    arguments.insert(arguments.begin(), {"ldb", "--db=" + source_});
    ASSERT_THAT(RunTool(arguments, input), Exits(0, ""));
  }

  static std::string LdbInput(const Rows& rows) {
    std::string input;
    for (const OwnedRow& row : rows) input += Cat(row.key, " ==> ", row.value, "\n");
    return input;
  }

  ToolResult Move() const {
    const std::string manual = FileBytes(WINNOW_MANUAL);
    const size_t start = manual.find("set -e", manual.find("## Coming from RocksDB"));
    const std::string script = manual.substr(start, manual.find("```", start) - start);
    return RunTool(
        {"bash", "-c", R"(winnow() { "$0" "$@"; }; )" + script, WINNOW_TOOL, source_, store_});
  }

  const std::string source_ = folder_ / "rocks";
};

TEST_F(FromRocksDb, MakesAStoreOfEachColumnFamily) {
  Ldb({"load", "--create_if_missing"}, LdbInput(NumberedRows(100)));
  Ldb({"create_column_family", "old users"});
  Ldb({"create_column_family", "unused"});
  Ldb({"--column_family=old users", "put", "ann", "1"});
  ASSERT_THAT(Move(), Exits(0, "loaded 100 rows"));
  EXPECT_EQ(Contents(store_ + "/default"), NumberedRows(100));
  EXPECT_EQ(Contents(store_ + "/old users"), (Rows{{"ann", "1"}}));
  EXPECT_EQ(Contents(store_ + "/unused"), Rows{});
}

TEST_F(FromRocksDb, TakesTheTimeOffTheValuesOfATtlStore) {
  // With --ttl, ldb writes the rows but exits with 1, so only its output is checked.
  const ToolResult made = RunTool({"ldb", "--db=" + source_, "batchput", "a", "value", "b", "",
                                   "--ttl", "--create_if_missing"});
  ASSERT_EQ(made.out, "OK\n");
  ASSERT_THAT(Move(), Exits(0, "loaded 2 rows"));
  EXPECT_EQ(Contents(store_ + "/default"), (Rows{{"a", "value"}, {"b", ""}}));
}

TEST_F(FromRocksDb, FailsOnADamagedTableOrLog) {
  for (const std::string extension : {".log", ".sst"}) {
    std::filesystem::remove_all(source_);
    Ldb({"load", "--create_if_missing"}, LdbInput(NumberedRows(5000)));
    if (extension == ".sst") Ldb({"compact"});
    DamageLargest(source_, extension.c_str());
    EXPECT_THAT(Move(), Exits(1, "Corruption")) << extension;
    EXPECT_FALSE(std::filesystem::exists(store_ + "/default"));
  }
}

}  // namespace
}  // namespace winnow::test
