#include <csignal>

#include "absl/base/config.h"
#include "tests/dbbench/run_dbbench.h"
#include "winnow/db.h"

namespace winnow::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

TEST(DbbenchUsage, HelpFitsEightyColumns) {
  const ToolResult run = Dbbench("--help");
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_THAT(run.out, HasSubstr("Examples:"));
  for (const auto line : absl::StrSplit(run.out, '\n')) EXPECT_LE(line.size(), 80) << line;
}

TEST(DbbenchUsage, RefusesNonsenseBeforeItStarts) {
  const TempDirectory folder;
  const std::pair<const char*, const char*> kCases[] = {
      {"--benchmarks=fillseq,readrandm", "no benchmark \"readrandm\""},
      {"--benchmarks=,", "names no benchmark"},
      {"--benchmarks=fillseq:thread=2", "\"thread\" is not one of a benchmark's flags"},
      {"--benchmarks=fillseq:threads=0", "is not from 1 to"},
      {"--benchmarks=fillseq:sync=maybe", "is not 0 or 1"},
      {"--engine=sqlite", "no engine \"sqlite\""},
      {"--engine=winnow,winnow", "twice"},
      {"--num=0", "--num"},
      {"--num=2000000001", "only growth takes more than"},
      {"--benchmarks=growth,readrandom", "growth does not go with other benchmarks"},
      {"--benchmarks=growth --value_size=8", "growth does not go with --value_size"},
      {"--benchmarks=growth --num=1000000000000", "needs about 21.8 TiB, and the disk of"},
      {"--memory_budget=1KiB", "must be 0 or at least 1.0 MiB"},
      {"--num=ten", "--num"},
      {"--num=1000 --key_size=3", "at least 4"},
      {"--num=2000000000 --key_size=60000", "more than this machine's memory"},
      {"--miss_ratio=1.5", "--miss_ratio"},
      {"--duration=nan", "--duration"},
      {"--filter=cuckoo", "auto, bloom, ribbon, none"},
      {"--write_buffer_size=1KiB", "16.0 KiB"},
      {"--key_shape=url --key_size=20", "does not go with"},
      {"--keys_file=/no/such/file", "/no/such/file"},
      {"--report=/no/such/folder/r.html", "/no/such/folder"},
      {"--report=notes.txt", "does not end in .html"},
      {"--use_existing_db", "holds no store"},
      {"--no_such_flag", "--no_such_flag"}};
  for (const auto& [arguments, words] : kCases) {
    EXPECT_THAT(Dbbench(Cat(arguments, " --db=", folder / "db")), IsRefusedWith(words));
  }
  EXPECT_THAT(FilesIn(folder.path()), IsEmpty());
}

TEST(DbbenchUsage, SaysThatItsThreadsDoNotFitInMemoryAndTidiesUp) {
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
  GTEST_SKIP() << "AddressSanitizer needs more address space than any limit allows";
#endif
  const TempDirectory folder;
  const std::string script =
      "ulimit -s 8192 -v 400000; "
      R"(TMPDIR="$1" "$0" --json --num=1000 --threads=64 --benchmarks=fillseq)";
  const ToolResult run = RunTool({"bash", "-c", script, DBBENCH_TOOL, folder.path()});
  EXPECT_THAT(run, IsRefusedWith("out of memory"));
  EXPECT_THAT(FilesIn(folder.path()), IsEmpty());
}

TEST(DbbenchStore, LeavesAStoreThatItDidNotMake) {
  const TempDirectory folder;
  ASSERT_OK(DB::Open(folder.path()).value()->Put("precious", "data"));
  const auto before = FilesIn(folder.path());
  EXPECT_THAT(Dbbench("--benchmarks=fillseq --db=" + folder.path()), IsRefusedWith("did not make"));
#ifdef WINNOW_HAVE_LEVELDB
  EXPECT_THAT(Dbbench("--engine=winnow,leveldb --db=" + folder.path()),
              IsRefusedWith("is a store"));
  EXPECT_THAT(Dbbench("--engine=leveldb --use_existing_db --db=" + folder.path()),
              IsRefusedWith("holds a store of winnow"));
#endif

  const ToolResult run =
      Dbbench("--num=10 --benchmarks=readrandom,readseq --use_existing_db --db=" + folder.path());
  EXPECT_EQ(run.exit_code, 0) << run;
  EXPECT_THAT(run.err, HasSubstr("answers were not checked"));
  EXPECT_TRUE(FilesIn(folder.path()) == before);
}

class OwnStore : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(Bench("--benchmarks=fillrandom,ycsbd").exit_code, 0); }
  ToolResult Bench(std::string_view arguments) {
    return Dbbench(Cat("--num=1000 --db=", folder_.path(), " ", arguments));
  }

  const TempDirectory folder_;
};

TEST_F(OwnStore, IsReplacedOnlyByAFill) {
  EXPECT_THAT(Bench("--benchmarks=readrandom"), IsRefusedWith("give --use_existing_db"));
  EXPECT_EQ(FigureOf(Bench("--json --num=7 --benchmarks=fillseq,readseq"), "readseq", "operations"),
            7);
}

