#include "db/compaction/jobs.h"

#include <algorithm>
#include <utility>

#include "db/compaction/run_writer.h"
#include "db/format/file_names.h"
#include "table/table_cursor.h"
#include "util/status.h"

namespace winnow {
namespace {

double KeyRatio(uint64_t store_keys, uint64_t run_keys) {
  return static_cast<double>(store_keys) / static_cast<double>(std::max(run_keys, uint64_t{1}));
}

// Opening each new table also checks that what was written can be read.
absl::Status AddMergedTables(StoreContext& context, MergeInput input, const RunSpec& spec,
                             Edit& edit) {
  CompactionStream stream(std::move(input));
  WINNOW_ASSIGN_OR_RETURN(const std::vector<ListedTable> written, WriteRun(context, stream, spec));
  edit.added_level = spec.level;
  absl::Status status;
  for (const ListedTable& listed : written) {
    auto table = StoredTable::Open(context, listed.number);
    if (table.ok()) {
      (*table)->set_dead(true);
      edit.added_tables.push_back({*std::move(table)});
    } else {
      status.Update(table.status());
      context.reaper->Remove(TablePath(context.directory, listed.number));
    }
  }
  return status;
}

}  // namespace

MergeInput MemtableInput(std::span<const std::shared_ptr<const Memtable>> memtables,
                         const Version& version, Horizon horizon) {
  MergeInput input = {.horizon = std::move(horizon)};
  RangeTombstoneSets sets;
  for (const auto& memtable : memtables) {
    memtable->AddCursors(input.cursors);
    memtable->AddRangeTombstones(sets);
  }
  for (const auto& set : sets) {
    input.range_tombstones.insert(input.range_tombstones.end(), set->tombstones().begin(),
                                  set->tombstones().end());
  }
  for (const std::vector<TableRef>& level : version.levels) {
    for (const TableRef& table : level) input.older_ranges.push_back(table->range());
  }
  return input;
}

absl::StatusOr<Edit> RunFlush(StoreContext& context, const ReadView& view, Horizon horizon,
                              const std::atomic<bool>& cancel) {
  const Version& version = view.tree->version();
  // A writer that has just filled one memtable will most likely fill the next.
  if (view.memtables.size() > 1 && view.memtables[1]->is_mostly_full()) {
    view.memtables[0]->Prefault();
  }
  uint64_t changes = 0;
  for (const auto& memtable : view.sealed_memtables()) changes += memtable->change_count();
  Edit edit = {.flushed_memtables = view.sealed_memtables().size()};
  WINNOW_RETURN_IF_ERROR(AddMergedTables(
      context, MemtableInput(view.sealed_memtables(), version, std::move(horizon)),
      {context.directory, 0, KeyRatio(version.KeyCount(), changes), &cancel, changes}, edit));
  return edit;
}

absl::StatusOr<Edit> RunCompaction(StoreContext& context, const CompactionPlan& plan,
                                   Horizon horizon, const std::atomic<bool>& cancel) {
  const size_t level = plan.territory.output_level;
  if (plan.is_move) {
    return Edit{
        .removed_tables = plan.inputs[0], .added_tables = plan.inputs[0], .added_level = level};
  }
  Edit edit;
  MergeInput input = {.horizon = std::move(horizon), .older_ranges = plan.older_ranges};
  std::vector<std::vector<const Table*>> runs(plan.inputs.size());
  uint64_t keys = 0;
  for (size_t i = 0; i < runs.size(); ++i) {
    for (const TableRef& table : plan.inputs[i]) {
      runs[i].push_back(table.table.get());
      edit.removed_tables.push_back(table);
      keys += table->properties().keys;
      input.range_tombstones.insert(input.range_tombstones.end(), table->range_tombstones().begin(),
                                    table->range_tombstones().end());
    }
    input.cursors.push_back(std::make_unique<TableCursor>(runs[i]));
  }
  const uint64_t table_bytes = context.tuning.table_bytes;
  const uint64_t keys_per_table =
      std::min(keys, table_bytes / (TotalBytes(edit.removed_tables) / (keys + 1) + 1));
  const RunSpec spec = {context.directory, level,
                        level == kLastLevel ? 1 : KeyRatio(plan.store_keys, keys), &cancel,
                        keys_per_table + keys_per_table / 8};
  WINNOW_RETURN_IF_ERROR(AddMergedTables(context, std::move(input), spec, edit));
  return edit;
}

}  // namespace winnow
