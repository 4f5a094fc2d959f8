#include "db/compaction/compaction_plan.h"

#include <algorithm>
#include <string>
#include <utility>

#include "util/assert.h"

namespace winnow {
namespace {

constexpr std::string_view kManualReason = "it was asked for";
constexpr uint64_t kMostGrownTableBytes = uint64_t{256} << 20;
constexpr uint64_t kValueFilesPerStore = 64;
constexpr uint64_t kSmallValueFilesPerFullOne = 8;
constexpr uint64_t kSlicesPerStore = 32;
constexpr uint64_t kMostGrownSliceBytes = uint64_t{2} << 30;

// Where a slice of `range` ends. Each table that it cuts through is written twice, so it is best at
// the start of a table of the oldest run, which is the largest.
std::string SliceEnd(std::span<const Run> runs, const KeyRange& range, uint64_t slice_bytes) {
  std::vector<std::pair<const TableRef*, bool>> tables;  // With whether it is of that run.
  for (const Run& run : runs) {
    for (const TableRef& table : Overlapping(run.tables, range)) {
      tables.emplace_back(&table, &run == &runs.back());
    }
  }
  const auto begin_of = [](const auto& table) -> const std::string& {
    return (*table.first)->range().begin;
  };
  std::ranges::stable_sort(tables, {}, begin_of);
  const std::string& first_key = std::max(range.begin, begin_of(tables.front()));
  uint64_t bytes = 0;
  for (const auto& table : tables) {
    const bool is_full = (table.second ? bytes : bytes / 2) >= slice_bytes;
    if (is_full && begin_of(table) > first_key) return begin_of(table);
    bytes += (*table.first)->file_bytes();
  }
  return range.end;
}

// Adds the oldest run's tables at the ends of `range`, and a small neighbour on either side, so
// that small tables do not pile up.
KeyRange WithWholeTables(std::span<const Run> runs, KeyRange range, const Tuning& tuning) {
  const SortedRun oldest = runs.back().tables;
  const SortedRun overlapping = Overlapping(oldest, range);
  range.Cover(TotalRange(overlapping));
  const uint64_t small_bytes = SmallTableBytes(TotalBytes(oldest), tuning);
  const auto add_if_small = [&](const TableRef& neighbour, const KeyRange& added) {
    const auto reaches_it = [&](const Run& run) { return !Overlapping(run.tables, added).empty(); };
    if (neighbour->file_bytes() < small_bytes &&
        std::ranges::none_of(runs.first(runs.size() - 1), reaches_it)) {
      range.Cover(added);
    }
  };
  const TableRef* first = overlapping.data();
  const TableRef* end = first + overlapping.size();
  if (first != oldest.data()) add_if_small(first[-1], {first[-1]->range().begin, range.begin});
  if (end != oldest.data() + oldest.size()) add_if_small(*end, {range.end, (*end)->range().end});
  return range;
}

CompactionPlan PlanRange(std::string_view reason, std::span<const Run> runs, KeyRange range) {
  CompactionPlan plan = {.reason = reason, .range = std::move(range)};
  for (const Run& run : runs) {
    plan.run_ids.push_back(run.id);
    const SortedRun tables = Overlapping(run.tables, plan.range);
    if (!tables.empty()) plan.inputs.push_back({run.id, {tables.begin(), tables.end()}});
  }
  return plan;
}

}  // namespace

std::vector<TableRef> CompactionPlan::InputTables() const {
  std::vector<TableRef> tables;
  for (const Run& run : inputs) tables.insert(tables.end(), run.tables.begin(), run.tables.end());
  tables.insert(tables.end(), quarantined.begin(), quarantined.end());
  return tables;
}

uint64_t RunBytes(std::span<const Run> runs) {
  uint64_t bytes = 0;
  for (const Run& run : runs) bytes += TotalBytes(run.tables);
  return bytes;
}

KeyRange RunsRange(std::span<const Run> runs) {
  KeyRange range;
  for (const Run& run : runs) {
    range.Cover({run.tables.front()->range().begin, run.tables.back()->range().end});
  }
  return range;
}

uint64_t TableBytesFor(uint64_t run_bytes, const Tuning& tuning) {
  return std::max(tuning.table_bytes,
                  std::min(run_bytes / tuning.tables_per_run, kMostGrownTableBytes));
}

uint64_t SmallTableBytes(uint64_t run_bytes, const Tuning& tuning) {
  return std::max(tuning.table_bytes / 16,
                  std::min(run_bytes / tuning.tables_per_run, kMostGrownTableBytes) / 2);
}

uint64_t SliceBytes(const Version& version, const Tuning& tuning) {
  return std::max(tuning.slice_bytes,
                  std::min(RunBytes(version.runs) / kSlicesPerStore, kMostGrownSliceBytes));
}

uint64_t ValueFileBytes(const ValueFiles& values, const Tuning& tuning) {
  uint64_t bytes = 0;
  for (const ValueFileRef& file : values.files()) bytes += file->size();
  return std::max(tuning.value_file_bytes, bytes / kValueFilesPerStore);
}

void GatherSmallValueFiles(const ValueFiles& values, const Tuning& tuning, CompactionPlan& plan) {
  if (plan.is_move || values.empty()) return;
  ValueFileUses uses;
  for (const TableRef& table : plan.InputTables()) {
    if (table->range().begin < plan.range.begin || plan.range.end < table->range().end) continue;
    for (const auto& [number, bytes] : table->properties().value_file_uses) uses[number] += bytes;
  }
  const uint64_t small_bytes = ValueFileBytes(values, tuning) / kSmallValueFilesPerFullOne;
  std::vector<ValueFileRef> small;
  uint64_t total = 0;
  for (const auto& [number, bytes] : uses) {
    const ValueFileRef& file = *values.Find(number);
    if (file.live_bytes != bytes || file->size() >= small_bytes || file->is_damaged()) continue;
    small.push_back(file);
    total += bytes;
  }
  std::ranges::stable_sort(small, {}, &ValueFileRef::live_bytes);
  for (; !small.empty() && total < 3 * small.back().live_bytes; small.pop_back())
    total -= small.back().live_bytes;
  for (const ValueFileRef& file : small) plan.collection.files.emplace(file.number(), file.file);
}

CompactionPlan PlanSlice(std::string_view reason, std::span<const Run> runs, const KeyRange& range,
                         uint64_t slice_bytes, const Tuning& tuning) {
  const KeyRange slice = {range.begin, SliceEnd(runs, range, slice_bytes)};
  return PlanRange(reason, runs, WithWholeTables(runs, slice, tuning));
}

std::optional<CompactionPlan> PlanManualSlice(const Version& version, const KeyRange& range,
                                              Sequence last_sequence, const Tuning& tuning) {
  const auto is_old = [&](const TableRef& table) {
    return table->properties().smallest_sequence <= last_sequence;
  };
  const auto newest = std::ranges::find_if(version.runs, [&](const Run& run) {
    return std::ranges::any_of(Overlapping(run.tables, range), is_old);
  });
  if (newest == version.runs.end()) return std::nullopt;
  return PlanSlice(kManualReason, {newest, version.runs.end()}, range, SliceBytes(version, tuning),
                   tuning);
}

CompactionPlan PlanMergeOfAll(const Version& version) {
  WINNOW_ASSERT(!version.quarantine.empty());
  CompactionPlan plan = PlanRange(kManualReason, version.runs, TotalRange(version.Tables()));
  plan.quarantined = version.quarantine;
  if (plan.run_ids.empty()) plan.run_ids = {version.quarantine.front()->id().number};
  return plan;
}

}  // namespace winnow
