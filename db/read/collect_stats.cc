#include "db/read/collect_stats.h"

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "db/tree/filter_budget.h"

namespace winnow {
namespace {

template <typename Part, typename Whole>
double RatioOrZero(Part part, Whole whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

void AddCounters(const StoreCounters& counters, Stats& stats) {
  stats.user_bytes_written = counters.user_bytes;
  stats.log_bytes_written = counters.log_bytes;
  stats.flush_bytes_written = counters.flush_bytes;
  stats.compaction_bytes_written = counters.compaction_bytes;
  stats.value_bytes_written = counters.value_bytes;
  stats.flushes = counters.flushes;
  stats.compactions = counters.compactions;
  stats.stall_micros = counters.stall_micros;
  stats.damaged_filters = counters.damaged_filters;
  stats.writes = counters.writes;
  stats.changes_written = counters.changes;
  stats.log_syncs = counters.log_syncs;
  stats.writes_refused = counters.writes_refused.Sum();
  stats.transactions = counters.transactions;
  stats.transaction_conflicts = counters.transaction_conflicts;
}

void AddSlot(const ReaderSlot& slot, Stats& stats) {
  stats.keys_read += slot.keys_read;
  stats.keys_found += slot.keys_found;
  stats.iterators += slot.iterators;
  stats.prefix_filter_skips += slot.prefix_filter_skips;
  stats.value_reads += slot.value_reads;
  stats.range_filter_skips += slot.range_filter_skips + slot.range_filter_seek_skips;
  stats.remembered_false_positives += slot.remembered_false_positives;
  stats.block_reads += slot.block_reads + slot.scanned_blocks;
  stats.row_cache_hits += slot.row_cache_hits;
  stats.block_cache_hits = stats.row_cache_hits;
}

// `demands` are those of the run's tables. The probe share is left as the sum of their weights.
LevelStats DescribeRun(SortedRun run, std::span<const FilterDemand> demands,
                       const ProbeCounts& probes) {
  LevelStats level = {.tables = run.size(),
                      .bytes = TotalBytes(run),
                      .keys = TotalKeys(run),
                      .observed_false_positive_rate = RatioOrZero(
                          probes.false_positives, probes.false_positives + probes.negatives),
                      .filter_probes = probes.total(),
                      .filter_negatives = probes.negatives,
                      .filter_false_positives = probes.false_positives};
  double keys_in_range = 0;
  double false_positives = 0;
  for (size_t i = 0; i < run.size(); ++i) {
    level.filter_memory_bytes += run[i].filter_bytes();
    level.range_filter_memory_bytes += run[i].range_filter_bytes();
    level.probe_share += demands[i].weight();
    keys_in_range += demands[i].keys_in_range;
    false_positives += demands[i].keys_in_range * run[i].FalsePositiveRate();
  }
  level.bits_per_key = RatioOrZero(8 * level.filter_memory_bytes, level.keys);
  level.predicted_false_positive_rate = RatioOrZero(false_positives, keys_in_range);
  return level;
}

void AddTables(const ViewPublisher& views, const Version& version, double bits_per_key,
               Stats& stats) {
  const std::vector<FilterDemand> demands = FilterDemands(version);
  double all_weights = 0;
  for (const SortedRun run : version.AllRuns()) {
    const size_t place = stats.levels.size();
    LevelStats& level = stats.levels.emplace_back(DescribeRun(
        run, std::span(demands).subspan(stats.tables),
        place < version.runs.size() ? views.CountProbes(version.runs[place].id) : ProbeCounts()));
    level.level = static_cast<int>(place);
    all_weights += level.probe_share;
    stats.tables += level.tables;
    stats.table_bytes += level.bytes;
    stats.table_keys += level.keys;
    stats.filter_memory_bytes += level.filter_memory_bytes;
    stats.range_filter_memory_bytes += level.range_filter_memory_bytes;
    for (const TableRef& table : run)
      stats.index_memory_bytes += table->memory_bytes() + table.hint_bytes();
  }
  for (LevelStats& level : stats.levels)
    level.probe_share = RatioOrZero(level.probe_share, all_weights);
  stats.sorted_runs = stats.levels.size();
  stats.quarantined_tables = version.quarantine.size();
  stats.filter_bits_per_key = RatioOrZero(8 * stats.filter_memory_bytes, stats.table_keys);
  stats.predicted_false_reads = PredictFalseReads(demands, 1);
  stats.false_reads_at_half_memory = PredictFalseReads(demands, 0.5);
  stats.false_reads_at_twice_memory = PredictFalseReads(demands, 2);
  stats.false_reads_bound =
      FalseReadsBound(demands, std::max(bits_per_key, stats.filter_bits_per_key));
}

}  // namespace

Stats CollectStats(const ViewPublisher& views, const StoreCounters& counters, double bits_per_key) {
  Stats stats;
  AddCounters(counters, stats);
  views.ForEachSlot([&](const ReaderSlot& slot) { AddSlot(slot, stats); });
  const ProbeCounts probes = views.CountProbes(std::nullopt);
  stats.filter_probes = probes.total();
  stats.filter_negatives = probes.negatives;
  stats.filter_false_positives = probes.false_positives;
  if (const std::shared_ptr<const ReadView> view = views.Current()) {
    for (const auto& memtable : view->memtables) {
      stats.memtable_memory_bytes += memtable->memory_bytes();
    }
    AddTables(views, view->tree->version(), bits_per_key, stats);
    for (const ValueFileRef& file : view->values->files()) {
      ++stats.value_files;
      stats.value_file_bytes += file->size();
      stats.value_file_dead_bytes += file.dead_bytes();
    }
  }
  return stats;
}

}  // namespace winnow
