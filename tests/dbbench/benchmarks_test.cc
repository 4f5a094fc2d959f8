#include "tests/dbbench/run_dbbench.h"
#include "tools/dbbench/engine.h"
#include "tools/dbbench/growth.h"

namespace winnow::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::vector<std::string> BuiltEngines() {
  std::vector<std::string> names;
  for (const tools::bench::EngineType& engine : tools::bench::AllEngines()) {
    if (engine.open != nullptr && engine.name != "hashset") names.emplace_back(engine.name);
  }
  return names;
}

class EachEngine : public testing::TestWithParam<std::string> {
 protected:
  static ToolResult Bench(const std::string& arguments) {
    return Dbbench(Cat("--json --engine=", GetParam(), " ", arguments));
  }
};

INSTANTIATE_TEST_SUITE_P(Dbbench, EachEngine, testing::ValuesIn(BuiltEngines()),
                         [](const auto& test) { return test.param; });

TEST_P(EachEngine, RunsEveryBenchmarkWithRightAnswers) {
  std::string names;
  for (const tools::bench::Benchmark& benchmark : tools::bench::AllBenchmarks()) {
    // Ranges need keys of another shape.
    if (benchmark.is_job() || benchmark.action == tools::bench::Action::kSeekRange) continue;
    if (benchmark.repeats_keys) continue;  // Its batches need empty values.
    if (benchmark.RunsOn(GetParam())) names += Cat(benchmark.name, ",");
  }
  for (const char* variation : {"--threads=1", "--threads=3 --key_shape=url --batch_size=7"}) {
    const ToolResult run =
        Bench(Cat("--num=2000 --reads=500 --histogram ", variation, " --benchmarks=", names,
                  "readseq:reads=9999,readrandom:cold"));
    ASSERT_EQ(run.exit_code, 0) << run;
    EXPECT_EQ(FigureOf(run, "filluniquerandom", "operations"), 2000);
    EXPECT_EQ(FigureOf(run, "ycsbe", "operations"), 500 * FigureOf(run, "ycsbe", "threads"));
    EXPECT_EQ(FigureOf(run, "readmissing", "found"), 0);
    EXPECT_LE(FigureOf(run, "ycsba", "p50"), FigureOf(run, "ycsba", "p99.99"));
  }
}

TEST_P(EachEngine, RunsTheQueueAloneAndAmongOtherDataAndLeavesNothingBehind) {
  const ToolResult run = Bench(
      "--num=2000 --pops=50 --write_buffer_size=1MiB --benchmarks=queue:histogram,filluniquerandom,"
      "queue:pops=70:warmup=30,readseq");
  ASSERT_EQ(run.exit_code, 0) << run;
  EXPECT_EQ(FigureOf(run, "queue:histogram", "operations"), 50);
  EXPECT_GT(FigureOf(run, "queue:histogram", "p50"), 0);
  EXPECT_EQ(FigureOf(run, "queue:pops=70:warmup=30", "operations"), 70);
  EXPECT_EQ(FigureOf(run, "readseq", "operations"), 2000);
}

TEST_P(EachEngine, GrowsAStoreAndMeasuresItsLastHalf) {
  const ToolResult run = Bench("--benchmarks=growth --num=9001 --reads=1500 --bloom_bits=4");
  ASSERT_EQ(run.exit_code, 0) << run;
  EXPECT_EQ(FigureOf(run, "growth to 4500", "operations"), 4500);
  const auto last = [&](std::string_view name) { return FigureOf(run, "growth to 9001", name); };
  EXPECT_EQ(last("operations"), 4501);
  for (const char* name : {"cpu_nanos_per_key", "slowest_batch_seconds", "peak_memory_bytes",
                           "disk_bytes", "absent_nanos", "present_nanos", "open_seconds"}) {
    EXPECT_GT(last(name), 0) << name;
  }
  if (GetParam() != "lmdb") {
    EXPECT_GT(last("false_reads_per_1000"), 10);
  }
  if (GetParam() != "winnow") return;
  EXPECT_GT(last("tables"), 0);
  EXPECT_GT(last("index_memory_bytes"), 0);
  EXPECT_NEAR(last("filter_memory_bytes"), 4500, 2500);
}

