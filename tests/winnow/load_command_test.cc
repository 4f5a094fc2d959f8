#include <csignal>

#include "absl/time/clock.h"
#include "tests/winnow/tool_fixture.h"
#include "tools/common/text.h"
#include "tools/common/units.h"

namespace winnow::test {
namespace {

class LoadCommand : public ToolFixture {
 protected:
  // The store holds some first rows of NumberedRows, and the tool said how many.
  void ExpectReportedPrefix(const ToolResult& result) const {
    const Rows rows = Contents(store_);
    EXPECT_GT(rows.size(), 1);
    EXPECT_EQ(rows, NumberedRows(static_cast<int>(rows.size())));
    EXPECT_THAT(result.err,
                testing::HasSubstr(Cat("the first ", tools::CountOf(rows.size(), "row"))));
  }

  // Every byte, in keys and in values, in order.
  static Rows AwkwardRows() {
    Rows rows = {{"", ""}};
    for (int i = 0; i < 256; ++i) {
      const std::string byte(1, static_cast<char>(i));
      rows.push_back({byte + "\\x00", Cat(byte, "\r\n\",", byte)});
    }
    return rows;
  }
};

TEST_F(LoadCommand, PassesEachFlagToTheReader) {
  const std::string file = Save("staff.txt", "junk\nID:Note\n007:\"caf\xe9\"\n");
  EXPECT_THAT(Winnow({"load",         store_,       file,
                      "--format",     "csv",        "--key",
                      "id",           "--value",    "2",
                      "--delimiter",  ":",          "--quotes",
                      "keep",         "--encoding", "windows-1252",
                      "--skip-lines", "1",          "--write-buffer",
                      "1MiB",         "--json"}),
              Exits(0, "{\"rows\":1,"));
  EXPECT_EQ(Contents(store_), (Rows{{"007", "\"café\""}}));
  EXPECT_THAT(Winnow({"load", store_, "-", "--max-row", "4"}, "12345\n"), Exits(2, "--max-row"));
}

TEST_F(LoadCommand, SaysWhenItReadsBackslashesAsEscapes) {
  const std::string file = Save("paths.tsv", "a\tplain\nb\tC:\\temp\n");
  EXPECT_THAT(Winnow({"load", store_, file}).err,
              testing::HasSubstr("paths.tsv:2: read backslashes as the escapes"));
  EXPECT_EQ(Winnow({"load", store_, file, "--key", "1", "--value", "2"}).err, "");
  EXPECT_EQ(Contents(store_), (Rows{{"a", "plain"}, {"b", "C:\\temp"}}));
}

TEST_F(LoadCommand, GivesItsTtlOnlyToRowsWithNoExpiry) {
  const std::string rows = "a\t1\nb\t2\t2999-01-01T00:00:00Z\nc\t3\t2001-01-01T00:00:00Z\n";
  ASSERT_THAT(Winnow({"load", store_, "-", "--ttl", "1h"}, rows), Exits(0, "loaded 3 rows"));
  const Rows stored = Contents(store_);
  ASSERT_EQ(stored.size(), 2);
  EXPECT_LT(stored[0].expiry.value_or(absl::InfiniteFuture()), absl::Now() + absl::Hours(2));
  EXPECT_EQ(stored[1].expiry, absl::FromCivil(absl::CivilYear(2999), absl::UTCTimeZone()));
}

TEST_F(LoadCommand, TellsOfWhatItAssumed) {
  EXPECT_THAT(Winnow({"load", store_, Save("a.csv", "id,email\n1,a\n")}),
              Exits(0, "give --header"));
  EXPECT_THAT(Winnow({"load", store_, Save("b.csv", "Title\nid,email\n1,a\n"), "--header"}),
              Exits(0, "b.csv:2: took this line as the header"));
  EXPECT_THAT(Winnow({"load", store_, Save("c.csv", "Title,\n,\n1,a\n")}),
              Exits(0, "c.csv:1: loaded this line as a row; if it is a title"));
  EXPECT_THAT(Winnow({"load", store_, Save("d.csv", "id,n\na,1\nTotal,1\n"), "--header"}),
              Exits(0, "d.csv:3: loaded \"Total\" as a key"));
}

TEST_F(LoadCommand, LoadsNothingFromAFileWithABadRow) {
  const std::string good = WriteRows(NumberedRows(20'000));
  const std::string file = Save("rows.tsv", good + "no value\n");
  EXPECT_THAT(Winnow({"load", store_, file}), Exits(2, "rows.tsv:20001: "));
  EXPECT_THAT(Shell(Cat("\"$0\" load \"$1\" - < ", file)), Exits(2, "nothing was loaded"));
  EXPECT_THAT(Winnow({"load", store_, Save("long.tsv", good + std::string(70'000, 'k') + "\tv\n")}),
              Exits(2, "long.tsv:20001: the key has 70,000 bytes"));
  EXPECT_FALSE(std::filesystem::exists(store_));
}

TEST_F(LoadCommand, SaysHowManyRowsOfAPipeWentInBeforeABadOne) {
  const ToolResult result =
      Winnow({"load", store_, "-"}, WriteRows(NumberedRows(20'000)) + "no value\nlater\trow\n");
  EXPECT_THAT(result, Exits(2, "standard input:20001: "));
  EXPECT_EQ(Contents(store_).size(), 20'000);
  ExpectReportedPrefix(result);
}

TEST_F(LoadCommand, StopsCleanlyOnCtrlCWithoutLoadingHalfARow) {
  ToolProcess load({WINNOW_TOOL, "load", store_, "-"});
  // More than a pipe holds, so the load is under way when Write returns.
  load.Write(WriteRows(NumberedRows(50'000)) + "key1050000\tval");
  load.Signal(SIGINT);
  const ToolResult result = load.Wait();
  EXPECT_THAT(result, Exits(128 + SIGINT, "interrupted"));
  ExpectReportedPrefix(result);
}

TEST_F(LoadCommand, RestoresADumpInEveryFormatExactly) {
  Rows rows = AwkwardRows();
  WriteBatch batch;
  for (size_t i = 0; i < rows.size(); ++i) {
    const absl::Time expiry =
        absl::FromUnixMicros(32'000'000'000'000'000 + static_cast<int64_t>(i));
    if (i % 2 == 1) rows[i].expiry = expiry;
    i % 2 == 1 ? batch.PutUntil(rows[i].key, rows[i].value, expiry)
               : batch.Put(rows[i].key, rows[i].value);
  }
  ASSERT_OK_AND_ASSIGN(const std::unique_ptr<DB> db, DB::Open(store_));
  ASSERT_OK(db->Write(batch));
  for (const char* flags : {"", "--format csv", "--format jsonl", "--hex", "--spreadsheet"}) {
    std::filesystem::remove_all(store_ + "2");
    EXPECT_THAT(Shell(Cat("\"$0\" dump \"$1\" ", flags, " | \"$0\" load \"$1\"2 - ", flags)),
                Exits(0, "loaded 257 rows"));
    EXPECT_EQ(Contents(store_ + "2"), rows) << flags;
  }
}

TEST_F(LoadCommand, TakesEitherFormOfAnLdbScanAndWarnsOfADump) {
  for (const char* scan : {"0x61 : 0x62\n", "0x61 ==> 0x62\n"}) {
    const ToolResult loaded = Winnow({"load", store_, "-"}, scan);
    EXPECT_THAT(loaded, Exits(0, "loaded 1 row"));
    EXPECT_EQ(loaded.err, "");
  }
  EXPECT_THAT(Winnow({"load", store_, "-"}, "0x61 ==> 0x62\nKeys in range: 1\n"),
              Exits(0, "may stop at damage"));
}

TEST_F(LoadCommand, ReadsWhatRocksDbsLdbDumps) {
  if (RunTool({"ldb", "--version"}).exit_code == 127) GTEST_SKIP() << "ldb is not installed";
  std::string input;
  for (const OwnedRow& row : AwkwardRows()) {
    input += Cat("0x", tools::Hex(row.key), " ==> 0x", tools::Hex(row.value), "\n");
  }
  const std::string rocks = "--db=" + folder_ / "rocks";
  ASSERT_EQ(RunTool({"ldb", rocks, "--create_if_missing", "--hex", "load"}, input).exit_code, 0);
  for (const char* command : {"dump", "scan"}) {
    const ToolResult loaded =
        Winnow({"load", folder_ / command, "-"}, RunTool({"ldb", rocks, command, "--hex"}).out);
    EXPECT_THAT(loaded, Exits(0, "loaded 257 rows"));
    EXPECT_EQ(Contents(folder_ / command), AwkwardRows());
  }
}

}  // namespace
}  // namespace winnow::test
