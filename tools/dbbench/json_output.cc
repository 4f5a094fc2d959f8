#include "tools/common/json.h"
#include "tools/dbbench/output.h"

namespace winnow::tools::bench {
namespace {

Json SettingsJson(const Run& run) {
  Json json;
  const DataSettings& data = run.settings.data;
  const StoreSettings& store = run.settings.store;
  json.Field("num", run.contents.keys.count());
  if (data.keys_file.empty()) {
    json.Field("key_shape", NameOf(data.key_shape));
    if (HasDigits(data.key_shape)) json.Field("key_size", data.key_size);
  } else {
    json.Bytes("keys_file", data.keys_file);
  }
  json.Field("value_size", data.value_size)
      .Field("compression_ratio", data.compression_ratio)
      .Field("compression_type", CompressionName(store.compression))
      .Field("filter", NameOf(store.filter))
      .Field("bloom_bits", store.bits_per_key)
      .Field("range_bits_per_key", store.range_bits_per_key)
      .Field("large_value_bytes", store.large_value_bytes)
      .Field("cache_size", store.cache_size)
      .Field("write_buffer_size", store.write_buffer_size)
      .Field("seed", run.settings.seed);
  if (store.memory_budget != 0) json.Field("memory_budget", store.memory_budget);
  json.Field("map_files", store.map_files);
  return json;
}

void WriteMemory(Json& json, const MemoryPeaks& peaks) {
  json.Field("peak_memory_bytes", peaks.measured);
  json.Field("reported_memory_bytes", peaks.reported);
}

void WriteTimes(Json& json, const Figures& figures) {
  json.Field("threads", figures.threads)
      .Field("operations", figures.tally.operations)
      .Field("seconds", figures.seconds)
      .Field("ops_per_second", figures.OperationsPerSecond())
      .Field("micros_per_op", figures.MicrosPerOperation());
  if (!figures.latency_micros) return;
  Json latency;
  for (size_t i = 0; i < kPercentiles.size(); ++i) {
    latency.Field(kPercentiles[i].name, (*figures.latency_micros)[i]);
  }
  json.Field("latency_micros", latency);
}

void WriteReads(Json& json, const Benchmark& benchmark, const Figures& figures) {
  json.Field("lookups", figures.tally.lookups)
      .Field("found", figures.tally.found)
      .Field("checked", figures.checked);
  if (!figures.reads) return;
  const CountedReads& reads = *figures.reads;
  json.Field("counted_operations", reads.operations)
      .Field("block_reads_per_1000", reads.block_reads)
      .Field("blocks_touched_per_1000", reads.blocks_touched);
  if (benchmark.looks_up()) json.Field("false_reads_per_1000", reads.false_reads);
  if (benchmark.looks_up() || benchmark.action == Action::kSeekRange) {
    json.Field("reads_saved_per_1000", reads.reads_saved);
  }
}

void WriteGrowth(Json& json, const Step& step, const GrowthFigures& growth) {
  json.Field("keys", step.grows_to)
      .Field("cpu_nanos_per_key", growth.cpu_nanos_per_key)
      .Field("slowest_batch_seconds", growth.slowest_batch_seconds)
      .Field("absent_nanos", growth.absent_nanos)
      .Field("false_reads_per_1000", growth.false_reads)
      .Field("present_nanos", growth.present_nanos)
      .Field("open_seconds", growth.open_seconds);
  if (!growth.tables) return;
  json.Field("tables", growth.tables->count)
      .Field("filter_memory_bytes", growth.tables->filter_bytes)
      .Field("index_memory_bytes", growth.tables->index_bytes);
}

void WriteResult(Json& json, const Result& result) {
  const Benchmark& benchmark = *result.step->benchmark;
  const Figures& figures = result.figures;
  json.Field("label", result.step->label).Field("benchmark", benchmark.name);
  if (benchmark.kind == Benchmark::Kind::kStats) {
    json.Field("text", result.text);
  } else {
    WriteTimes(json, figures);
    WriteMemory(json, figures.memory);
  }
  if (benchmark.reads()) WriteReads(json, benchmark, figures);
  if (figures.growth) WriteGrowth(json, *result.step, *figures.growth);
  json.Field("filter_bits_per_key", figures.filters.bits_per_key)
      .Field("predicted_false_reads_per_1000", figures.filters.predicted_false_reads)
      .Field("false_reads_bound_per_1000", figures.filters.false_reads_bound)
      .Field("range_filter_bits_per_key", figures.filters.range_bits_per_key)
      .Field("write_amplification", figures.write_amplification)
      .Field("disk_bytes", figures.disk_bytes);
  if (!figures.live_bytes) return;
  json.Field("live_bytes", *figures.live_bytes)
      .Field("space_amplification", Ratio(figures.disk_bytes, *figures.live_bytes))
      .Field("peak_space_amplification", Ratio(figures.peak_disk_bytes, *figures.live_bytes));
}

}  // namespace

std::string RunAsJson(const Run& run) {
  std::vector<Json> engines;
  for (const EngineResults& engine : run.engines) {
    Json& json = engines.emplace_back();
    json.Field("engine", engine.engine->name).Field("version", engine.engine->version());
    WriteMemory(json, engine.PeakMemory());
    std::vector<Json> results;
    for (const Result& result : engine.results) WriteResult(results.emplace_back(), result);
    json.Field("results", results);
  }
  return Json().Field("settings", SettingsJson(run)).Field("engines", engines).Text();
}

}  // namespace winnow::tools::bench
