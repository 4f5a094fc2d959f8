// The one list of a store's statistics, from which every form of them is made.
#include <charconv>
#include <span>
#include <string>
#include <utility>

#include "util/status.h"
#include "winnow/stats.h"

namespace winnow {
namespace {

enum class Measure {
  kGauge,
  kCount,   // It only grows.
  kMicros,  // It only grows, and Prometheus wants it in seconds.
};
using enum Measure;

template <typename Struct>
struct StatisticRow {
  std::variant<uint64_t, double> ValueIn(const Struct& from) const {
    return std::visit([&](auto member) -> std::variant<uint64_t, double> { return from.*member; },
                      field);
  }

  std::string_view name;
  std::variant<uint64_t Struct::*, double Struct::*> field;
  Measure measure;
  std::string_view help;
  std::string_view metric = name;  // Prometheus wants the unit last.
};

#define FIELD(Struct, name) #name, &Struct::name

constexpr StatisticRow<Stats> kStoreRows[] = {
    {FIELD(Stats, keys_read), kCount, "Keys that were looked up."},
    {FIELD(Stats, keys_found), kCount, "Keys that were looked up and found."},
    {FIELD(Stats, iterators), kCount, "Iterators that were made."},
    {FIELD(Stats, writes), kCount, "Calls that changed the store."},
    {FIELD(Stats, changes_written), kCount, "Puts and deletes in those calls."},
    {FIELD(Stats, writes_refused), kCount, "Conditional writes whose expectations failed."},
    {FIELD(Stats, transactions), kCount, "Transactions that succeeded."},
    {FIELD(Stats, transaction_conflicts), kCount, "Runs of a transaction that were repeated."},
    {FIELD(Stats, log_syncs), kCount, "Syncs of the log."},

    {FIELD(Stats, filter_probes), kCount, "Probes of table filters."},
    {FIELD(Stats, filter_negatives), kCount, "Probes that saved a read."},
    {FIELD(Stats, filter_false_positives), kCount, "Probes that caused a false read."},
    {FIELD(Stats, remembered_false_positives), kCount, "False positives that cost no read."},
    {FIELD(Stats, prefix_filter_skips), kCount, "Tables that prefix scans skipped."},
    {FIELD(Stats, range_filter_skips), kCount, "Tables that bounded scans skipped."},
    {FIELD(Stats, row_cache_hits), kCount, "Keys that were found in the row cache."},
    {FIELD(Stats, block_cache_hits), kCount, "The same as row_cache_hits."},
    {FIELD(Stats, block_reads), kCount, "Segments of tables that were read."},
    {FIELD(Stats, value_reads), kCount, "Values that were read from value files."},
    {FIELD(Stats, filter_bits_per_key), kGauge, "Bits of filter for each key in a table."},
    {FIELD(Stats, predicted_false_reads), kGauge, "False reads expected for each absent key."},
    {FIELD(Stats, false_reads_bound), kGauge, "The fewest that any filters could give."},
    {FIELD(Stats, false_reads_at_half_memory), kGauge, "False reads with half the filter memory."},
    {FIELD(Stats, false_reads_at_twice_memory), kGauge,
     "False reads with twice the filter memory."},

    {FIELD(Stats, user_bytes_written), kCount, "Bytes of keys and values written.",
     "user_written_bytes"},
    {FIELD(Stats, log_bytes_written), kCount, "Bytes written to the log.", "log_written_bytes"},
    {FIELD(Stats, flush_bytes_written), kCount, "Bytes written by flushes.", "flush_written_bytes"},
    {FIELD(Stats, compaction_bytes_written), kCount, "Bytes written by compactions.",
     "compaction_written_bytes"},
    {FIELD(Stats, value_bytes_written), kCount, "Bytes written to value files.",
     "value_written_bytes"},
    {FIELD(Stats, flushes), kCount, "Memtables that became tables."},
    {FIELD(Stats, compactions), kCount, "Merges and moves of tables."},
    {FIELD(Stats, stall_micros), kMicros, "Time that writers were held back.", "stall_seconds"},
    {FIELD(Stats, damaged_filters), kCount, "Filters that were found damaged."},
    {FIELD(Stats, compaction_backlog_bytes), kGauge, "Bytes that are due to be merged."},
    {FIELD(Stats, quarantined_tables), kGauge, "Tables that compaction could not read."},

    {FIELD(Stats, sorted_runs), kGauge, "Sorted runs in the tree."},
    {FIELD(Stats, tables), kGauge, "Tables in the tree."},
    {FIELD(Stats, table_bytes), kGauge, "Bytes of the tables."},
    {FIELD(Stats, table_keys), kGauge, "Keys in the tables, dead ones included."},
    {FIELD(Stats, value_files), kGauge, "Files of large values."},
    {FIELD(Stats, value_file_bytes), kGauge, "Bytes of the value files."},
    {FIELD(Stats, value_file_dead_bytes), kGauge, "Bytes of them that no table needs."},
    {FIELD(Stats, filter_memory_bytes), kGauge, "Memory of the table filters."},
    {FIELD(Stats, range_filter_memory_bytes), kGauge, "Memory of the range filters."},
    {FIELD(Stats, index_memory_bytes), kGauge, "Memory of the table indexes."},
    {FIELD(Stats, memtable_memory_bytes), kGauge, "Memory of the memtables."},
    {FIELD(Stats, block_cache_memory_bytes), kGauge, "Memory of the row cache."},
};

// A run's counts are gauges, since another run may come to have its place.
constexpr StatisticRow<LevelStats> kRunRows[] = {
    {FIELD(LevelStats, tables), kGauge, "Tables in the run."},
    {FIELD(LevelStats, bytes), kGauge, "Bytes of the run's tables."},
    {FIELD(LevelStats, keys), kGauge, "Keys in the run's tables."},
    {FIELD(LevelStats, filter_memory_bytes), kGauge, "Memory of the run's filters."},
    {FIELD(LevelStats, range_filter_memory_bytes), kGauge, "Memory of the run's range filters."},
    {FIELD(LevelStats, bits_per_key), kGauge, "Bits of filter for each of the run's keys."},
    {FIELD(LevelStats, predicted_false_positive_rate), kGauge,
     "That of the run's filters, by their model."},
    {FIELD(LevelStats, observed_false_positive_rate), kGauge,
     "That of the run's filters, as counted."},
    {FIELD(LevelStats, filter_probes), kGauge, "Probes of the run's filters."},
    {FIELD(LevelStats, filter_negatives), kGauge, "Those that saved a read."},
    {FIELD(LevelStats, filter_false_positives), kGauge, "Those that caused a false read."},
    {FIELD(LevelStats, probe_share), kGauge, "The run's share of the probes that find nothing."},
};

#undef FIELD

template <typename Struct>
std::vector<Statistic> ListStatistics(std::span<const StatisticRow<Struct>> rows,
                                      const Struct& from) {
  std::vector<Statistic> statistics;
  statistics.reserve(rows.size());
  for (const auto& row : rows) statistics.push_back({row.name, row.help, row.ValueIn(from)});
  return statistics;
}

// Appends the two lines that announce a metric, and returns its name.
template <typename Struct>
std::string BeginMetric(std::string_view group, const StatisticRow<Struct>& row,
                        std::string& text) {
  const bool is_gauge = row.measure == kGauge;
  std::string name = Cat("winnow_", group, row.metric, is_gauge ? "" : "_total");
  text +=
      Cat("# HELP ", name, " ", row.help, "\n# TYPE ", name, is_gauge ? " gauge\n" : " counter\n");
  return name;
}

template <typename Struct>
std::string SampleOf(const StatisticRow<Struct>& row, const Struct& from) {
  auto value = row.ValueIn(from);
  if (row.measure == kMicros) value = static_cast<double>(std::get<uint64_t>(value)) / 1e6;
  char digits[32];
  return {
      digits,
      std::visit([&](auto number) { return std::to_chars(digits, std::end(digits), number).ptr; },
                 value)};
}

}  // namespace

std::vector<Statistic> StatisticsOf(const Stats& stats) {
  return ListStatistics<Stats>(kStoreRows, stats);
}

std::vector<Statistic> StatisticsOf(const LevelStats& run) {
  return ListStatistics<LevelStats>(kRunRows, run);
}

std::string ToPrometheus(const Stats& stats) {
  std::string text;
  for (const auto& row : kStoreRows) {
    const std::string name = BeginMetric("", row, text);
    text += Cat(name, " ", SampleOf(row, stats), "\n");
  }
  for (const auto& row : kRunRows) {
    const std::string name = BeginMetric("level_", row, text);
    for (const LevelStats& run : stats.levels) {
      text += Cat(name, "{level=\"", run.level, "\"} ", SampleOf(row, run), "\n");
    }
  }
  return text;
}

}  // namespace winnow
