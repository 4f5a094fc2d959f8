// The tool in a process that has too little memory, or no standard descriptors.
#include "absl/base/config.h"
#include "tests/winnow/tool_fixture.h"

namespace winnow::test {
namespace {

using Scarcity = ToolFixture;

TEST_F(Scarcity, ALineThatDoesNotFitInMemoryIsAnError) {
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
  GTEST_SKIP() << "AddressSanitizer needs more address space than any limit allows";
#endif
  const std::string start = "ulimit -v 300000; { seq 1000; tr '\\0' x </dev/zero; } 2>&- | \"$0\" ";
  const ToolResult load = Shell(start + R"(load "$1" - --max-row 4GiB --write-buffer 1MiB)");
  EXPECT_THAT(load, Exits(2, "out of memory\nwinnow: the first 1,000 rows were loaded"));
  EXPECT_EQ(Contents(store_).size(), 1000);
  EXPECT_THAT(Shell(start + R"(filter build "$1.filter" --items 1000)"),
              Exits(2, "winnow: out of memory"));
}

TEST_F(Scarcity, AClosedStreamIsAnErrorOnlyToACommandThatNeedsIt) {
  EXPECT_THAT(Shell(R"("$0" put "$1" k v <&- >&- 2>&-)"), Prints(""));
  EXPECT_THAT(Shell(R"("$0" load "$1" - <&-)"), Exits(2, "standard input: Bad file descriptor"));
  EXPECT_THAT(Shell(R"("$0" dedupe "$1" >&-)", "never printed\n"), Exits(2, "cannot write"));
  EXPECT_EQ(Contents(store_), (Rows{{"k", "v"}}));
  EXPECT_THAT(Winnow({"verify", store_}), Exits(0, "ok"));
}

}  // namespace
}  // namespace winnow::test
