#include "db/compaction/jobs.h"

#include <algorithm>
#include <vector>

#include "db/base/store_errors.h"
#include "table/table_check.h"
#include "util/out_of_memory.h"

namespace winnow {
namespace {

// Turns a compaction that could not read one of its inputs into the quarantine of that input.
void QuarantineFailedInput(Job& job) {
  const absl::Status error = job.edit.status();
  if (job.quarantines == Job::Quarantines::kNever) return;
  if (!(job.quarantines == Job::Quarantines::kIfDamaged ? absl::IsDataLoss(error)
                                                        : IsDamage(error)))
    return;
  for (const TableRef& table : job.plan->InputTables()) {
    if (DamagedFileOf(error) != table->path()) continue;
    job.edit = Edit{.tables = {.quarantined = table}};
    job.quarantine_cause = error;
  }
}

}  // namespace

MergeInput MemtableInput(std::span<const std::shared_ptr<const Memtable>> memtables,
                         Horizon horizon) {
  MergeInput input = {.horizon = std::move(horizon)};
  for (const auto& memtable : memtables) {
    memtable->AddCursors(input.cursors);
    memtable->AddRangeTombstones(input.range_tombstones);
  }
  input.landmarks = [memtables](size_t count) {
    const KeyRange nearly_all = {"", "\xff\xff\xff"};
    std::vector<std::string> keys;
    for (const auto& memtable : memtables) {
      memtable->Sample(nearly_all, count / memtables.size() + 1,
                       [&](const Entry& entry, size_t) { keys.emplace_back(entry.key); });
    }
    return keys;
  };
  return input;
}

void JobRunner::Build(Job& job) const noexcept {
  const auto build = [&] {
    job.edit = CatchOutOfMemory([&] {
      job.protection = builder_.output().file_ids.ProtectNewFiles();
      return job.plan ? Compact(*job.plan) : Flush();
    });
    return job.edit.status();
  };
  const absl::Status status = build();
  if (!job.plan || job.plan->is_purge)
    CatchOutOfMemory([&] { return reserve_.LendToJob(status, build); }).IgnoreError();
  if (!job.edit.ok()) CatchOutOfMemory([&] { QuarantineFailedInput(job); });
}

// Here and in a compaction, the inputs are fixed before the horizon is read, so a later snapshot is
// newer than them all.
absl::StatusOr<Edit> JobRunner::Flush() const {
  std::shared_ptr<const ReadView> view = readers_.views.Current();
  // A writer that has just filled one memtable will most likely fill the next.
  if (view->memtables.size() > 1 && view->memtables[1]->is_mostly_full()) {
    view->memtables[0]->Prefault();
  }
  const std::vector memtables(view->sealed_memtables().begin(), view->sealed_memtables().end());
  RunSpec spec = {.older_table_has = builder_.GuessOfTablesOlderThan(std::nullopt),
                  .collection = UnsyncedValues(*view->values)};
  for (const auto& memtable : memtables) spec.input_keys += memtable->change_count();
  spec.store_to_run_ratio = KeyRatio(view->tree->version().KeyCount(), spec.input_keys);
  MergeInput input = MemtableInput(memtables, readers_.snapshots.CurrentHorizon());
  input.claims = claims_.ForFlush(*view, input.horizon);
  Edit edit = {
      .flushed_memtables = memtables.size(),
      .flushed_changes = SequenceRange{view->flushed_sequence + 1, input.claims.durable_sequence}};
  view = nullptr;

  input.older = builder_.TablesOlderThan(std::nullopt);
  WINNOW_ASSIGN_OR_RETURN(edit.tables.newest, builder_.Build(std::move(input), spec, edit));
  WINNOW_ASSIGN_OR_RETURN(edit.synced_value_files, logs_.SyncEndedValues());
  return edit;
}

absl::StatusOr<Edit> JobRunner::Compact(const CompactionPlan& plan) const {
  Edit edit = {.tables = {.removed = plan.InputTables()}};
  if (!plan.inputs.empty()) edit.input_runs = plan.run_ids;
  if (plan.is_move) {
    edit.tables.added = {{plan.run_ids.back(), edit.tables.removed}};
    return edit;
  }

  std::optional<Neighbours> neighbours;
  if (plan.is_purge) {
    const std::shared_ptr<const Tree> tree = readers_.views.Current()->tree;
    const std::optional<size_t> older = tree->RunAfter(plan.run_ids.back());
    if (!older) return SupersededError();
    neighbours.emplace(tree, *older);
    if (plan.is_sweep) {
      WINNOW_ASSIGN_OR_RETURN(const bool has_dead,
                              HasDeadEntries(edit.tables.removed, *neighbours));
      if (!has_dead) return Edit();
    }
  }
  WINNOW_RETURN_IF_ERROR(Merge(edit.tables.removed, plan.range, plan.run_ids,
                               SparingDamagedValues(plan.collection),
                               neighbours ? &*neighbours : nullptr, edit));
  for (const Run& run : plan.inputs) {
    const TableRef& first = run.tables.front();
    const TableRef& last = run.tables.back();
    for (const auto& [table, rest] :
         {std::pair(&first, KeyRange{first->range().begin, plan.range.begin}),
          std::pair(&last, KeyRange{plan.range.end, last->range().end})}) {
      if (rest.empty()) continue;
      WINNOW_RETURN_IF_ERROR(Merge({table, 1}, rest, {&run.id, 1}, {}, nullptr, edit));
    }
  }
  return edit;
}

// After a crash, a log's values may be in the page cache alone, so no table may point at them.
Collection JobRunner::UnsyncedValues(const ValueFiles& values) const {
  Collection collection = {.on_damage = [this](const Entry&, const absl::Status& error) {
    if (!absl::IsDataLoss(error)) return Collection::Loss::kFailMerge;
    events_.ReportError(Event::Kind::kDamage, WithRepairAdvice(error, directory()));
    return Collection::Loss::kCopyDamage;
  }};
  for (const ValueFileRef& file : values.files()) {
    if (file.is_logged && file.has_unsynced_values)
      collection.files.emplace(file.number(), file.file);
  }
  return collection;
}

Collection JobRunner::SparingDamagedValues(Collection collection) const {
  collection.on_damage = [this, files = collection.files](const Entry& entry,
                                                          const absl::Status& error) {
    if (files.at(ValueAddress::Of(entry).file)->NoteDamage()) {
      events_.ReportError(Event::Kind::kDamage, WithRepairAdvice(error, directory()));
    }
    return Collection::Loss::kKeepAddress;
  };
  return collection;
}

absl::Status JobRunner::Merge(std::span<const TableRef> tables, const KeyRange& range,
                              std::span<const RunId> run_ids, const Collection& collection,
                              Neighbours* neighbours, Edit& edit) const {
  RunSpec spec = {.standing = Standing::kMerged,
                  .input_keys = TotalKeys(tables),
                  .input_bytes = TotalBytes(tables),
                  .collection = collection,
                  .value_file_bytes =
                      ValueFileBytes(*readers_.views.Current()->values, builder_.output().tuning)};
  std::shared_ptr<const Tree> tree = readers_.views.Current()->tree;
  uint64_t run_keys = 0;
  for (const Run& run : tree->version().runs) {
    if (std::ranges::find(run_ids, run.id) == run_ids.end()) continue;
    spec.run_bytes += TotalBytes(run.tables);
    run_keys += TotalKeys(run.tables);
  }
  spec.store_to_run_ratio =
      KeyRatio(tree->version().KeyCount(), std::max(run_keys, spec.input_keys));
  tree = nullptr;
  // A merge that takes in the quarantine takes in everything.
  const bool has_older = !tables.back().is_quarantined();
  if (has_older) spec.older_table_has = builder_.GuessOfTablesOlderThan(run_ids.back());
  const auto make_input = [&] {
    MergeInput input = InputOf(tables);
    if (has_older) input.older = builder_.TablesOlderThan(run_ids.back());
    if (neighbours != nullptr) neighbours->Inform(input);
    return input;
  };
  // More pieces than threads, since a thread may come free only late.
  const size_t most_pieces = neighbours != nullptr ? 1 : 2 * builder_.threads();
  WINNOW_ASSIGN_OR_RETURN(std::vector<TableRef> merged,
                          builder_.BuildInPieces(make_input, range, most_pieces, spec, edit));
  edit.tables.added.push_back({run_ids.back(), std::move(merged)});
  return absl::OkStatus();
}

MergeInput JobRunner::InputOf(std::span<const TableRef> tables) const {
  const std::shared_ptr<const ReadView> view = readers_.views.Current();
  MergeInput input =
      MergeInput::Of(tables, readers_.snapshots.CurrentHorizon(), view->tree->range_tombstones());
  input.claims = claims_.ForCompaction(*view);
  return input;
}

absl::StatusOr<bool> JobRunner::HasDeadEntries(std::span<const TableRef> tables,
                                               Neighbours& neighbours) const {
  uint64_t puts = 0;
  uint64_t changes = 0;
  for (const TableRef& table : tables) {
    puts += table->properties().entries - table->properties().deletes;
    changes += table->properties().entries + table->range_tombstones().size();
  }
  MergeInput input = InputOf(tables);
  neighbours.Inform(input);
  CompactionStream stream(std::move(input));
  while (const Entry* entry = stream.Next()) {
    if (builder_.cancelled()) return ClosedError(directory());
    puts -= entry->kind != EntryKind::kDelete;
    --changes;
  }
  WINNOW_RETURN_IF_ERROR(stream.status());
  return puts > 0 || changes > stream.range_tombstones().size();
}

absl::Status JobRunner::Install(const Job& job) const noexcept {
  if (job.plan && job.edit.ok() && job.edit->tables.empty()) return absl::OkStatus();
  absl::Status status = CatchOutOfMemory([&] {
    return job.edit.ok() ? installer_.Install(*job.edit)
                         : WithRepairAdvice(job.edit.status(), directory());
  });
  if (!job.plan) logs_.ReleaseFlushed();
  CatchOutOfMemory([&] { Report(job, status); });
  return status;
}

void JobRunner::Report(const Job& job, const absl::Status& status) const {
  if (!status.ok()) {
    if (builder_.cancelled() || IsSuperseded(status)) return;
    events_.ReportError(absl::IsDataLoss(status) ? Event::Kind::kDamage : Event::Kind::kJobFailed,
                        status);
  } else if (!job.quarantine_cause.ok()) {
    const absl::Status error =
        WithCode(absl::StatusCode::kDataLoss,
                 Reworded(job.quarantine_cause,
                          Cat(MessageOf(job.quarantine_cause),
                              "; the table is quarantined, and compaction goes on without it")));
    events_.ReportError(Event::Kind::kDamage, WithRepairAdvice(error, directory()));
  } else {
    for (const ValueFileRef& file : job.edit->new_value_files)
      counters_.value_bytes += file->size();
    job.plan ? CountCompaction(*job.plan, *job.edit) : CountFlush(*job.edit);
  }
}

void JobRunner::CountFlush(const Edit& edit) const {
  if (edit.tables.newest.empty()) return;
  const TableRef& table = edit.tables.newest.front();
  ++counters_.flushes;
  counters_.flush_bytes += table->file_bytes();
  events_.Report(Event::Kind::kFlush, Cat("flushed ", table->properties().entries, " entries to ",
                                          table->path(), " (", table->file_bytes(), " bytes)"));
}

void JobRunner::CountCompaction(const CompactionPlan& plan, const Edit& edit) const {
  const uint64_t written = plan.is_move ? 0 : RunBytes(edit.tables.added);
  ++counters_.compactions;
  counters_.compaction_bytes += written;
  events_.Report(Event::Kind::kCompaction,
                 Cat(plan.is_move ? "moved " : (plan.is_purge ? "purged " : "merged "),
                     edit.tables.removed.size(), " table(s) of ", plan.inputs.size(),
                     " run(s), writing ", written, " bytes, because ", plan.reason));
}

}  // namespace winnow
