#include <csignal>
#include <random>

#include "tests/winnow/tool_fixture.h"

namespace winnow::test {
namespace {

using DedupeCommand = ToolFixture;

// Many repeats, near and far, of lines that a text reader would change.
std::vector<std::string> RepetitiveLines(std::mt19937_64& random) {
  const std::string long_start(kMaxKeyBytes - 1, 'x');
  const std::string odd[] = {"",
                             " ",
                             "\r",
                             "a\r",
                             "a",
                             "\xff\xfe",
                             "\ufeffa",
                             "\\n\t\x1b",
                             "1",
                             "01",
                             "1.0",
                             long_start,
                             long_start + "x",
                             long_start + "xy",
                             long_start + "xz"};
  std::vector<std::string> lines = {odd[6]};
  while (lines.size() < 30'000) {
    lines.push_back(random() % 300 == 0 ? odd[random() % std::size(odd)]
                                        : Cat("line ", random() % 12'000));
  }
  return lines;
}

TEST_F(DedupeCommand, MatchesAwkInOneRunAndInSeveral) {
  const uint64_t seed = TestSeed();
  SCOPED_TRACE(Cat("seed ", seed));
  std::mt19937_64 random(seed);
  std::string whole;
  std::string parts[5];
  const std::vector<std::string> lines = RepetitiveLines(random);
  for (size_t i = 0; i < lines.size(); ++i) {
    parts[i * std::size(parts) / lines.size()] += lines[i] + "\n";
    whole += lines[i] + "\n";
  }
  whole += "no final line break";
  parts[4] += "no final line break";
  const ToolResult awk = RunTool({"env", "LC_ALL=C", "awk", "!seen[$0]++"}, whole);
  ASSERT_EQ(awk.exit_code, 0) << awk;

  EXPECT_TRUE(Winnow({"dedupe", folder_ / "once", "--format", "bytes"}, whole).out == awk.out);
  std::string joined;
  for (const std::string& part : parts) {
    const ToolResult result =
        Winnow({"dedupe", store_, "--format", "bytes", "--write-buffer", "64KiB"}, part);
    ASSERT_EQ(result.exit_code, 0) << result;
    joined += result.out;
  }
  EXPECT_TRUE(joined == awk.out);
  EXPECT_THAT(Winnow({"dedupe", store_}, whole), Prints(""));
}

// A file of short lines never makes the command pause, so several groups of rows are in flight.
TEST_F(DedupeCommand, FindsRepeatsOfRowsThatAreStillBeingRecorded) {
  constexpr int kDistances[] = {1, 5'000, 10'000, 20'000, 30'000};
  std::string input, expected;
  for (int i = 0; i < 100'000; ++i) {
    expected += Cat(i, "\n");
    input += Cat(i, "\n", std::max(0, i - kDistances[i % std::size(kDistances)] / 2), "\n");
  }
  const ToolResult result = Winnow({"dedupe", store_, Save("lines", input)});
  ASSERT_EQ(result.exit_code, 0) << result.err;
  EXPECT_TRUE(result.out == expected);
}

TEST_F(DedupeCommand, AnswersEachLineOfASlowStreamAndRemembersItAfterAKill) {
  ToolProcess dedupe({WINNOW_TOOL, "dedupe", store_});
  dedupe.Write("a\n");
  EXPECT_EQ(dedupe.AwaitOutput("a\n"), "a\n");
  dedupe.Write("a\nb\n");
  EXPECT_EQ(dedupe.AwaitOutput("b\n"), "a\nb\n");
  dedupe.Signal(SIGKILL);
  dedupe.Wait();
  EXPECT_THAT(Winnow({"dedupe", store_, "--json"}, "a\nc\n"), Prints("{\"line\":\"c\"}\n"));
}

TEST_F(DedupeCommand, DoesNotRecordALineThatItCouldNotPrint) {
  ToolProcess dedupe({WINNOW_TOOL, "dedupe", store_});
  dedupe.CloseOutput();
  dedupe.Write("a\n");
  EXPECT_THAT(dedupe.Wait(), Prints(""));
  EXPECT_THAT(Shell("\"$0\" dedupe \"$1\" > /dev/full", "b\n"), Exits(2, "No space left"));
  EXPECT_THAT(Winnow({"dedupe", store_}, "a\nb\n"), Prints("a\nb\n"));
}

TEST_F(DedupeCommand, GivesEachLineItsTtl) {
  EXPECT_THAT(Winnow({"dedupe", store_, "--ttl", "1h"}, "a\n"), Prints("a\n"));
  EXPECT_TRUE(Contents(store_).at(0).expiry.has_value());
}

}  // namespace
}  // namespace winnow::test