TEST_P(EachEngine, KeepsToAMemoryBudgetOrRefusesIt) {
  const std::string arguments = "--num=30000 --write_buffer_size=16MiB --benchmarks=fillseq";
  const ToolResult run = Bench(Cat(arguments, " --memory_budget=2MiB"));
  if (GetParam() != "winnow") {
    EXPECT_THAT(run, IsRefusedWith("--memory_budget is only for winnow"));
    return;
  }
  EXPECT_LE(FigureOf(run, "fillseq", "reported_memory_bytes"), 2 << 20);
  EXPECT_GT(FigureOf(Bench(arguments), "fillseq", "reported_memory_bytes"), 2 << 20);
}

TEST(DbbenchGrowth, HasARowAtTenMillionAtEachDoublingAndForTheLastHalf) {
  using testing::ElementsAre;
  using tools::bench::GrowthSizes;
  constexpr uint64_t kM = 1'000'000;
  EXPECT_THAT(GrowthSizes(1000 * kM), ElementsAre(10 * kM, 20 * kM, 40 * kM, 80 * kM, 160 * kM,
                                                  320 * kM, 500 * kM, 1000 * kM));
  EXPECT_THAT(GrowthSizes(40 * kM), ElementsAre(10 * kM, 20 * kM, 40 * kM));
  EXPECT_THAT(GrowthSizes(15 * kM), ElementsAre(10 * kM, 15 * kM));
  EXPECT_THAT(GrowthSizes(10 * kM), ElementsAre(10 * kM));
  EXPECT_THAT(GrowthSizes(1), ElementsAre(1));
}

TEST(DbbenchGrowth, PrintsATableAndReplacesItsOwnStore) {
  const TempDirectory folder;
  for (int round = 0; round < 2; ++round) {
    const ToolResult run = Dbbench(Cat("--benchmarks=growth --num=3000 --db=", folder.path()));
    ASSERT_EQ(run.exit_code, 0) << run;
    EXPECT_THAT(run.out,
                ContainsRegex("3,000 URLs of 57 bytes.*keys +ns/key.*\n +1,500 .*\n +3,000 "));
  }
}

TEST_P(EachEngine, FindsWhatWasPutAndNothingElse) {
  const ToolResult run = Bench(
      "--num=5000 --benchmarks=filluniquerandom,readrandom,readseq,multireadrandom:miss_ratio=0.25,"
      "fillrandom,readreverse");
  EXPECT_EQ(FigureOf(run, "readrandom", "found"), 5000);
  EXPECT_EQ(FigureOf(run, "readseq", "operations"), 5000);
  EXPECT_NEAR(FigureOf(run, "multireadrandom:miss_ratio=0.25", "found"), 3750, 150);
  // fillrandom starts afresh, and draws with replacement: 1 - 1/e of the keys.
  EXPECT_NEAR(FigureOf(run, "readreverse", "operations"), 3160, 120);
}

TEST_P(EachEngine, CountsFalseReadsThatAgreeWithBlockReads) {
  if (GetParam() == "lmdb") GTEST_SKIP() << "LMDB has no filters";
  const ToolResult run = Bench(
      "--num=8000 --bloom_bits=4 --cache_size=0 --benchmarks=filluniquerandom,flush,readmissing");
  const double false_reads = FigureOf(run, "readmissing", "false_reads_per_1000");
  EXPECT_GT(false_reads, 30);
  EXPECT_NEAR(FigureOf(run, "readmissing", "block_reads_per_1000"), false_reads, false_reads / 10);
}

TEST_P(EachEngine, CountsItsLogAsWritten) {
  if (GetParam() == "lmdb") GTEST_SKIP() << "LMDB writes through a map";
  const ToolResult run = Bench("--num=2000 --write_buffer_size=8MiB --benchmarks=fillseq");
  EXPECT_THAT(FigureOf(run, "fillseq", "write_amplification"),
              testing::AllOf(testing::Gt(1), testing::Lt(1.5)));
}

TEST(Dbbench, PrintsTheLineThatDbBenchUsersParse) {
  const ToolResult run = Dbbench("--num=3000 --benchmarks=fillrandom,readmissing");
  EXPECT_EQ(run.err, "");
  EXPECT_THAT(run.out, ContainsRegex("\nreadmissing  : +[0-9.]+ micros/op [0-9]+ ops/sec [0-9.]+ "
                                     "seconds 3000 operations; \\(0 of 3000 found\\)\n"
                                     "  per 1,000 operations: [0-9.]+ false reads, [0-9.]+ block"));
  EXPECT_THAT(run.out, ContainsRegex("[0-9.]+ bits per key.* [0-9.]+ predicted, bound [0-9.]+\n"));
}

