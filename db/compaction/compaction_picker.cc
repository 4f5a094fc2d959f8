#include "db/compaction/compaction_picker.h"

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace winnow {
namespace {

// How large the newer runs grow, as a multiple of a run, before they are merged into it. The fewer
// of the keys that the oldest run holds, the more false reads the same filter memory gives, so its
// multiple is low. The others hold too few keys to matter much, and a higher one writes less.
constexpr double kOldestRunRatio = 0.9;
constexpr double kNewerRunRatio = 1.9;
// A wide tree has this one multiple for all its runs, and waits for this many times the flushed
// ones.
constexpr double kWideRunRatio = 19;
constexpr size_t kWideFlushedRuns = 4;

// A slice cuts through a table of each run, whose rest is written again. So a merge of more runs
// than this takes larger slices.
constexpr size_t kRunsPerSlice = 4;
constexpr size_t kMostSliceGrowth = 5;
// Writers wait on the flushed runs, so their merge goes on into older runs only up to this multiple
// of the size at which it is due, or half this multiple of the size that it has.
constexpr uint64_t kMostFlushedGrowth = 6;
// Such a merge frees nothing until it ends. So it also stays out of older runs if its output would
// take the tables past this multiple of their live bytes.
constexpr double kMostBytesPerLiveByte = 2.15;

size_t FlushedRunsToMerge(const Tuning& tuning, Shape shape) {
  return tuning.flushed_runs_to_merge * (shape == Shape::kWide ? kWideFlushedRuns : 1);
}

// Whether the others of `runs` should be merged into the last. They are judged over the range of
// its neighbour, so that a merge that is partly done stays due for the keys that it has yet to
// reach.
bool IsDue(const Version& version, std::span<const Run> runs, const Tuning& tuning, Shape shape) {
  const std::span<const Run> newer = runs.first(runs.size() - 1);
  const SortedRun target = runs.back().tables;
  const uint64_t target_bytes = TotalBytes(target);
  if (target_bytes < SmallTableBytes(0, tuning)) return true;

  const KeyRange range = RunsRange(newer.last(1));
  double newer_bytes = 0;
  for (const Run& run : newer) {
    for (const TableRef& table : Overlapping(run.tables, range)) {
      newer_bytes += static_cast<double>(table->file_bytes()) * ShareInRange(*table.table, range);
    }
  }
  // Where there is little to rewrite, they still wait until they make a table of a worthy size.
  const uint64_t cost =
      std::max(TotalBytes(Overlapping(target, range)), SmallTableBytes(target_bytes, tuning));
  const bool is_oldest = &runs.back() == &version.runs.back();
  const double narrow_ratio = is_oldest ? kOldestRunRatio : kNewerRunRatio;
  return newer_bytes >=
         (shape == Shape::kWide ? kWideRunRatio : narrow_ratio) * static_cast<double>(cost);
}

class Picker {
 public:
  Picker(const Version& version, const Tuning& tuning, const SpaceAccount& account,
         std::span<const RunId> busy, Shape shape)
      : version_(version),
        runs_(version.runs),
        flushed_runs_(version.flushed_runs()),
        tuning_(tuning),
        account_(account),
        busy_(busy),
        shape_(shape) {}

  // A table that overlaps nothing older, as in a sequential load, goes straight to the oldest run.
  std::optional<CompactionPlan> MoveFlushedTable() const {
    if (flushed_runs_ == 0) return std::nullopt;
    const std::span<const Run> runs = runs_.subspan(flushed_runs_ - 1);
    return AreFree(runs) ? MoveTablesOfFirst(runs) : std::nullopt;
  }

  std::optional<CompactionPlan> MergeFlushedRuns() const {
    const size_t free_end = EndOfFree(0);
    const size_t flushed_end = std::min(free_end, flushed_runs_);
    const size_t due_runs = FlushedRunsToMerge(tuning_, shape_);
    if (flushed_end < due_runs) return std::nullopt;
    const size_t first = flushed_end - std::min(flushed_end, tuning_.most_flushed_runs_merged);
    const uint64_t due_bytes = RunBytes(Runs(flushed_end - due_runs, flushed_end));
    const uint64_t most_bytes = std::max(
        {kMostFlushedGrowth * due_bytes,
         kMostFlushedGrowth / 2 * RunBytes(Runs(first, flushed_end)), tuning_.table_bytes});
    for (size_t end = free_end; end > flushed_end; --end) {
      const std::span<const Run> runs = Runs(first, end);
      if (!IsDue(version_, runs, tuning_, shape_)) continue;
      CompactionPlan plan = MergeWhole(runs, RunsRange(Runs(first, end - 1)));
      if (RunBytes(plan.inputs) <= most_bytes && HasSpaceFor(plan)) return plan;
    }
    return MergeWhole(Runs(first, flushed_end), RunsRange(Runs(first, flushed_end)));
  }

  // The oldest run that is due goes first, since its merge takes in the others'.
  std::optional<CompactionPlan> MergeDueRuns() const {
    for (size_t first = flushed_runs_; first < runs_.size(); first = EndOfFree(first) + 1) {
      for (size_t end = EndOfFree(first); end >= first + 2; --end) {
        if (!IsDue(version_, Runs(first, end), tuning_, shape_)) continue;
        if (auto move = MoveTables(Runs(first, end))) return move;
        return NextSliceOf("newer runs have outgrown an older one", Runs(first, end));
      }
    }
    return std::nullopt;
  }

  std::optional<CompactionPlan> MendFilter() const {
    for (const Run& run : runs_) {
      const auto table = std::ranges::find_if(run.tables, &TableRef::filter_damaged);
      if (table == run.tables.end() || !AreFree({&run, 1})) continue;
      return Slice("a filter is damaged", {&run, 1}, (*table)->range());
    }
    return std::nullopt;
  }

  std::optional<CompactionPlan> MergeAll() const {
    if (runs_.size() < 2 || !AreFree(runs_)) return std::nullopt;
    return NextSliceOf("seeks read too many runs", runs_);
  }

 private:
  std::span<const Run> Runs(size_t first, size_t end) const {
    return runs_.subspan(first, end - first);
  }

  bool AreFree(std::span<const Run> runs) const {
    return std::ranges::find_first_of(runs, busy_, {}, &Run::id) == runs.end();
  }

  size_t EndOfFree(size_t first) const {
    while (first < runs_.size() && AreFree(Runs(first, first + 1))) ++first;
    return first;
  }

  // Those that overlap nothing on their way to the last of `runs`, and are worth a place there.
  std::optional<CompactionPlan> MoveTablesOfFirst(std::span<const Run> runs) const {
    const uint64_t target_bytes = runs.size() == 1 ? 0 : TotalBytes(runs.back().tables);
    Run moved = {runs.front().id};
    for (const TableRef& table : runs.front().tables) {
      const auto overlaps = [&](const Run& run) {
        return !Overlapping(run.tables, table->range()).empty();
      };
      if (table->file_bytes() >= SmallTableBytes(target_bytes, tuning_) &&
          std::ranges::none_of(runs.subspan(1), overlaps)) {
        moved.tables.push_back(table);
      }
    }
    if (moved.tables.empty()) return std::nullopt;
    CompactionPlan plan = {.reason = "a table overlaps nothing",
                           .range = TotalRange(moved.tables),
                           .inputs = {moved},
                           .is_move = true};
    for (const Run& run : runs) plan.run_ids.push_back(run.id);
    return plan;
  }

  // So that a load is not written again because of a few keys below it.
  std::optional<CompactionPlan> MoveTables(std::span<const Run> runs) const {
    for (; runs.size() > 1; runs = runs.subspan(1)) {
      if (auto plan = MoveTablesOfFirst(runs)) return plan;
    }
    return std::nullopt;
  }

  bool HasSpaceFor(const CompactionPlan& plan) const {
    const auto all = static_cast<double>(RunBytes(runs_));
    double live = all;
    auto output = static_cast<double>(RunBytes(plan.inputs));
    for (const SpaceAccount::Table& table : account_.tables) {
      const double dead = table.dead_share * static_cast<double>(table.bytes);
      live -= dead;
      if (std::ranges::find(plan.run_ids, table.run) != plan.run_ids.end()) output -= dead;
    }
    return output < static_cast<double>(tuning_.table_bytes) ||
           all + output <= kMostBytesPerLiveByte * live;
  }

  CompactionPlan MergeWhole(std::span<const Run> runs, const KeyRange& range) const {
    return PlanSlice("flushed runs have piled up", runs, range, UINT64_MAX, tuning_);
  }

  CompactionPlan Slice(std::string_view reason, std::span<const Run> runs,
                       const KeyRange& range) const {
    const size_t growth =
        shape_ == Shape::kCramped
            ? 1
            : std::clamp<size_t>(runs.size() / kRunsPerSlice, 1, kMostSliceGrowth);
    return PlanSlice(reason, runs, range, growth * SliceBytes(version_, tuning_), tuning_);
  }

  // A merge has come as far as the start of its target's neighbour. Runs with keys before that came
  // after it began, and are left free to be merged with each other.
  CompactionPlan NextSliceOf(std::string_view reason, std::span<const Run> runs) const {
    const SortedRun target = runs.back().tables;
    const auto begin_of = [&](size_t i) -> const std::string& {
      return runs[i].tables.front()->range().begin;
    };
    size_t first = runs.size() - 2;
    const auto next = std::ranges::partition_point(
        target, [&](const TableRef& table) { return table->range().end <= begin_of(first); });
    while (first > 0 && (next == target.begin() || next[-1]->range().end <= begin_of(first - 1))) {
      --first;
    }
    runs = runs.subspan(first);
    return Slice(reason, runs, RunsRange(runs.first(runs.size() - 1)));
  }

  const Version& version_;
  const std::span<const Run> runs_;
  const size_t flushed_runs_;
  const Tuning& tuning_;
  const SpaceAccount& account_;
  const std::span<const RunId> busy_;
  const Shape shape_;
};

}  // namespace

CompactionBacklog BacklogOf(const Version& version, const Tuning& tuning, Shape shape) {
  const size_t flushed_runs = version.flushed_runs();
  std::span<const Run> runs = std::span(version.runs).subspan(flushed_runs);
  while (runs.size() > 1 && !IsDue(version, runs, tuning, shape))
    runs = runs.first(runs.size() - 1);
  if (!runs.empty()) runs = runs.first(runs.size() - 1);
  const bool flushed_are_due = flushed_runs >= FlushedRunsToMerge(tuning, shape);
  return {
      flushed_runs + runs.size(),
      RunBytes(std::span(version.runs).first(flushed_are_due ? flushed_runs : 0)) + RunBytes(runs)};
}

std::optional<CompactionPlan> PickCompaction(const Version& version, const Tuning& tuning,
                                             const SpaceAccount& account,
                                             std::span<const RunId> busy, Shape shape) {
  const Picker picker(version, tuning, account, busy, shape);
  if (auto plan = picker.MoveFlushedTable()) return plan;
  if (auto plan = picker.MergeFlushedRuns()) return plan;
  if (auto plan = picker.MergeDueRuns()) return plan;
  return picker.MendFilter();
}

std::optional<CompactionPlan> PickMergeForSeeks(const Version& version, const Tuning& tuning,
                                                std::span<const RunId> busy, uint64_t most_bytes) {
  std::optional<CompactionPlan> plan =
      Picker(version, tuning, {}, busy, Shape::kCramped).MergeAll();
  if (plan && RunBytes(plan->inputs) > most_bytes) plan.reset();
  return plan;
}

}  // namespace winnow