TEST_F(OwnStore, IsNotReplacedOnceItHoldsAnotherFile) {
  std::ofstream(folder_ / "notes.txt") << "mine";
  EXPECT_THAT(Bench("--benchmarks=fillseq"), IsRefusedWith("notes.txt"));
}

TEST_F(OwnStore, IsNotReplacedWhileItIsOpen) {
  ASSERT_OK_AND_ASSIGN(const auto db, DB::Open(folder_.path()));
  ASSERT_OK(db->WaitForCompaction());
  const ToolResult run = Bench("--json --benchmarks=fillseq");
  EXPECT_THAT(run, IsRefusedWith("open in another process"));
  EXPECT_TRUE(FilesIn(folder_.path()).contains("MANIFEST"));
}

TEST_F(OwnStore, IsStillCheckedInALaterRun) {
  const std::string arguments = "--use_existing_db --benchmarks=fillifabsent,readseq";
  ASSERT_EQ(Bench(arguments).exit_code, 0);
  EXPECT_THAT(Bench(arguments + " --value_size=5"), IsRefusedWith("100-byte values"));

  ASSERT_OK(DB::Open(folder_.path()).value()->Put("0000000000000500", "tampered"));
  const ToolResult run = Bench(arguments);
  EXPECT_EQ(run.exit_code, 3);
  EXPECT_THAT(run.err, HasSubstr("wrong answer: an iterator gave the key \"0000000000000500\""));
}

// A run that would last for an hour, with its temporary folder inside `folder`.
std::vector<std::string> EndlessRun(const TempDirectory& folder, std::string_view steps) {
  return {"env", "TMPDIR=" + folder.path(), DBBENCH_TOOL, "--num=100",
          Cat("--benchmarks=fillseq,", steps, "readrandom:duration=3600")};
}

TEST(DbbenchProcess, TidiesUpAfterAnInterrupt) {
  const TempDirectory folder;
  ToolProcess process(EndlessRun(folder, ""));
  process.AwaitOutput("fillseq");
  process.Signal(SIGTERM);
  EXPECT_EQ(process.Finish().exit_code, 128 + SIGTERM);
  EXPECT_THAT(FilesIn(folder.path()), IsEmpty());
}

TEST(DbbenchProcess, StopsQuietlyWhenItsOutputIsClosed) {
  const TempDirectory folder;
  std::string steps;
  for (int step = 0; step < 1000; ++step) steps += "overwrite:duration=0.1,";
  ToolProcess process(EndlessRun(folder, steps));
  process.CloseOutput();
  const ToolResult run = process.Finish();
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_EQ(run.err, "");
  EXPECT_THAT(FilesIn(folder.path()), IsEmpty());
}

ToolResult BenchKeysFile(std::string_view text, std::string_view arguments = "") {
  const TempDirectory folder;
  std::ofstream(folder / "keys.txt") << text;
  return Dbbench(Cat("--keys_file=", folder / "keys.txt", " --distribution=shuffled ", arguments));
}

TEST(DbbenchKeysFile, FindsEveryKeyAndNoAbsentOne) {
  const ToolResult run = BenchKeysFile("a\na?\na\x01\nab\n\xff\ncaf\xc3\xa9\n",
                                       "--benchmarks=fillseq,flush,readrandom,readmissing,ycsbe");
  EXPECT_EQ(run.exit_code, 0) << run;
  EXPECT_THAT(run.out, HasSubstr("(6 of 6 found)"));
  EXPECT_THAT(run.out, HasSubstr("(0 of 6 found)"));
}

TEST(DbbenchKeysFile, ReadsAFileAsPeopleSaveIt) {
  using std::string_view_literals::operator""sv;
  const auto keys_line = [](std::string_view text) {
    const std::string out = BenchKeysFile(text, "--benchmarks=stats").out;
    return out.substr(0, out.find('\n'));
  };
  const std::string clean = keys_line("a\nb\n");
  EXPECT_THAT(clean, HasSubstr("2 keys"));
  EXPECT_NE(keys_line("a\nc\n"), clean);
  for (const std::string_view text :
       {"b\r\na"sv, "a \n \t\nb\t"sv, "\xef\xbb\xbf\x61\n\nb\na\n\n"sv,
        "\xff\xfe\x61\0\n\0b\0"sv}) {
    EXPECT_EQ(keys_line(text), clean);
  }
}

TEST(DbbenchKeysFile, NamesWhatIsWrongWithIt) {
  EXPECT_THAT(BenchKeysFile("\n\n"), IsRefusedWith("holds no keys"));
  EXPECT_THAT(BenchKeysFile({"one\ntwo\0\n", 9}), IsRefusedWith("keys.txt:2: a NUL byte"));
  EXPECT_THAT(BenchKeysFile(std::string(70'000, 'k')), IsRefusedWith("a key of 70000 bytes"));
  EXPECT_THAT(BenchKeysFile("a\na\n", "--num=2"), IsRefusedWith("only 1 distinct key"));
}

}  // namespace
}  // namespace winnow::test
