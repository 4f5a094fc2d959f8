#include "tools/dbbench/benchmarks.h"

namespace winnow::tools::bench {

std::span<const Benchmark> AllBenchmarks() {
  using enum Action;
  using enum Benchmark::Kind;
  using enum Distribution;
  // clang-format off
  static constexpr Benchmark kAll[] = {
      {.name = "fillseq", .kind = kFill, .action = kPut, .distribution = kSorted, .batch_size = 1},
      {.name = "fillrandom", .kind = kFill, .action = kPut, .batch_size = 1},
      {.name = "filluniquerandom", .kind = kFill, .action = kPut, .distribution = kShuffled,
       .batch_size = 1},
      {.name = "fillbatch", .kind = kFill, .action = kPut, .distribution = kSorted,
       .batch_size = 1000},
      {.name = "fillsync", .kind = kFill, .action = kPut, .distribution = kShuffled,
       .batch_size = 1, .sync = true},
      {.name = "fillifabsent", .kind = kFill, .action = kPutIfAbsent, .distribution = kShuffled},
      {.name = "seenset", .kind = kFill, .action = kPutIfAbsent, .distribution = kShuffled,
       .batch_size = 1, .repeats_keys = true},
      {.name = "overwrite", .kind = kWrite, .action = kPut, .batch_size = 1},
      {.name = "deleterandom", .kind = kWrite, .action = kDelete, .batch_size = 1},
      {.name = "deleteranges", .kind = kWrite, .action = kDeleteRange, .distribution = kShuffled},
      {.name = "readrandom"},
      {.name = "readmissing", .action = kGetAbsent},
      {.name = "readhot", .distribution = kShuffled, .hot_keys = 5000},
      {.name = "multireadrandom", .batch_size = 64},
      {.name = "readwhilewriting", .background_writer = true},
      {.name = "readrandomwriterandom", .write_percent = 10, .sized_by_writes = true},
      {.name = "updaterandom", .write_percent = 100, .write_action = kReadModifyWrite,
       .sized_by_writes = true},
      {.name = "readseq", .kind = kScan},
      {.name = "readreverse", .kind = kScan, .reverse = true},
      {.name = "seekrandom", .action = kSeek, .fewest_entries = 10, .most_entries = 10},
      {.name = "seekrandomwhilewriting", .action = kSeek, .fewest_entries = 10, .most_entries = 10,
       .background_writer = true},
      {.name = "emptyranges", .action = kSeekRange},
      {.name = "nearranges", .action = kSeekRange, .beside_keys = true},
      {.name = "ycsba", .distribution = kZipfian, .write_percent = 50},
      {.name = "ycsbb", .distribution = kZipfian, .write_percent = 5},
      {.name = "ycsbc", .distribution = kZipfian},
      {.name = "ycsbd", .distribution = kLatest, .write_percent = 5, .write_action = kInsert},
      {.name = "ycsbe", .action = kSeek, .distribution = kZipfian, .write_percent = 5,
       .write_action = kInsert, .fewest_entries = 1, .most_entries = 100},
      {.name = "ycsbf", .distribution = kZipfian, .write_percent = 50,
       .write_action = kReadModifyWrite},
      {.name = "transactrandom", .write_percent = 100, .write_action = kTransact},
      {.name = "queue", .kind = kQueue},
      {.name = "growth", .kind = kGrowth},
      {.name = "fillurls", .kind = kGrowth, .growth = Benchmark::Growth::kAtOnce},
      {.name = "loadurls", .kind = kGrowth, .growth = Benchmark::Growth::kByLoad},
      {.name = "flush", .kind = kFlush},
      {.name = "compact", .kind = kCompact},
      {.name = "stats", .kind = kStats},
  };
  // clang-format on
  return kAll;
}

const Benchmark* FindBenchmark(std::string_view name) {
  for (const Benchmark& benchmark : AllBenchmarks()) {
    if (benchmark.name == name) return &benchmark;
  }
  return nullptr;
}

}  // namespace winnow::tools::bench
