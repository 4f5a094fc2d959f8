#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <variant>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/units.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {
namespace {

struct StatsFlags : StoreFlags {
  bool watch = false;
  absl::Duration interval = absl::Seconds(1);
  bool prometheus = false;
};

// A run that holds anything gets at least one mark.
std::string SizeBar(uint64_t bytes, uint64_t largest_bytes) {
  constexpr double kWidth = 14;
  return std::string(static_cast<size_t>(std::ceil(Ratio(bytes, largest_bytes) * kWidth)), '#');
}

constexpr char kRunRow[] = "%5s %-14s %6s %10s %13s %10s %6s";

std::string RunRow(const std::string& name, const std::string& bar, const LevelStats& run) {
  return absl::StrFormat(kRunRow, name, bar, FormatCount(run.tables), FormatSize(run.bytes),
                         FormatCount(run.keys), FormatSize(run.filter_memory_bytes),
                         absl::StrFormat("%.1f", run.bits_per_key));
}

void PrintRuns(const Stats& stats) {
  const uint64_t largest_bytes = std::ranges::max(stats.levels, {}, &LevelStats::bytes).bytes;
  Stdout().Line(absl::StrFormat("%70s %9s", "bits", "false"));
  Stdout().Line(absl::StrFormat(kRunRow, "run", "", "tables", "size", "keys", "filters", "/key"),
                " positives");
  for (const LevelStats& run : stats.levels) {
    const double rate = run.predicted_false_positive_rate;
    Stdout().Line(RunRow(Cat(run.level), SizeBar(run.bytes, largest_bytes), run),
                  absl::StrFormat(" %9s", rate < 1e-6 ? "<0.0001%" : FormatPercent(rate)));
  }
  Stdout().Line(RunRow("all", "",
                       {.tables = stats.tables,
                        .bytes = stats.table_bytes,
                        .keys = stats.table_keys,
                        .filter_memory_bytes = stats.filter_memory_bytes,
                        .bits_per_key = stats.filter_bits_per_key}));
  Stdout().Line(absl::StrFormat(
      "\nfalse reads  %.2f per 1,000 absent keys (the bound for the budget is %.2f)",
      stats.predicted_false_reads * 1000, stats.false_reads_bound * 1000));
}

// How the filters' memory is being shared out, and what another budget would give.
void PrintFilterChoices(const Stats& stats) {
  std::string shares;
  for (const LevelStats& run : stats.levels) {
    absl::StrAppendFormat(&shares, "%s%.0f%% run %d", shares.empty() ? "" : ", ",
                          run.probe_share * 100, run.level);
  }
  Stdout().Line("probes       ", shares);
  Stdout().Line(absl::StrFormat(
      "what if      false reads %.2f with half the filter memory, %.2f with twice",
      stats.false_reads_at_half_memory * 1000, stats.false_reads_at_twice_memory * 1000));
  if (stats.range_filter_memory_bytes > 0) {
    Stdout().Line("ranges       filters ", FormatSize(stats.range_filter_memory_bytes),
                  absl::StrFormat(", %.1f bits per key",
                                  8 * Ratio(stats.range_filter_memory_bytes, stats.table_keys)));
  }
}

void PrintStats(const Stats& stats) {
  if (stats.tables == 0) {
    Stdout().Line("no tables yet: any keys are in the log, until it fills or is compacted");
  } else {
    PrintRuns(stats);
    PrintFilterChoices(stats);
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
  if (stats.value_files > 0) {
    Stdout().Line("values       ", FormatSize(stats.value_file_bytes), " in ",
                  CountOf(stats.value_files, "value file"), ", of which ",
                  FormatSize(stats.value_file_dead_bytes), " is dead");
  }
}

template <typename Struct>
Json& AddStatistics(const Struct& from, Json& json) {
  for (const Statistic& each : StatisticsOf(from)) {
    std::visit([&](auto number) { json.Field(each.name, number); }, each.value);
  }
  return json;
}

void PrintStatsJson(const Stats& stats) {
  std::vector<Json> runs;
  for (const LevelStats& run : stats.levels) {
    AddStatistics(run, runs.emplace_back().Field("level", run.level));
  }
  Json json;
  AddStatistics(stats, json).Field("levels", runs).Print();
}

void PrintInChosenForm(const Stats& stats, const StatsFlags& flags) {
  if (flags.prometheus) return Stdout().Write(ToPrometheus(stats));
  flags.json ? PrintStatsJson(stats) : PrintStats(stats);
}

std::string Growth(uint64_t before, uint64_t after, absl::Duration elapsed) {
  const uint64_t change = std::max(before, after) - std::min(before, after);
  const double rate = Ratio(change, absl::ToDoubleSeconds(elapsed));
  return Cat(after < before ? ", -" : ", +", FormatCount(static_cast<uint64_t>(rate)), "/s");
}

// Ends with an interrupt, or when the output's reader has gone.
absl::Status Watch(DB& db, const StatsFlags& flags) {
  const bool is_drawn = !flags.json && !flags.prometheus;
  const std::string after_all_keys(kMaxKeyBytes + 1, '\xff');
  std::optional<std::pair<absl::Time, uint64_t>> last_count;
  while (true) {
    const absl::Time now = absl::Now();
    if (is_drawn) {
      WINNOW_ASSIGN_OR_RETURN(const RangeEstimate all, db.EstimateRange("", after_all_keys));
      // The whole picture goes out in one write, so erasing the last one does not flicker.
      Stdout().Write(Stdout().is_terminal() ? "\x1b[H\x1b[J" : last_count ? "\n" : "");
      Stdout().Line(absl::FormatTime("%H:%M:%S", now, absl::LocalTimeZone()), "  ",
                    Printable(flags.directory), "  about ", CountOf(all.keys, "key"),
                    last_count ? Growth(last_count->second, all.keys, now - last_count->first) : "",
                    "\n");
      last_count = {now, all.keys};
    }
    PrintInChosenForm(db.GetStats(), flags);
    WINNOW_RETURN_IF_ERROR(Stdout().Flush());
    if (!Stdout().good()) return absl::OkStatus();
    absl::SleepFor(flags.interval);
    WINNOW_RETURN_IF_ERROR(db.Refresh());
  }
}

absl::StatusOr<ExitCode> RunStats(const StatsFlags& flags) {
  if (flags.json && flags.prometheus) return BadInput("give --json or --prometheus, and not both");
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<DB> db, flags.Open(Access::kRead));
  if (flags.watch) {
    WINNOW_RETURN_IF_ERROR(Watch(*db, flags));
    return ExitCode::kSuccess;
  }
  const Stats stats = db->GetStats();
  PrintInChosenForm(stats, flags);
  return stats.damaged_filters + stats.quarantined_tables > 0 ? ExitCode::kDamage
                                                              : ExitCode::kSuccess;
}

}  // namespace

void AddStatsCommand(Command& program) {
  Command stats = program.AddCommand("stats", "Draw the tree, with each run's filter figures");
  StatsFlags& flags = BindAction(stats, RunStats);
  flags.AddTo(stats);
  stats.Flag("--watch", &flags.watch, "Follow the store's writer until Ctrl-C");
  stats.Add("--interval TIME", &flags.interval, "How often --watch looks (default 1s)");
  stats.Flag("--prometheus", &flags.prometheus, "Print in Prometheus's text format");
  flags.AddMemoryTo(stats);
  flags.AddFilterBudgetTo(stats);
  stats.Examples({"winnow stats store", "winnow stats store --json | jq .table_keys",
                  "winnow stats store --watch", "winnow stats store --prometheus > winnow.prom"});
}

}  // namespace winnow::tools
