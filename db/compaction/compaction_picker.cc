#include "db/compaction/compaction_picker.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "db/compaction/garbage.h"

namespace winnow {
namespace {

constexpr double kMostLevelRatio = 10;

// Completes a plan whose inputs and levels are chosen.
CompactionPlan Completed(const Version& version, CompactionPlan plan) {
  plan.bounds.range = TotalRange(plan.inputs);
  for (size_t level = plan.bounds.output_level + 1; level < kLevelCount; ++level) {
    for (const TableRef& table : Overlapping(version.levels[level], plan.bounds.range)) {
      plan.older_ranges.push_back(table->range());
    }
  }
  for (const TableRef& table : version.levels[kQuarantine]) {
    const bool are_inputs = plan.inputs.back().level == kQuarantine;
    if (!are_inputs && table->range().Overlaps(plan.bounds.range)) {
      plan.quarantined.push_back(table);
    }
  }
  plan.store_keys = version.KeyCount();
  return plan;
}

class Picker {
 public:
  Picker(const Version& version, const Tuning& tuning, std::span<const CompactionBounds> busy)
      : version_(version),
        tuning_(tuning),
        targets_(LevelTargets(version, tuning)),
        busy_(busy.begin(), busy.end()) {}

  // A table that overlaps nothing older, as in a sequential load, goes straight to the last level.
  std::optional<CompactionPlan> MoveFromLevel0() const {
    if (version_.levels[0].empty()) return std::nullopt;
    const TableRef& oldest = version_.levels[0].back();
    if (IsSmall(oldest)) return std::nullopt;
    for (size_t level = 1; level < kLevelCount; ++level) {
      if (!Overlapping(version_.levels[level], oldest->range()).empty()) return std::nullopt;
    }
    return IfFree(Move(oldest, 0, kLastLevel));
  }

  std::optional<CompactionPlan> ShrinkFullestLevel() {
    std::vector<std::pair<double, size_t>> fullness;
    for (size_t level = 0; level < kLastLevel; ++level) {
      fullness.emplace_back(Fullness(level), level);
    }
    std::sort(fullness.rbegin(), fullness.rend());
    for (const auto& [score, level] : fullness) {
      if (score < 1) break;
      if (level > 0) {
        if (auto plan = ShrinkLevel(level)) return plan;
        continue;
      }
      CompactionPlan plan = MergeLevel0("level 0 is full");
      if (IsFree(plan)) return plan;
      // Writers wait on level 0, so no new job may take what it is waiting for.
      busy_.push_back(plan.bounds);
    }
    return std::nullopt;
  }

  std::optional<CompactionPlan> Reclaim(const Horizon& horizon) const {
    for (const std::vector<TableRef>& level : std::span(version_.levels).first(kLevelCount)) {
      for (const TableRef& table : level) {
        const bool expired = table->properties().reclaim_time <= horizon.time;
        if (!expired && !table.filter_damaged) continue;
        const std::string_view reason = expired ? "keys have expired" : "a filter is damaged";
        auto plan = IfFree(table.level == 0 ? MergeLevel0(reason)
                                            : Merge(reason, {table}, table.level, table.level));
        if (plan) return plan;
      }
    }
    constexpr std::string_view kReason = "keys were deleted";
    if (WorthReclaiming(version_, 0, version_.levels[0], horizon)) {
      if (auto plan = IfFree(MergeLevel0(kReason))) return plan;
    }
    for (size_t level = 1; level < kLevelCount; ++level) {
      for (const TableRef& table : version_.levels[level]) {
        if (!WorthReclaiming(version_, level, {&table, 1}, horizon)) continue;
        auto plan = IfFree(Merge(kReason, {table}, level, std::min(level + 1, kLastLevel)));
        if (plan) return plan;
      }
    }
    return std::nullopt;
  }

 private:
  bool IsSmall(const TableRef& table) const {
    return table->file_bytes() < tuning_.table_bytes / 16;
  }

  bool IsFree(const CompactionPlan& plan) const {
    return std::none_of(busy_.begin(), busy_.end(), [&](const CompactionBounds& other) {
      return other.Conflicts(plan.bounds);
    });
  }

  std::optional<CompactionPlan> IfFree(CompactionPlan plan) const {
    if (!IsFree(plan)) return std::nullopt;
    return plan;
  }

  // 1 or more if the level needs a compaction. One that is no longer needed just drains.
  double Fullness(size_t level) const {
    const std::vector<TableRef>& tables = version_.levels[level];
    if (level == 0) {
      return static_cast<double>(tables.size()) /
             static_cast<double>(tuning_.level0_compaction_tables);
    }
    if (targets_[level] == 0) return tables.empty() ? 0 : 1;
    return static_cast<double>(TotalBytes(tables)) / static_cast<double>(targets_[level]);
  }

