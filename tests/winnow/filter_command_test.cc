#include "tests/winnow/tool_fixture.h"

namespace winnow::test {
namespace {

class FilterCommand : public ToolFixture {
 protected:
  static std::string Lines(int first, int count) {
    std::string lines;
    for (int i = first; i < first + count; ++i) lines += Cat("line ", i, "\n");
    return lines;
  }

  static void Build(const std::string& path, const std::string& kind, std::string_view lines,
                    const std::string& items = "1000") {
    const ToolResult result =
        Winnow({"filter", "build", path, "--kind", kind, "--items", items, "--fp", "1e-6"}, lines);
    ASSERT_THAT(result, Exits(0, kind + " filter"));
    ASSERT_EQ(result.err, "");
  }

  ToolResult Query(std::string_view lines) const {
    return Winnow({"filter", "query", filter_}, lines);
  }

  const std::string filter_ = folder_ / "filter";
};

TEST_F(FilterCommand, SizeGivesTheKnownValues) {
  EXPECT_THAT(Winnow({"filter", "size", "--items", "1e10", "--fp", "1%"}), Exits(0, " 12 GB"));
  EXPECT_THAT(Winnow({"filter", "size", "--items", "1,000,000", "--json"}),
              Exits(0, "\"bits\":9585059,"));
  for (const char* items : {"1,5", "1.000", "-1", "1e30", "many"}) {
    EXPECT_THAT(Winnow({"filter", "size", Cat("--items=", items)}), Exits(2, "is not a count"));
  }
  for (const char* rate : {"0", "1", "100%", "0,01", "nan", "%"}) {
    EXPECT_THAT(Winnow({"filter", "size", "--items", "9", "--fp", rate}), Exits(2, "not a rate"));
  }
}

TEST_F(FilterCommand, EveryKindFindsItsLinesAndNoOthers) {
  for (const char* kind : {"bloom", "blocked", "counting", "scalable", "cuckoo", "ribbon"}) {
    Build(filter_, kind, Lines(0, 1000));
    EXPECT_THAT(Query(Lines(500, 1000)), Prints(Lines(500, 500))) << kind;
    EXPECT_THAT(Winnow({"filter", "query", filter_, "--absent"}, Lines(500, 1000)),
                Prints(Lines(1000, 500)));
    EXPECT_EQ(Query("stranger\n").exit_code, 1);
    EXPECT_THAT(Winnow({"filter", "info", filter_}), Exits(0, kind));
    EXPECT_THAT(Winnow({"filter", "info", filter_, "--json"}), Exits(0, "\"overfull\":false"));
  }
}

TEST_F(FilterCommand, CountsTheLinesOfAFileButNeedsTheNumberForAPipe) {
  const std::string input = Save("lines", Lines(0, 1234));
  EXPECT_THAT(Shell(Cat("$0 filter build ", filter_, " --json < ", input)),
              Exits(0, "\"capacity\":1234,"));
  EXPECT_THAT(Query(Lines(0, 1234)), Prints(Lines(0, 1234)));
  EXPECT_THAT(Winnow({"filter", "build", filter_}, "a\n"), Exits(2, "--items is needed"));
  EXPECT_THAT(Winnow({"filter", "build", filter_, "--kind", "scalable"}, "a\n"),
              Exits(0, "1 item"));
}

TEST_F(FilterCommand, LinesAreTheSameItemsHoweverTheFileWasSaved) {
  Build(filter_, "bloom", "\xef\xbb\xbfone\r\ntwo\r\n\r\nthree");
  EXPECT_THAT(Query("three\n\ntwo\none"), Prints("three\ntwo\none\n"));
  EXPECT_THAT(Query("tw\xffo"), Exits(2, "not UTF-8"));
  EXPECT_THAT(
      Winnow({"filter", "query", filter_, "--absent", "--format", "bytes"}, "one\r\n\xff\none"),
      Prints("one\r\n\xff\n"));
  EXPECT_THAT(Winnow({"filter", "query", filter_, "--hex"}, "6f6e65\n00\n"), Prints("6f6e65\n"));
  EXPECT_THAT(Winnow({"filter", "add", filter_, "--hex"}, "00\nzz\n"), Exits(2, ":2:"));
  EXPECT_THAT(Winnow({"filter", "query", filter_, "--json"}, "one\n"),
              Prints("{\"line\":\"one\"}\n"));
}

TEST_F(FilterCommand, QueryAnswersASlowStreamLineByLine) {
  Build(filter_, "bloom", "first\n");
  ToolProcess query({WINNOW_TOOL, "filter", "query", filter_});
  query.Write("first\n");
  EXPECT_EQ(query.AwaitOutput("\n"), "first\n");
  EXPECT_EQ(query.Finish().exit_code, 0);
}

TEST_F(FilterCommand, AddsAndRemoves) {
  for (const char* kind : {"counting", "cuckoo"}) {
    Build(filter_, kind, Lines(0, 10));
    EXPECT_THAT(Winnow({"filter", "add", filter_}, Lines(10, 10)), Exits(0, "20 items"));
    EXPECT_THAT(Winnow({"filter", "remove", filter_}, Lines(15, 7)), Exits(0, "not hold 2 items"));
    EXPECT_THAT(Query(Lines(0, 30)), Prints(Lines(0, 15)));
  }
}

TEST_F(FilterCommand, AddsThatRunAtOnceLoseNothing) {
  Build(filter_, "bloom", "");
  ASSERT_THAT(Shell(Cat("for i in {0..7}; do (sleep 0.02; echo line $i) | $0 filter add ", filter_,
                        " & done; wait")),
              Exits(0, "8 items"));
  EXPECT_THAT(Query(Lines(0, 8)), Prints(Lines(0, 8)));
}

TEST_F(FilterCommand, WarnsPastCapacity) {
  Build(filter_, "blocked", Lines(0, 1000));
  EXPECT_THAT(Winnow({"filter", "add", filter_}, Lines(1000, 200)), Exits(0, "past its capacity"));
  EXPECT_THAT(Winnow({"filter", "info", filter_, "--json"}), Exits(0, "\"overfull\":true"));
  Build(filter_, "scalable", Lines(0, 5000));
}

TEST_F(FilterCommand, CombinesFilters) {
  const std::string one = folder_ / "one", two = folder_ / "two";
  Build(one, "bloom", Lines(0, 20));
  Build(two, "bloom", Lines(10, 20));
  ASSERT_THAT(Winnow({"filter", "intersect", filter_, one, two}), Exits(0, "bloom"));
  EXPECT_THAT(Query(Lines(0, 40)), Prints(Lines(10, 10)));
  ASSERT_THAT(Winnow({"filter", "union", filter_, filter_, one, two}), Exits(0, "30 items"));
  EXPECT_THAT(Query(Lines(0, 40)), Prints(Lines(0, 30)));
}

TEST_F(FilterCommand, AnErrorLeavesTheOldFileWhole) {
  const std::string other = folder_ / "other";
  const auto expect_refused = [&](std::vector<std::string> arguments, const char* words) {
    const std::string before = FileBytes(filter_);
    arguments.insert(arguments.begin() + 1, filter_);
    arguments.insert(arguments.begin(), "filter");
    EXPECT_THAT(Winnow(arguments, Lines(0, 2000)), Exits(2, words));
    EXPECT_TRUE(FileBytes(filter_) == before) << words;
  };
  Build(filter_, "bloom", "a\n");
  Build(other, "bloom", "b\n", "2000");
  expect_refused({"remove"}, "only counting and cuckoo");
  expect_refused({"union", filter_, other}, "do not match");
  expect_refused({"union", other}, "two or more");
  expect_refused({"build", "--items", "1e15", "--fp", "0.1"}, "cannot allocate");
  Build(other, "cuckoo", "b\n");
  expect_refused({"intersect", filter_, other}, "a cuckoo filter, not a bloom");
  expect_refused({"intersect", other, other}, "only bloom and blocked");
  Build(filter_, "cuckoo", "a\n");
  expect_refused({"add"}, "is full");
  Build(filter_, "ribbon", "a\n");
  expect_refused({"add"}, "cannot change");
  Save("filter", "my only list\n");
  expect_refused({"build", "--items", "10"}, "not a Winnow filter");
}

TEST_F(FilterCommand, ADamagedFileIsNamedAndKept) {
  Build(filter_, "bloom", Lines(0, 100));
  std::string damaged = FileBytes(filter_);
  damaged[100] ^= 1;
  Save("filter", damaged);
  for (const char* command : {"query", "add", "info"}) {
    EXPECT_THAT(Winnow({"filter", command, filter_}, "a\n"), Exits(3, filter_ + ": checksum"));
  }
  EXPECT_TRUE(FileBytes(filter_) == damaged);
}

TEST_F(FilterCommand, ExportsTheLiveKeysOfAStore) {
  EXPECT_THAT(Winnow({"export-filter", store_, filter_}), Exits(2, store_));
  EXPECT_FALSE(std::filesystem::exists(filter_));
  ASSERT_THAT(Winnow({"dedupe", store_}, Lines(0, 100)), Exits(0, ""));
  ASSERT_THAT(Winnow({"delete", store_, "line 99"}), Exits(0, ""));
  EXPECT_THAT(Winnow({"export-filter", store_, filter_, "--fp", "1e-6"}), Exits(0, "bloom filter"));
  EXPECT_THAT(Query(Lines(0, 200)), Prints(Lines(0, 99)));
}

}  // namespace
}  // namespace winnow::test
