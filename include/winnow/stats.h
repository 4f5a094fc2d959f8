// What a store can tell about itself: DB::GetStats and DB::Explain.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/time/time.h"

namespace winnow {

// One sorted run.
struct LevelStats {
  int level = 0;  // Its place in the stack of runs, from 0 for the newest.
  uint64_t tables = 0;
  uint64_t bytes = 0;
  uint64_t keys = 0;  // Distinct in each table, deleted and expired ones included.
  uint64_t filter_memory_bytes = 0;
  double bits_per_key = 0;
  // The chance that one probe of this run says "maybe" for a key that the table lacks: by the
  // loaded filters' model, and as counted since Open (0 until such a key has been probed).
  double predicted_false_positive_rate = 0;
  double observed_false_positive_rate = 0;
  // These, and the observed rate, count only while the run is among the 15 oldest.
  uint64_t filter_probes = 0;
  uint64_t filter_negatives = 0;
  uint64_t filter_false_positives = 0;
  // Its share, from 0 to 1, of the probes that find nothing, by which filters get their widths.
  double probe_share = 0;
  uint64_t range_filter_memory_bytes = 0;
};

// Counts run from Open.
struct Stats {
  // Point lookups' probes of table filters. A table with no filter loaded says "maybe".
  uint64_t filter_probes = 0;
  uint64_t filter_negatives = 0;        // The filter said "absent", and saved a read.
  uint64_t filter_false_positives = 0;  // It said "maybe", and the table lacked the key.
  uint64_t prefix_filter_skips = 0;     // Tables that prefix scans did not have to read.
  uint64_t damaged_filters = 0;

  // Segments of tables that lookups and iterators read, and lookups that the row cache answered.
  uint64_t block_reads = 0;
  uint64_t block_cache_hits = 0;

  uint64_t filter_memory_bytes = 0;  // Table filters as allocated.
  uint64_t index_memory_bytes = 0;
  uint64_t memtable_memory_bytes = 0;
  uint64_t block_cache_memory_bytes = 0;

  uint64_t table_keys = 0;  // The sum of the runs' keys.
  double filter_bits_per_key = 0;
  // False reads for each absent key that is spread like the stored ones: as the loaded filters
  // predict, and the least that any filters could give this tree for the budget, or for
  // the memory in use if that is more: 2^(H - b).
  double predicted_false_reads = 0;
  double false_reads_bound = 0;

  uint64_t user_bytes_written = 0;  // Keys and values.
  uint64_t log_bytes_written = 0;
  uint64_t flush_bytes_written = 0;
  uint64_t compaction_bytes_written = 0;
  uint64_t flushes = 0;
  uint64_t compactions = 0;
  uint64_t stall_micros = 0;

  // Each sorted run, from the newest to the oldest. A store with no table has none.
  std::vector<LevelStats> levels = {};

  // Tables that compaction could not read, and goes on without. Each is a run, after the others.
  uint64_t quarantined_tables = 0;
  // The time by which keys expire. None while the store has no key that can.
  std::optional<absl::Time> time = {};

  uint64_t keys_read = 0;  // By any lookup, those of conditional writes included.
  uint64_t keys_found = 0;
  uint64_t iterators = 0;
  uint64_t writes = 0;           // Calls that changed something.
  uint64_t changes_written = 0;  // The puts and deletes in them.
  uint64_t writes_refused = 0;   // Conditional writes whose expectations did not hold.
  uint64_t transactions = 0;     // Those that succeeded.
  uint64_t transaction_conflicts = 0;
  uint64_t log_syncs = 0;
  // The bytes in sorted runs that are due to be merged into older ones.
  uint64_t compaction_backlog_bytes = 0;

  uint64_t value_files = 0;
  uint64_t value_file_bytes = 0;
  uint64_t value_file_dead_bytes = 0;  // Those of them that no table needs any more.
  uint64_t value_bytes_written = 0;    // To value files, by writes and by compactions.
  uint64_t value_reads = 0;            // Values that lookups and iterators read from them.

  uint64_t range_filter_memory_bytes = 0;
  uint64_t range_filter_skips = 0;  // Tables that bounded scans did not have to read.
  // False positives that were remembered, and so cost no read. They count as `filter_negatives`.
  uint64_t remembered_false_positives = 0;
  // What `predicted_false_reads` would be with other memory for the filters.
  double false_reads_at_half_memory = 0;
  double false_reads_at_twice_memory = 0;
  // Keys that were found with no search of a table. They count as `block_cache_hits`.
  uint64_t row_cache_hits = 0;

  uint64_t sorted_runs = 0;
  uint64_t tables = 0;
  uint64_t table_bytes = 0;
};

// One number of Stats or of LevelStats, for a program that shows them all.
struct Statistic {
  std::string_view name;  // That of its field. It ends in a NUL, as `help` does.
  std::string_view help;
  std::variant<uint64_t, double> value;
};
std::vector<Statistic> StatisticsOf(const Stats& stats);
std::vector<Statistic> StatisticsOf(const LevelStats& run);

// In Prometheus's text exposition format. Every metric's name starts with "winnow_".
std::string ToPrometheus(const Stats& stats);

struct RangeEstimate {
  uint64_t keys = 0;
  uint64_t bytes = 0;  // On disk, or in memory for what is not yet flushed.
};

// The way that one lookup took, from the newest data to the oldest.
struct Explanation {
  enum class Outcome : uint8_t {
    kOutOfRange,     // No table of this sorted run spans the key.
    kFilteredOut,    // The filter said "absent".
    kFalsePositive,  // The filter said "maybe", or there is none, and the key was not there.
    kTooNew,         // The key is there, but only in versions newer than the snapshot.
    kFound,
    kDeleted,  // By Delete or DeleteRange.
    kExpired,
    kClaimed,  // By a claim that is not committed.
  };
  enum class Source : uint8_t { kNoRead, kCache, kDisk };

  struct Step {
    int level = -1;         // The run's place in Stats::levels, or -1 for a memtable.
    std::string name = {};  // "memtable", a table's file name, or "9 tables" if out of their range.
    Outcome outcome = Outcome::kOutOfRange;
    Source source = Source::kNoRead;  // Where the data block came from.
    std::string filter = {};          // Such as "ribbon, 13 columns".
    double false_positive_rate = 0;   // Predicted for that filter.
  };

  bool found = false;
  std::vector<Step> steps = {};
  std::string value_file = {};  // The name of the file that holds the value, if it is a large one.
};

}  // namespace winnow
