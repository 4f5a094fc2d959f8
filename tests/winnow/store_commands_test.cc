#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "db/base/environment.h"
#include "tests/winnow/tool_fixture.h"

namespace winnow::test {
namespace {

using testing::AllOf;

using Usage = ToolFixture;
using KeyCommands = ToolFixture;
using ScanCommand = ToolFixture;
using UpkeepCommands = ToolFixture;

TEST_F(Usage, EveryCommandHasHelpWithExamplesThatFitsATerminal) {
  for (const char* command : {"--help", "put", "get", "delete", "scan", "load", "dump", "dedupe",
                              "stats", "verify", "compact", "repair", "backup", "import-leveldb"}) {
    const ToolResult help = Winnow({command, "--help"});
    EXPECT_THAT(help, Exits(0, "Examples:")) << command;
    for (const absl::string_view line : absl::StrSplit(help.out, '\n')) {
      EXPECT_LE(line.size(), 80) << line;
    }
  }
  EXPECT_THAT(Winnow({"--version"}), Prints(Cat("winnow ", kVersion, "\n")));
}

TEST_F(Usage, AMistakeIsNamedAndCreatesNothing) {
  EXPECT_THAT(Winnow({}), Exits(2, "winnow --help"));
  EXPECT_THAT(Winnow({"laod", store_}), Exits(2, "unknown command \"laod\""));
  EXPECT_THAT(Winnow({"put", store_, "k"}), Exits(2, "VALUE is required"));
  EXPECT_THAT(Winnow({"put", store_, "k", "v", "w"}), Exits(2, "unexpected argument \"w\""));
  EXPECT_THAT(Winnow({"put", store_, "k", "v", "--tll=1h"}), Exits(2, "unknown flag \"--tll"));
  EXPECT_THAT(Winnow({"put", store_, "k", "v", "--ttl", "60"}), Exits(2, "with a unit"));
  EXPECT_THAT(Winnow({"put", store_, "6b", "xy", "--hex"}), Exits(2, "hex digits"));
  EXPECT_THAT(Winnow({"scan", store_, "--limit", "-1"}), Exits(2, "whole number"));
  EXPECT_THAT(Winnow({"dump", store_, "--format", "xml"}), Exits(2, "csv, tsv, jsonl"));
  EXPECT_THAT(Winnow({"load", store_, folder_ / "none.csv"}), Exits(2, "none.csv: No such file"));
  EXPECT_THAT(Winnow({"load", store_, folder_.path()}), Exits(2, "Is a directory"));
  EXPECT_FALSE(std::filesystem::exists(store_));
}

TEST_F(Usage, OnlyCommandsThatAddKeysCreateAStore) {
  for (const char* command : {"scan", "dump", "stats", "verify", "compact", "repair"}) {
    EXPECT_THAT(Winnow({command, store_}), Exits(2, store_)) << command;
  }
  for (const char* command : {"get", "delete", "backup"}) {
    EXPECT_THAT(Winnow({command, store_, folder_ / "x"}), Exits(2, store_)) << command;
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder_.path()));
}

TEST_F(KeyCommands, PutGetAndDelete) {
  EXPECT_THAT(Winnow({"put", store_, "k", "a\tb\xff"}), Prints(""));
  EXPECT_THAT(Winnow({"get", store_, "k"}), Prints("a\tb\xff"));
  EXPECT_THAT(Winnow({"get", store_, "6b", "--hex"}), Prints("610962ff\n"));
  EXPECT_THAT(Winnow({"get", store_, "k", "--json"}),
              Prints("{\"key\":\"k\",\"found\":true,\"value_hex\":\"610962ff\"}\n"));
  EXPECT_THAT(Winnow({"delete", store_, "k"}), Prints(""));
  EXPECT_THAT(Winnow({"get", store_, "k"}), Exits(1, "not found"));
  EXPECT_THAT(Winnow({"get", store_, "k", "--json"}), Exits(1, "\"found\":false"));
  EXPECT_THAT(Winnow({"delete", store_, "k", "--json"}), Prints("{\"written\":true}\n"));
}

TEST_F(KeyCommands, TakeWordsThatMeanSomethingToAParserAsData) {
  for (const char* word : {"", "get", "++", "%%", "{}", "[a,b]", "-5", "a=b", "\"q\"", " "}) {
    EXPECT_THAT(Winnow({"put", store_, word, word}), Prints("")) << word;
    EXPECT_THAT(Winnow({"get", store_, word}), Prints(word)) << word;
    EXPECT_THAT(Winnow({"scan", store_, "--prefix", word}), Exits(0, "\t")) << word;
  }
  EXPECT_THAT(Winnow({"put", store_, "--", "--json", "-x"}), Prints(""));
  EXPECT_THAT(Winnow({"get", store_, "--", "--json"}), Prints("-x"));
  EXPECT_THAT(Winnow({"scan", store_, "--prefix=", "--limit=1"}), Prints("\"\"\t\n"));
}

TEST_F(KeyCommands, PutIfAbsentKeepsTheFirstValueAndItsExpiry) {
  const absl::Time start = absl::Now();
  EXPECT_THAT(Winnow({"put", store_, "k", "first", "--if-absent", "--ttl", "2d"}), Prints(""));
  EXPECT_THAT(Winnow({"put", store_, "k", "second", "--if-absent"}), Exits(1, "already there"));
  const Rows rows = Contents(store_);
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0].value, "first");
  EXPECT_LT(absl::AbsDuration(rows[0].expiry.value_or(start) - start - absl::Hours(48)),
            absl::Hours(1));
}

