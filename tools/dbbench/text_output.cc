#include "absl/strings/str_format.h"
#include "tools/common/units.h"
#include "tools/dbbench/output.h"

namespace winnow::tools::bench {
namespace {

// The line that scripts written for db_bench expect.
std::string ResultLine(const Result& result) {
  const Figures& figures = result.figures;
  const Tally& tally = figures.tally;
  std::string line =
      absl::StrFormat("%-12s : %11.3f micros/op %.0f ops/sec %.3f seconds %d operations;",
                      result.step->label, figures.MicrosPerOperation(),
                      figures.OperationsPerSecond(), figures.seconds, tally.operations);
  if (const uint64_t bytes = tally.bytes_read + tally.bytes_written; bytes > 0) {
    absl::StrAppendFormat(&line, " %6.1f MB/s",
                          static_cast<double>(bytes) / (1 << 20) / figures.seconds);
  }
  if (tally.lookups > 0) line += Cat(" (", tally.found, " of ", tally.lookups, " found)");
  return line + "\n";
}

std::string ReadLines(const Result& result, const CountedReads& reads) {
  if (result.step->benchmark->action == Action::kSeekRange) {
    std::string lines = absl::StrFormat(
        "  per 1,000 operations: %.2f blocks touched, %.2f block reads, %.0f reads saved\n",
        reads.blocks_touched, reads.block_reads, reads.reads_saved);
    if (const std::optional<double> bits = result.figures.filters.range_bits_per_key) {
      absl::StrAppendFormat(&lines, "  range filters: %.2f bits per key\n", *bits);
    }
    return lines;
  }
  if (!result.step->benchmark->looks_up()) {
    return absl::StrFormat("  per 1,000 operations: %.2f block reads\n", reads.block_reads);
  }
  std::string lines = absl::StrFormat(
      "  per 1,000 operations: %.2f false reads, %.2f block reads, %.0f reads saved\n",
      reads.false_reads, reads.block_reads, reads.reads_saved);
  const FilterFigures& filters = result.figures.filters;
  if (!filters.bits_per_key) return lines;
  absl::StrAppendFormat(&lines, "  filters: %.2f bits per key", *filters.bits_per_key);
  if (filters.predicted_false_reads && filters.false_reads_bound) {
    absl::StrAppendFormat(&lines, "; per 1,000 absent keys %.2f predicted, bound %.2f",
                          *filters.predicted_false_reads, *filters.false_reads_bound);
  }
  return lines + "\n";
}

std::string GrowthLines(const Result& result, const GrowthFigures& growth) {
  const uint64_t keys = result.step->grows_to;
  const auto fixed = [](int decimals, std::optional<double> number) {
    return number ? absl::StrFormat("%.*f", decimals, *number) : "-";
  };
  const auto per_key = [&](uint64_t TableFigures::*bytes) {
    return growth.tables ? fixed(2, Ratio((*growth.tables).*bytes, keys)) : "-";
  };
  struct Column {
    const char* name;
    const char* unit;
    int width;
    std::string figure;
  };
  const Column columns[] = {
      {"", "keys", 13, FormatCount(keys)},
      {"seconds", "", 8, fixed(1, result.figures.seconds)},
      {"CPU", "ns/key", 7, fixed(0, growth.cpu_nanos_per_key)},
      {"slowest", "batch s", 8, fixed(3, growth.slowest_batch_seconds)},
      {"", "tables", 7, growth.tables ? Cat(growth.tables->count) : "-"},
      {"filters +", "indexes B/key", 14,
       Cat(per_key(&TableFigures::filter_bytes), " + ", per_key(&TableFigures::index_bytes))},
      {"peak", "memory", 11, FormatSize(result.figures.memory.measured)},
      {"", "on disk", 11, FormatSize(result.figures.disk_bytes)},
      {"absent", "ns", 7, fixed(0, growth.absent_nanos)},
      {"false reads", "per 1,000", 12, fixed(2, growth.false_reads)},
      {"present", "ns", 8, fixed(0, growth.present_nanos)},
      {"open", "s", 7, fixed(3, growth.open_seconds)}};
  std::string names;
  std::string units;
  std::string row;
  for (const Column& column : columns) {
    absl::StrAppendFormat(&names, "%*s", column.width, column.name);
    absl::StrAppendFormat(&units, "%*s", column.width, column.unit);
    absl::StrAppendFormat(&row, " %*s", column.width - 1, column.figure);
  }
  return Cat(result.step->grows_from == 0 ? Cat(names, "\n", units, "\n") : "", row, "\n");
}

}  // namespace

std::string SettingsText(const Run& run) {
  const StoreSettings& store = run.settings.store;
  const DataSettings& data = run.settings.data;
  const std::string filters =
      store.filter == FilterKind::kNone
          ? "none"
          : Cat(NameOf(store.filter), ", ", store.bits_per_key, " bits per key");
  std::string text = Cat("Keys:    ", run.contents.keys.description(), "\n");
  text += Cat("Values:  ", FormatSize(data.value_size), ", compression ratio ",
              data.compression_ratio, "\n");
  text += Cat("Store:   ", FormatSize(store.write_buffer_size), " write buffer, ",
              FormatSize(store.cache_size), " cache, compression ",
              CompressionName(store.compression), "\nFilters: ", filters, "\n");
  if (store.range_bits_per_key > 0) {
    text += Cat("Ranges:  filters of ", store.range_bits_per_key, " bits per key, in winnow\n");
  }
  if (store.large_values) {
    text += "Large:   the values go to winnow's value files, and to rocksdb's blob files\n";
  }
  if (store.memory_budget != 0) text += Cat("Budget:  ", FormatSize(store.memory_budget), "\n");
  if (!store.map_files) text += "Files:   not mapped\n";
#ifndef NDEBUG
  text += "Warning: this is not a release build, so its times mean little\n";
#endif
  return text;
}

std::string EngineHeading(const EngineType& engine) {
  std::string heading = Cat("\n--- ", engine.name, " ", engine.version(), " ");
  heading.resize(81, '-');
  return heading + "\n";
}

std::string ResultText(const Result& result) {
  const Benchmark& benchmark = *result.step->benchmark;
  if (benchmark.kind == Benchmark::Kind::kStats) return result.text;
  const Figures& figures = result.figures;
  if (figures.growth) return GrowthLines(result, *figures.growth);
  std::string text = ResultLine(result);
  if (figures.reads) text += ReadLines(result, *figures.reads);
  if (!benchmark.reads()) {
    text += Cat("  ", FormatSize(figures.disk_bytes), " on disk");
    if (figures.write_amplification) {
      absl::StrAppendFormat(&text, ", write amplification %.2f", *figures.write_amplification);
    }
    text += "\n";
  }
  if (figures.live_bytes) {
    absl::StrAppendFormat(&text, "  %s of live data, space amplification %.2f, at its peak %.2f\n",
                          FormatSize(*figures.live_bytes),
                          Ratio(figures.disk_bytes, *figures.live_bytes),
                          Ratio(figures.peak_disk_bytes, *figures.live_bytes));
  }
  if (figures.latency_micros) {
    text += "  micros:";
    for (size_t i = 0; i < kPercentiles.size(); ++i) {
      const double micros = (*figures.latency_micros)[i];
      absl::StrAppendFormat(&text, "%s %s %.*f", i == 0 ? "" : ",", ToAbsl(kPercentiles[i].name),
                            micros < 10    ? 2
                            : micros < 100 ? 1
                                           : 0,
                            micros);
    }
    text += "\n";
  }
  return text;
}

std::string MemoryText(const EngineResults& engine) {
  const MemoryPeaks peaks = engine.PeakMemory();
  if (peaks.measured == 0) return "";
  return Cat(
      "peak memory  : ", FormatSize(peaks.measured),
      peaks.reported ? Cat("; the engine's own stats say ", FormatSize(*peaks.reported)) : "",
      "\n");
}

std::string WarningFor(const Result& result) {
  if (!result.step->benchmark->reads()) return "";
  const Figures& figures = result.figures;
  if (!figures.checked) {
    return Cat(result.step->label,
               ": answers were not checked, since dbbench has no record of what this store holds");
  }
  if (!figures.reads || figures.reads->reached_table) return "";
  return Cat(result.step->label, " never reached a table, so it timed only the memtable; fill ",
             "more keys first, lower --write_buffer_size, or run flush");
}

}  // namespace winnow::tools::bench
