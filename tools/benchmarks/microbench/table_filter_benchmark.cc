// The filters that tables embed, built and probed as the store does it.
#include <array>

#include "filter/table_filter.h"
#include "tools/benchmarks/microbench/workload.h"

namespace winnow::microbench {
namespace {

constexpr int kStoredColumns = 20;
constexpr int kLoadedColumns = 10;
constexpr size_t kRuns = 5;

std::vector<uint64_t> HashesFrom(uint64_t first, size_t count) {
  std::vector<uint64_t> hashes(count);
  for (uint64_t& hash : hashes) hash = Mix(first++);
  return hashes;
}

void TableFilterBuild(benchmark::State& state, TableFilterKind kind) {
  const std::vector<uint64_t> hashes = HashesFrom(0, static_cast<size_t>(state.range(0)));
  TableFilterSpec spec = {.kind = kind, .ribbon_columns = kStoredColumns};
  for ([[maybe_unused]] auto iteration : state) {
    std::vector<uint64_t> unsorted = hashes;
    ++spec.seed;
    if (!Require(state, BuildTableFilter(unsorted, spec).status())) return;
  }
  ReportTimeEach(state, "per_key", hashes.size());
}
BENCHMARK_CAPTURE(TableFilterBuild, ribbon, TableFilterKind::kRibbon)->Arg(30'000)->Arg(500'000);
BENCHMARK_CAPTURE(TableFilterBuild, bloom, TableFilterKind::kBloom)->Arg(30'000)->Arg(500'000);

// A lookup of an absent key starts a probe in each of five tables, then finishes them all.
void TableFilterProbe(benchmark::State& state, TableFilterKind kind, InstructionSet set) {
  const auto keys = static_cast<size_t>(state.range(0));
  const auto tables = static_cast<size_t>(state.range(1));
  std::vector<uint64_t> hashes = HashesFrom(0, keys);
  const int columns = kind == TableFilterKind::kRibbon ? kLoadedColumns : 1;
  // Each run has a seed of its own, and its tables are copies in different memory.
  std::array<std::string, kRuns> blocks;
  for (size_t run = 0; run < kRuns; ++run) {
    const auto block =
        BuildTableFilter(hashes, {.kind = kind, .ribbon_columns = kStoredColumns, .seed = run});
    if (!Require(state, block.status())) return;
    blocks[run] = *block;
  }
  std::vector<TableFilter> filters;
  while (filters.size() < tables) {
    auto filter = TableFilter::Load(blocks[filters.size() % kRuns], columns, set);
    if (!Require(state, filter.status())) return;
    filters.push_back(*std::move(filter));
  }

  constexpr size_t kLookups = 100'000;
  uint64_t next_key = keys;
  uint64_t maybes = 0;
  for ([[maybe_unused]] auto iteration : state) {
    for (size_t lookup = 0; lookup < kLookups; ++lookup) {
      const uint64_t hash = Mix(next_key++);
      const TableFilter* runs = &filters[Reduce(hash, tables / kRuns) * kRuns];
      std::array<TableFilter::Probe, kRuns> probes;
      for (size_t run = 0; run < kRuns; ++run) probes[run] = runs[run].Start(hash);
      for (size_t run = 0; run < kRuns; ++run) maybes += runs[run].Finish(probes[run]);
    }
  }
  ReportTimeEach(state, "per_probe", kRuns * kLookups);
  state.counters["maybe_percent"] = 100 * Ratio(maybes, (next_key - keys) * kRuns);
  state.counters["bits_per_key"] =
      8 * Ratio(TableFilterInfo::Parse(blocks[0])->MemoryBytes(columns), keys);
}

void InAndOutOfCache(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"keys", "tables"})->Args({30'000, 5})->Args({500'000, 100});
}
BENCHMARK_CAPTURE(TableFilterProbe, ribbon, TableFilterKind::kRibbon, BestInstructionSet())
    ->Apply(InAndOutOfCache);
BENCHMARK_CAPTURE(TableFilterProbe, bloom, TableFilterKind::kBloom, BestInstructionSet())
    ->Apply(InAndOutOfCache);
BENCHMARK_CAPTURE(TableFilterProbe, ribbon_portable, TableFilterKind::kRibbon,
                  InstructionSet::kPortable)
    ->Apply(InAndOutOfCache);
BENCHMARK_CAPTURE(TableFilterProbe, bloom_portable, TableFilterKind::kBloom,
                  InstructionSet::kPortable)
    ->Apply(InAndOutOfCache);

}  // namespace
}  // namespace winnow::microbench