TEST_F(KeyCommands, ExplainTellsWhatEachTableAnswered) {
  LoadNumberedRows(2000);
  EXPECT_THAT(Winnow({"get", store_, "key1000500", "--explain"}),
              AllOf(Exits(0, ".sst"), Exits(0, "found, after 1 block"), Exits(0, "value500")));
  EXPECT_THAT(Winnow({"get", store_, "zebra", "--explain"}), Exits(1, "out of range"));
  EXPECT_THAT(Winnow({"get", store_, "key1000500", "--explain", "--json"}),
              Exits(0, R"("outcome":"found","read":"disk")"));
  ASSERT_THAT(Winnow({"delete", store_, "key1000500"}), Prints(""));
  EXPECT_THAT(Winnow({"get", store_, "key1000500", "--explain"}), Exits(1, "deleted"));
}

TEST_F(ScanCommand, KeepsToItsLimitsAndEscapes) {
  ASSERT_EQ(Winnow({"load", store_, "-"}, "a\t1\nb1\t\\x1b\nb2\t3\nc\t4\n").exit_code, 0);
  EXPECT_THAT(Winnow({"scan", store_, "--prefix", "b"}), Prints("b1\t\\x1b\nb2\t3\n"));
  EXPECT_THAT(Winnow({"scan", store_, "--from", "b2", "--to", "c"}), Prints("b2\t3\n"));
  EXPECT_THAT(Winnow({"scan", store_, "--reverse", "--limit", "2"}), Prints("c\t4\nb2\t3\n"));
  EXPECT_THAT(Winnow({"scan", store_, "--hex", "--to", "62"}), Prints("61\t31\n"));
  EXPECT_THAT(Winnow({"scan", store_, "--json", "--prefix", "b1"}),
              Prints("{\"key\":\"b1\",\"value\":\"\\u001b\"}\n"));
  EXPECT_THAT(Winnow({"scan", store_, "--prefix", "z"}), Prints(""));
  EXPECT_THAT(Winnow({"scan", store_, "--from", "c", "--to", "a"}), Exits(2, "--from is after"));
}