  // Takes the table that costs the least rewriting for each of its own bytes.
  std::optional<CompactionPlan> ShrinkLevel(size_t level) const {
    std::vector<std::pair<double, const TableRef*>> costs;
    for (const TableRef& table : version_.levels[level]) {
      const uint64_t overlap = TotalBytes(Overlapping(version_.levels[level + 1], table->range()));
      costs.emplace_back(static_cast<double>(overlap) / static_cast<double>(table->file_bytes()),
                         &table);
    }
    std::sort(costs.begin(), costs.end());
    for (const auto& [cost, table] : costs) {
      auto plan = IfFree(cost == 0 && !IsSmall(*table)
                             ? Move(*table, level, level + 1)
                             : Merge("a level is full", {*table}, level, level + 1));
      if (plan) return plan;
    }
    return std::nullopt;
  }

  CompactionPlan MergeLevel0(std::string_view reason) const {
    const std::span<const TableRef> tables = version_.levels[0];
    const std::span<const TableRef> oldest =
        tables.last(std::min(tables.size(), tuning_.level0_tables_per_compaction));
    size_t output = 1;
    while (output < kLastLevel && targets_[output] == 0 && version_.levels[output].empty()) {
      ++output;
    }
    return Merge(reason, {oldest.begin(), oldest.end()}, 0, output);
  }

  CompactionPlan Move(const TableRef& table, size_t from, size_t to) const {
    return Completed(version_, {"a table overlaps nothing", {from, to}, {table}, true});
  }

  // Adds the output level's tables that overlap the inputs, and a small neighbour on either side,
  // so that small tables do not pile up.
  CompactionPlan Merge(std::string_view reason, std::vector<TableRef> inputs, size_t from,
                       size_t to) const {
    const KeyRange range = TotalRange(inputs);
    if (from == to) inputs.clear();
    const std::vector<TableRef>& level = version_.levels[to];
    const SortedRun overlapping = Overlapping(level, range);
    const TableRef* first = overlapping.data();
    const TableRef* end = first + overlapping.size();
    if (first != level.data() && IsSmall(first[-1])) --first;
    if (end != level.data() + level.size() && IsSmall(*end)) ++end;
    inputs.insert(inputs.end(), first, end);
    return Completed(version_, {reason, {from, to}, std::move(inputs)});
  }

  const Version& version_;
  const Tuning& tuning_;
  const std::array<uint64_t, kLevelCount> targets_;
  std::vector<CompactionBounds> busy_;
};

}  // namespace

std::array<uint64_t, kLevelCount> LevelTargets(const Version& version, const Tuning& tuning) {
  std::array<uint64_t, kLevelCount> targets = {};
  const uint64_t last_bytes = TotalBytes(version.levels[kLastLevel]);
  if (last_bytes < tuning.base_level_bytes) return targets;
  // The first level in use has a fixed size, and the others grow from it in equal steps.
  const auto first_bytes = static_cast<double>(2 * tuning.base_level_bytes);
  const double growth = std::max(static_cast<double>(last_bytes) / first_bytes, 1.0);
  const size_t steps = std::clamp<size_t>(
      static_cast<size_t>(std::ceil(std::log(growth) / std::log(kMostLevelRatio))), 1,
      kLastLevel - 1);
  for (size_t step = 0; step < steps; ++step) {
    targets[kLastLevel - steps + step] = static_cast<uint64_t>(
        first_bytes * std::pow(growth, static_cast<double>(step) / static_cast<double>(steps)));
  }
  return targets;
}

uint64_t CompactionBacklog(const Version& version, const Tuning& tuning) {
  const std::array<uint64_t, kLevelCount> targets = LevelTargets(version, tuning);
  const bool level0_is_due = version.levels[0].size() >= tuning.level0_compaction_tables;
  uint64_t backlog = 0;
  for (size_t level = level0_is_due ? 0 : 1; level < kLastLevel; ++level) {
    backlog += std::max(TotalBytes(version.levels[level]), targets[level]) - targets[level];
  }
  return backlog;
}

std::optional<CompactionPlan> PickCompaction(const Version& version, const Tuning& tuning,
                                             const Horizon& horizon,
                                             std::span<const CompactionBounds> busy) {
  Picker picker(version, tuning, busy);
  if (auto plan = picker.MoveFromLevel0()) return plan;
  if (auto plan = picker.ShrinkFullestLevel()) return plan;
  return picker.Reclaim(horizon);
}

std::optional<CompactionPlan> PlanManualCompaction(const Version& version,
                                                   const std::optional<KeyRange>& range) {
  CompactionPlan plan = {"it was asked for", {0, kLastLevel}};
  // A table may only go down with every older table that overlaps it, so the range grows.
  KeyRange reach = range.value_or(KeyRange());
  for (const SortedRun run : version.Runs()) {
    if (range && run.front().level == kQuarantine) break;
    const SortedRun tables = range ? Overlapping(run, reach) : run;
    if (tables.empty()) continue;
    reach.Cover(TotalRange(tables));
    plan.inputs.insert(plan.inputs.end(), tables.begin(), tables.end());
  }
  if (plan.inputs.empty()) return std::nullopt;
  return Completed(version, std::move(plan));
}

}  // namespace winnow