TEST(Dbbench, SnappyHalvesItsValues) {
  const auto disk_bytes = [](const char* compression) {
    const ToolResult run = Dbbench(Cat("--json --num=3000 --write_buffer_size=1MiB --benchmarks=",
                                       "fillseq,compact --compression_type=", compression));
    return FigureOf(run, "compact", "disk_bytes");
  };
  EXPECT_NEAR((disk_bytes("none") - disk_bytes("snappy")) / 3000, 47, 7);
}

TEST(Dbbench, SavesNoReadsWithoutFilters) {
  const ToolResult run =
      Dbbench("--json --num=3000 --bloom_bits=0 --benchmarks=filluniquerandom,flush,readmissing");
  EXPECT_EQ(FigureOf(run, "readmissing", "reads_saved_per_1000"), 0);
  EXPECT_GT(FigureOf(run, "readmissing", "false_reads_per_1000"), 950);
}

TEST(Dbbench, ColdReadsFindAnEmptyCache) {
  const ToolResult run = Dbbench(
      "--json --num=3000 --warmup=9000 --map_files=0 "
      "--benchmarks=fillseq,flush,readhot,readrandom:cold");
  EXPECT_EQ(FigureOf(run, "readhot", "block_reads_per_1000"), 0);
  EXPECT_GT(FigureOf(run, "readrandom:cold", "block_reads_per_1000"), 10);
}

TEST(Dbbench, DurationBoundsReadsButNotFills) {
  const ToolResult run = Dbbench(
      "--json --num=300 --reads=1 --duration=0.05 --benchmarks=fillseq,readrandom,readseq,ycsbe");
  EXPECT_EQ(FigureOf(run, "fillseq", "operations"), 300);
  for (const char* label : {"readrandom", "readseq", "ycsbe"}) {
    EXPECT_GE(FigureOf(run, label, "seconds"), 0.05);
  }
}

TEST(Dbbench, DeletedRangesCoverNoStoredKey) {
  const ToolResult run =
      Dbbench("--json --num=2000 --range_tombstones=700 --benchmarks=fillseq,deleteranges,readseq");
  EXPECT_EQ(FigureOf(run, "deleteranges", "operations"), 700);
  EXPECT_EQ(FigureOf(run, "readseq", "operations"), 2000);
}

TEST(Dbbench, CopesWithTinyWorkloads) {
  const ToolResult run = Dbbench(
      "--num=1 --threads=2 --key_size=1 --value_size=0 "
      "--benchmarks=readseq,fillsync,readhot,seekrandom,ycsbd,ycsbe,readreverse,deleterandom");
  EXPECT_EQ(run.exit_code, 0) << run;
  EXPECT_THAT(run.out, Not(ContainsRegex("nan|inf")));
}

TEST(Dbbench, WarnsWhenReadsNeverReachATable) {
  const ToolResult run = Dbbench("--num=10 --benchmarks=fillseq,readrandom,flush,readmissing");
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_THAT(run.err, HasSubstr("readrandom never reached a table"));
  EXPECT_THAT(run.err, Not(HasSubstr("readmissing")));
}

TEST(Dbbench, WritesAReportThatStandsAlone) {
  const TempDirectory folder;
  std::string engines;
  for (const std::string& engine : BuiltEngines()) engines += engine + ",";
  ASSERT_EQ(
      Dbbench(Cat("--num=2000 --engine=", engines, " --report=", folder / "r.html")).exit_code, 0);
  const std::string page = TextOf(folder / "r.html");
  for (const char* part : {"<h2>Throughput", "<h2>Latency", "<h2>False reads", "<polyline"}) {
    EXPECT_THAT(page, HasSubstr(part));
  }
  for (const std::string& engine : BuiltEngines()) EXPECT_THAT(page, HasSubstr("bar " + engine));
  EXPECT_THAT(page, Not(ContainsRegex("src=|href=|<script|nan")));
}

}  // namespace
}  // namespace winnow::test
