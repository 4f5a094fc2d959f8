#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "tests/dbbench/run_dbbench.h"

namespace winnow::test {
namespace {

using testing::HasSubstr;

bool LacksMatplotlib(const ToolResult& run) {
  return run.err.find("need matplotlib") != std::string::npos;
}

class RaceScript : public testing::Test {
 protected:
  void SetUp() override {
    if (RunTool({"python3", "--version"}).exit_code != 0) GTEST_SKIP() << "there is no Python";
  }
  ToolResult Race(std::string_view arguments) const {
    return RunTool(CommandOf(RACE_SCRIPT, Cat("--dbbench ", DBBENCH_TOOL, " --output ",
                                              folder_.path(), " ", arguments)));
  }
  void KeepRates(std::string_view engine, int absent, int hot,
                 std::string_view shape = "url") const {
    std::ofstream(folder_ / Cat("race-10000-", shape, "-", engine, ".json"))
        << R"({"keys":10000,"shape":")" << shape << R"(","version":"1","machine":"m","engine":")"
        << engine << R"(","results":{"absent":{"race_started":"t","ops_per_second":)" << absent
        << R"(},"hot":{"race_started":"t","ops_per_second":)" << hot << "}}}";
  }

  const TempDirectory folder_;
};

TEST_F(RaceScript, ComparesWithTheFasterRivalToTwoDigits) {
  KeepRates("winnow", 900, 100);
  KeepRates("rocksdb", 200, 100);
  KeepRates("leveldb", 100, 200);
  KeepRates("lmdb", 9000, 9000);
  const ToolResult run = Race("--render-only");
  EXPECT_THAT(
      run.out,
      HasSubstr("| absent key (ns) | 1,100,000 | 5,000,000 | 10,000,000 | 110,000 | 4.5 |"));
  EXPECT_THAT(run.out,
              HasSubstr("| hot key (ns) | 10,000,000 | 10,000,000 | 5,000,000 | 110,000 | 0.50 |"));
  EXPECT_EQ(TextOf(folder_ / "race.md"), run.out);
  if (LacksMatplotlib(run)) GTEST_SKIP() << run.err;
  EXPECT_THAT(TextOf(folder_ / "race-speed.svg"), HasSubstr(">4.5</text>"));
}

TEST_F(RaceScript, PutsBothShapesOfASizeInOneTable) {
  KeepRates("winnow", 1'000'000, 1'000'000, "digits");
  KeepRates("winnow", 2'000'000, 2'000'000, "url");
  KeepRates("leveldb", 500'000, 500'000, "url");
  const ToolResult run = Race("--render-only");
  EXPECT_THAT(run.out, HasSubstr("### 10k digit keys / URLs")) << run;
  EXPECT_THAT(run.out, HasSubstr("| absent key (ns) | 1,000 / 500 | - / 2,000 | - / 4.0 |"));
}

TEST_F(RaceScript, SlowRunsEveryWorkloadAndRendersTheSameAgain) {
  const ToolResult run = Race("--sizes 10k --shapes digits --engines winnow --seconds 0.02");
  ASSERT_EQ(run.exit_code, 0) << run;
  for (const char* row : {"YCSB F", "sync writes", "two threads", "write amplification", "bound"}) {
    EXPECT_THAT(run.out, HasSubstr(row));
  }
  EXPECT_EQ(Race("--render-only").out, run.out);
}

TEST_F(RaceScript, SlowRunsEveryJobAlsoOnAHashSet) {
  std::ofstream keys(folder_ / "keys");
  for (int i = 0; i < 10'000; ++i) keys << "usr/share/doc/" << i << "\n";
  keys.close();
  const ToolResult run = Race(Cat("jobs --job-scale 0.001 --engines winnow,hashset --seconds 0.02 ",
                                  "--real-keys ", folder_ / "keys"));
  ASSERT_EQ(run.exit_code, 0) << run;
  EXPECT_THAT(run.out, HasSubstr("| Winnow | hash set |"));
  for (const char* row :
       {"50M calls", "real keys", "digests", "queue", "large values", "empty ranges"}) {
    EXPECT_THAT(run.out, HasSubstr(Cat(row, " (ns)")));
  }
}

TEST_F(RaceScript, ReportsEachFiguresMedianOverTheRounds) {
  const std::string fake = folder_ / "fake-dbbench";
  std::ofstream(fake) << R"(#!/bin/sh
case "$*" in *filluniquerandom*) echo >>"$0.calls" ;; *) : >"$0.calls" ;; esac
case $(wc -l <"$0.calls") in 1) rate=100 tail=7 ;; 2) rate=1000 tail=1 ;; *) rate=250 tail=90 ;; esac
echo '{"engines":[{"version":"1","results":[{"ops_per_second":'$rate',
  "latency_micros":{"p99.99":'$tail'}}]}]}'
)";
  std::filesystem::permissions(fake, std::filesystem::perms::owner_all);
  const ToolResult run =
      Race(Cat("--dbbench ", fake,
               " --sizes 10k --shapes url --engines winnow --workloads fill --rounds 3"));
  EXPECT_THAT(run.out, HasSubstr("median of 3 rounds")) << run;
  EXPECT_THAT(run.out, HasSubstr("with compaction (ns) | 4,000,000 |"));
  EXPECT_THAT(run.out, HasSubstr("of Put (µs) | 7.0 |"));
}

TEST_F(RaceScript, SlowPlotsFalseReads) {
  const ToolResult run = Race("false-reads --sizes 10k --engines winnow");
  ASSERT_EQ(run.exit_code, 0) << run;
  if (LacksMatplotlib(run)) GTEST_SKIP() << run.err;
  EXPECT_THAT(TextOf(folder_ / "false-reads.svg"), HasSubstr(">Winnow</text>"));
}

TEST_F(RaceScript, SlowPlotsRangeFilters) {
  const ToolResult run = Race("range-filters --sizes 10k");
  ASSERT_EQ(run.exit_code, 0) << run;
  if (LacksMatplotlib(run)) GTEST_SKIP() << run.err;
  EXPECT_THAT(TextOf(folder_ / "range-filters.svg"), HasSubstr("right beside a key</text>"));
}

TEST_F(RaceScript, RefusesWhatItDoesNotKnow) {
  EXPECT_THAT(Race("--workloads absnet"), IsRefusedWith("'absnet' is not one of"));
  EXPECT_THAT(Race("jobs --engines winnow --jobs seenreal"), IsRefusedWith("needs --real-keys"));
  EXPECT_THAT(Race("--render-only"), IsRefusedWith("holds no results"));
}

}  // namespace
}  // namespace winnow::test