TEST_F(ScanCommand, EndsQuietlyOnAClosedPipeButNotOnAFullDisk) {
  LoadNumberedRows(20'000);
  for (const char* command : {"scan", "dump"}) {
    EXPECT_THAT(Shell(Cat("\"$0\" ", command, " \"$1\" | head -1")),
                Prints("key1000000\tvalue0\n"));
    EXPECT_THAT(Shell(Cat("\"$0\" ", command, " \"$1\" > /dev/full")), Exits(2, "No space left"));
  }
  EXPECT_THAT(Shell("\"$0\" get \"$1\" key1000000 > /dev/full"), Exits(2, "No space left"));
}

TEST_F(UpkeepCommands, StatsAndCompactShowTheTree) {
  LoadNumberedRows(2000);
  LoadNumberedRows(1000);
  EXPECT_THAT(Winnow({"compact", store_, "--compression", "zstd"}), Exits(0, "into 1 table"));
  EXPECT_THAT(Winnow({"stats", store_}), AllOf(Exits(0, "####"), Exits(0, " 2,000 ")));
  EXPECT_THAT(Winnow({"stats", store_, "--json"}), Exits(0, "\"table_keys\":2000,"));
  EXPECT_THAT(Winnow({"compact", store_, "--filter", "none", "--json"}),
              Exits(0, "\"tables_after\":1"));
  EXPECT_THAT(Winnow({"stats", store_, "--json"}), Exits(0, "\"filter_memory_bytes\":0,"));
  EXPECT_EQ(Contents(store_), NumberedRows(2000));
}

TEST_F(UpkeepCommands, ATimeThatIsAheadIsWarnedOfUntilItIsRewound) {
  struct FastClock : Clock {
    absl::Time Now() override { return Clock::Now() + absl::Hours(48); }
  };
  {
    ASSERT_OK_AND_ASSIGN(const std::unique_ptr<DB> db,
                         OpenIn({.clock = std::make_shared<FastClock>()}, store_, {}));
    ASSERT_OK(db->Put("lasting", "1", {.ttl = absl::Hours(1)}));
  }
  const auto due = [](const char* key) {
    return WriteRows({{key, "1", absl::Now() + absl::Hours(1)}});
  };
  const std::string advice = Cat("`winnow compact ", store_, " --rewind-time`");
  EXPECT_THAT(Winnow({"load", store_, "-"}, due("early")), Exits(0, advice));
  EXPECT_THAT(Winnow({"get", store_, "early"}), Exits(1, advice));
  EXPECT_THAT(Winnow({"stats", store_}).err, testing::HasSubstr(advice));

  EXPECT_THAT(Winnow({"compact", store_, "--rewind-time"}), Exits(0, "compacted"));
  EXPECT_THAT(Winnow({"load", store_, "-"}, due("timely")), Exits(0, "loaded 1 row"));
  EXPECT_THAT(Winnow({"get", store_, "timely"}), Prints("1"));
  EXPECT_THAT(Winnow({"get", store_, "lasting"}), Prints("1"));
  EXPECT_THAT(Winnow({"get", store_, "early"}), Exits(1, "not found"));
}

TEST_F(UpkeepCommands, StatsTellsOfAQuarantinedTableUntilItIsRepaired) {
  LoadNumberedRows(2000);
  DamageLargest(store_, ".sst");
  // Enough tables that a compaction starts, and meets the damage.
  for (int i = 0; i < 6; ++i) {
    const Rows rows = {{Cat(NumberedRows(1).front().key, "/", i), "new"}};
    ASSERT_THAT(Winnow({"load", store_, "-"}, WriteRows(rows)), Exits(0, "loaded"));
  }
  EXPECT_THAT(Winnow({"stats", store_}), Exits(3, "quarantined  1 table; `winnow repair`"));
  EXPECT_THAT(Winnow({"stats", store_, "--json"}), Exits(3, "\"quarantined_tables\":1,"));
  EXPECT_THAT(Winnow({"repair", store_}), Exits(0, "repaired"));
  EXPECT_THAT(Winnow({"stats", store_, "--json"}), Exits(0, "\"quarantined_tables\":0,"));
}

TEST_F(UpkeepCommands, ReadersAndBackupWorkBesideAWriter) {
  LoadNumberedRows(100);
  ASSERT_OK_AND_ASSIGN(const std::unique_ptr<DB> writer, DB::Open(store_));
  ASSERT_OK(writer->Put("live", "only in the log"));
  EXPECT_THAT(Winnow({"get", store_, "live"}), Prints("only in the log"));
  EXPECT_THAT(Winnow({"verify", store_}), Exits(0, "ok"));
  EXPECT_THAT(Winnow({"put", store_, "k", "v"}), Exits(2, store_));
  EXPECT_THAT(Winnow({"repair", store_}), Exits(2, store_));

  const std::string backup = folder_ / "backup";
  EXPECT_THAT(Winnow({"backup", store_, backup}), Exits(0, "backed up"));
  EXPECT_THAT(Winnow({"backup", store_, backup}), Exits(2, backup));
  ASSERT_OK(writer->Delete("live"));
  Rows expected = NumberedRows(100);
  expected.push_back({"live", "only in the log"});
  EXPECT_EQ(Contents(backup), expected);
}

TEST_F(UpkeepCommands, DamageExitsWithThreeUntilRepaired) {
  LoadNumberedRows(5000);
  EXPECT_THAT(Winnow({"repair", store_}), Exits(0, "no damage"));
  DamageLargest(store_, ".sst");
  EXPECT_THAT(Winnow({"verify", store_}), AllOf(Exits(3, ".sst"), Exits(3, "winnow repair")));
  EXPECT_THAT(Winnow({"verify", store_, "--json"}), Exits(3, "{\"ok\":false,"));
  EXPECT_THAT(Winnow({"dump", store_}), Exits(3, ".sst"));
  EXPECT_THAT(Winnow({"compact", store_}), Exits(3, ".sst"));

  EXPECT_THAT(Winnow({"repair", store_}), AllOf(Exits(0, "from \"key100"), Exits(0, "repaired")));
  EXPECT_THAT(Winnow({"verify", store_}), Exits(0, "ok"));
  EXPECT_THAT(Contents(store_).size(), AllOf(testing::Gt(4000), testing::Lt(5000)));
}

}  // namespace
}  // namespace winnow::test
