#include "db/compaction/jobs.h"

#include <algorithm>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "db/base/store_errors.h"
#include "table/table_check.h"
#include "util/out_of_memory.h"

namespace winnow {
namespace {

double KeyRatio(uint64_t store_keys, uint64_t run_keys) {
  return static_cast<double>(store_keys) / static_cast<double>(std::max(run_keys, uint64_t{1}));
}

// Turns a compaction that could not read one of its inputs into the quarantine of that input.
void QuarantineFailedInput(Job& job) {
  const absl::Status error = job.edit.status();
  if (job.quarantines == Job::Quarantines::kNever) return;
  if (!(job.quarantines == Job::Quarantines::kIfDamaged ? absl::IsDataLoss(error)
                                                        : IsDamage(error)))
    return;
  for (const TableRef& table : job.plan->inputs) {
    if (!MessageOf(error).starts_with(Cat(table->path(), ": "))) continue;
    job.edit = Edit{.removed_tables = {table}, .added_tables = {table}, .added_level = kQuarantine};
    job.quarantine_cause = error;
  }
}

}  // namespace

MergeInput MemtableInput(std::span<const std::shared_ptr<const Memtable>> memtables,
                         const Version& version, Horizon horizon) {
  MergeInput input = {.horizon = std::move(horizon)};
  for (const auto& memtable : memtables) {
    memtable->AddCursors(input.cursors);
    memtable->AddRangeTombstones(input.range_tombstones);
  }
  for (const std::vector<TableRef>& level : version.levels) {
    for (const TableRef& table : level) input.older_ranges.push_back(table->range());
  }
  return input;
}

void JobRunner::Build(Job& job) const noexcept {
  job.edit = CatchOutOfMemory([&] {
    // The inputs are fixed before the horizon is read, so a later snapshot is newer than them all.
    const std::shared_ptr<const ReadView> view = job.plan ? nullptr : readers_.views.Current();
    Horizon horizon = readers_.snapshots.CurrentHorizon();
    return job.plan ? Compact(*job.plan, std::move(horizon)) : Flush(*view, std::move(horizon));
  });
  if (!job.edit.ok()) CatchOutOfMemory([&] { QuarantineFailedInput(job); });
}

absl::StatusOr<Edit> JobRunner::Flush(const ReadView& view, Horizon horizon) const {
  const Version& version = view.tree->version();
  // A writer that has just filled one memtable will most likely fill the next.
  if (view.memtables.size() > 1 && view.memtables[1]->is_mostly_full()) {
    view.memtables[0]->Prefault();
  }
  uint64_t changes = 0;
  for (const auto& memtable : view.sealed_memtables()) changes += memtable->change_count();
  Edit edit = {.flushed_memtables = view.sealed_memtables().size()};
  WINNOW_RETURN_IF_ERROR(AddMergedTables(
      MemtableInput(view.sealed_memtables(), version, std::move(horizon)),
      {0, KeyRatio(version.KeyCount(), changes), &cancelled_, changes, view.tree.get()}, edit));
  return edit;
}

absl::StatusOr<Edit> JobRunner::Compact(const CompactionPlan& plan, Horizon horizon) const {
  const size_t level = plan.bounds.output_level;
  if (plan.is_move) {
    WINNOW_ASSERT(plan.inputs.size() == 1);
    return Edit{.removed_tables = plan.inputs, .added_tables = plan.inputs, .added_level = level};
  }
  MergeInput input = MergeInput::Of(plan.inputs, std::move(horizon));
  input.quarantined = plan.quarantined;
  input.older_ranges = plan.older_ranges;

  uint64_t keys = 0;
  for (const TableRef& table : plan.inputs) keys += table->properties().keys;
  const uint64_t keys_per_table =
      std::min(keys, output_.table_bytes / (TotalBytes(plan.inputs) / (keys + 1) + 1));
  const std::shared_ptr<const Tree> tree =
      plan.older_ranges.empty() ? nullptr : readers_.views.Current()->tree;
  const RunSpec spec = {level, level == kLastLevel ? 1 : KeyRatio(plan.store_keys, keys),
                        &cancelled_, keys_per_table + keys_per_table / 8, tree.get()};
  Edit edit = {.removed_tables = plan.inputs};
  WINNOW_RETURN_IF_ERROR(AddMergedTables(std::move(input), spec, edit));
  return edit;
}

// Opening each new table also checks that what was written can be read.
absl::Status JobRunner::AddMergedTables(MergeInput input, const RunSpec& spec, Edit& edit) const {
  CompactionStream stream(std::move(input));
  WINNOW_ASSIGN_OR_RETURN(const std::vector<ListedTable> written, WriteRun(output_, stream, spec));
  edit.added_level = spec.level;
  // Any file that is not opened below must be removed, even if memory runs out.
  size_t opened = 0;
  const absl::Cleanup remove_rest = [&] {
    for (const ListedTable& listed : std::span(written).subspan(opened)) loader_.Discard(listed);
  };
  for (; opened < written.size(); ++opened) {
    WINNOW_ASSIGN_OR_RETURN(TableRef table, loader_.OpenNew(written[opened]));
    edit.added_tables.push_back(std::move(table));
  }
  return absl::OkStatus();
}

absl::Status JobRunner::Install(const Job& job) const noexcept {
  absl::Status status = CatchOutOfMemory([&] {
    return job.edit.ok() ? installer_.Install(*job.edit)
                         : WithRepairAdvice(job.edit.status(), output_.folder.path());
  });
  CatchOutOfMemory([&] { Report(job, status); });
  return status;
}

void JobRunner::Report(const Job& job, const absl::Status& status) const {
  if (!status.ok()) {
    if (cancelled_) return;
    events_.ReportError(absl::IsDataLoss(status) ? Event::Kind::kDamage : Event::Kind::kJobFailed,
                        status);
  } else if (!job.quarantine_cause.ok()) {
    const absl::Status error =
        absl::DataLossError(Cat(MessageOf(job.quarantine_cause),
                                "; the table is quarantined, and compaction goes on without it"));
    events_.ReportError(Event::Kind::kDamage, WithRepairAdvice(error, output_.folder.path()));
  } else {
    job.plan ? CountCompaction(*job.plan, *job.edit) : CountFlush(*job.edit);
  }
}

void JobRunner::CountFlush(const Edit& edit) const {
  if (edit.added_tables.empty()) return;
  const TableRef& table = edit.added_tables.front();
  ++counters_.flushes;
  counters_.flush_bytes += table->file_bytes();
  events_.Report(Event::Kind::kFlush, Cat("flushed ", table->properties().entries, " entries to ",
                                          table->path(), " (", table->file_bytes(), " bytes)"));
}

void JobRunner::CountCompaction(const CompactionPlan& plan, const Edit& edit) const {
  const uint64_t written = plan.is_move ? 0 : TotalBytes(edit.added_tables);
  ++counters_.compactions;
  counters_.compaction_bytes += written;
  events_.Report(
      Event::Kind::kCompaction,
      Cat(plan.is_move ? "moved " : "merged ", edit.removed_tables.size(), " table(s) into level ",
          edit.added_level, ", writing ", written, " bytes, because ", plan.reason));
}

}  // namespace winnow
