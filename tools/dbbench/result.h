// What dbbench measured.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/common/units.h"
#include "tools/dbbench/engine.h"
#include "tools/dbbench/meters.h"
#include "tools/dbbench/worker.h"

namespace winnow::tools::bench {

struct Percentile {
  std::string_view name;
  double percent;
};
inline constexpr std::array<Percentile, 6> kPercentiles = {
    {{"p50", 50}, {"p90", 90}, {"p99", 99}, {"p99.9", 99.9}, {"p99.99", 99.99}, {"max", 100}}};

// The cost of some reads: the timed ones, or the next ones if counting would have slowed them.
struct CountedReads {
  uint64_t operations = 0;
  bool reached_table = false;
  // For each 1,000 operations.
  double false_reads = 0;
  double block_reads = 0;
  double blocks_touched = 0;  // Whether they were cached or not.
  double reads_saved = 0;
};

// One row of the growth run.
struct GrowthFigures {
  double cpu_nanos_per_key = 0;
  double slowest_batch_seconds = 0;
  std::optional<TableFigures> tables = {};
  double absent_nanos = 0;
  std::optional<double> false_reads = {};  // For each 1,000 absent keys.
  double open_seconds = 0;
  double present_nanos = 0;
};

// Of one benchmark on one engine. Plain data, so that it can cross a pipe.
struct Figures {
  double OperationsPerSecond() const { return Ratio(tally.operations, seconds); }
  // As in db_bench, this is one thread's time for one of its operations.
  double MicrosPerOperation() const { return Ratio(1e6 * threads, OperationsPerSecond()); }

  int threads = 1;
  double seconds = 0;
  Tally tally = {};
  std::optional<std::array<double, kPercentiles.size()>> latency_micros = {};
  std::optional<CountedReads> reads = {};
  std::optional<GrowthFigures> growth = {};
  FilterFigures filters = {};
  std::optional<double> write_amplification = {};
  uint64_t disk_bytes = 0;
  // These two are only of a step that was given --rounds.
  std::optional<uint64_t> live_bytes = {};
  uint64_t peak_disk_bytes = 0;
  MemoryPeaks memory = {};
  bool checked = true;  // Whether the right answers were known.
};

struct Result {
  const Step* step = nullptr;
  Figures figures = {};
  std::string text = {};  // Of `stats`.
};

struct EngineResults {
  MemoryPeaks PeakMemory() const {
    MemoryPeaks peaks;
    for (const Result& result : results) peaks.Raise(result.figures.memory);
    return peaks;
  }

  const EngineType* engine = nullptr;
  std::vector<Result> results = {};  // One for each step.
};

}  // namespace winnow::tools::bench
