#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/units.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {
namespace {

// A level that holds anything gets at least one mark.
std::string SizeBar(uint64_t bytes, uint64_t largest_bytes) {
  constexpr double kWidth = 14;
  return std::string(static_cast<size_t>(std::ceil(Ratio(bytes, largest_bytes) * kWidth)), '#');
}

constexpr char kLevelRow[] = "%5s %-14s %6s %10s %13s %10s %6s";

std::string LevelRow(const std::string& name, const std::string& bar, const LevelStats& level) {
  return absl::StrFormat(kLevelRow, name, bar, FormatCount(level.tables), FormatSize(level.bytes),
                         FormatCount(level.keys), FormatSize(level.filter_memory_bytes),
                         absl::StrFormat("%.1f", level.bits_per_key));
}

void PrintLevels(const Stats& stats) {
  const uint64_t largest_bytes = std::ranges::max(stats.levels, {}, &LevelStats::bytes).bytes;
  Stdout().Line(absl::StrFormat("%70s %9s", "bits", "false"));
  Stdout().Line(
      absl::StrFormat(kLevelRow, "level", "", "tables", "size", "keys", "filters", "/key"),
      " positives");
  for (auto level = stats.levels.begin(); level != stats.levels.end(); ++level) {
    if (level->tables > 0) {
      const double rate = level->predicted_false_positive_rate;
      Stdout().Line(LevelRow(Cat(level->level), SizeBar(level->bytes, largest_bytes), *level),
                    absl::StrFormat(" %9s", rate < 1e-6 ? "<0.0001%" : FormatPercent(rate)));
      continue;
    }
    const int first = level->level;
    while (level + 1 != stats.levels.end() && level[1].tables == 0) ++level;
    Stdout().Line(absl::StrFormat(
        "%5s empty", level->level == first ? Cat(first) : Cat(first, "-", level->level)));
  }
  Stdout().Line(LevelRow("all", "", AllLevels(stats)));
  Stdout().Line(absl::StrFormat(
      "\nfalse reads  %.2f per 1,000 absent keys (the bound for the budget is %.2f)",
      stats.predicted_false_reads * 1000, stats.false_reads_bound * 1000));
}

void PrintStats(const Stats& stats) {
  if (AllLevels(stats).tables == 0) {
    Stdout().Line("no tables yet: any keys are in the log, until it fills or is compacted");
  } else {
    PrintLevels(stats);
  }
  Stdout().Line("memory       filters ", FormatSize(stats.filter_memory_bytes), ", indexes ",
                FormatSize(stats.index_memory_bytes), ", memtables ",
                FormatSize(stats.memtable_memory_bytes));
  if (stats.damaged_filters > 0) {
    Stdout().Line("damage       ", CountOf(stats.damaged_filters, "filter"),
                  "; `winnow compact` rebuilds filters");
  }
  if (stats.quarantined_tables > 0) {
    Stdout().Line("quarantined  ", CountOf(stats.quarantined_tables, "table"),
                  "; `winnow repair` saves what is readable");
  }
}

// Counters of reads and writes are left out: they run from Open, so here they are all zero.
void PrintStatsJson(const Stats& stats) {
  Json json;
  json.Field("tables", AllLevels(stats).tables)
      .Field("table_bytes", AllLevels(stats).bytes)
      .Field("table_keys", stats.table_keys)
      .Field("filter_memory_bytes", stats.filter_memory_bytes)
      .Field("index_memory_bytes", stats.index_memory_bytes)
      .Field("memtable_memory_bytes", stats.memtable_memory_bytes)
      .Field("filter_bits_per_key", stats.filter_bits_per_key)
      .Field("predicted_false_reads", stats.predicted_false_reads)
      .Field("false_reads_bound", stats.false_reads_bound)
      .Field("damaged_filters", stats.damaged_filters)
      .Field("quarantined_tables", stats.quarantined_tables);
  std::vector<Json> levels;
  for (const LevelStats& level : stats.levels) {
    levels.emplace_back()
        .Field("level", level.level)
        .Field("tables", level.tables)
        .Field("bytes", level.bytes)
        .Field("keys", level.keys)
        .Field("filter_memory_bytes", level.filter_memory_bytes)
        .Field("bits_per_key", level.bits_per_key)
        .Field("predicted_false_positive_rate", level.predicted_false_positive_rate);
  }
  json.Field("levels", levels).Print();
}

absl::StatusOr<ExitCode> RunStats(const StoreFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<DB> db, flags.Open(Access::kRead));
  const Stats stats = db->GetStats();
  flags.json ? PrintStatsJson(stats) : PrintStats(stats);
  return stats.damaged_filters + stats.quarantined_tables > 0 ? ExitCode::kDamage
                                                              : ExitCode::kSuccess;
}

}  // namespace

void AddStatsCommand(Command& program) {
  Command stats = program.AddCommand("stats", "Draw the tree, with each level's filter figures");
  StoreFlags& flags = BindAction(stats, RunStats);
  flags.AddTo(stats);
  flags.AddFilterBudgetTo(stats);
  stats.Examples({"winnow stats store", "winnow stats store --json | jq .table_keys"});
}

}  // namespace winnow::tools
