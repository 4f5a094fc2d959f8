#include "db/compaction/reclaimer.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace winnow {
namespace {

// The bytes that a job must free for each that it writes.
constexpr double kThresholdWhileWriting = 4;
constexpr double kThresholdWithExcess = 1;
constexpr double kThresholdAtRest = 1.0 / 6;
constexpr double kThresholdOnAFullDisk = 1.0 / 64;

SpaceRules RulesFor(double threshold, const Tuning& tuning) {
  return {threshold, tuning.slice_bytes / 4, tuning.slice_bytes / 2};
}

// None if the tree has changed since the account was drawn up. Another follows every change.
std::optional<CompactionPlan> PlanOf(const std::optional<SpaceJob>& job,
                                     const SpaceAccount& account, const ReadView& view,
                                     const Tuning& tuning) {
  if (!job) return std::nullopt;
  const std::vector<Run>& runs = view.tree->version().runs;
  const SpaceAccount::Table& first = account.tables[job->first_table];
  const auto run = std::ranges::find(runs, first.run, &Run::id);
  if (run == runs.end()) return std::nullopt;
  KeyRange range;
  for (const uint64_t number : {first.number, account.tables[job->end_table - 1].number}) {
    const auto table = std::ranges::find(run->tables, number,
                                         [](const TableRef& each) { return each->id().number; });
    if (table == run->tables.end()) return std::nullopt;
    range.Cover((*table)->range());
  }
  CompactionPlan plan =
      PlanSlice(job->value_files.empty() ? "tables have dead bytes" : "value files have dead bytes",
                {&*run, 1}, range, UINT64_MAX, tuning);
  plan.is_purge = true;
  plan.is_sweep = first.is_overdue && job->value_files.empty();
  for (const uint64_t number : job->value_files) {
    const ValueFileRef* file = view.values->Find(number);
    if (file == nullptr) return std::nullopt;
    plan.collection.files.emplace(number, file->file);
  }
  return plan;
}

}  // namespace

DiskReserve::Needs DiskNeedsOf(const ReadView& view) {
  DiskReserve::Needs needs;
  for (const auto& memtable : view.memtables) {
    needs.store_bytes += memtable->used_bytes();
    needs.job_bytes += memtable->used_bytes() + memtable->large_bytes();  // After a crash.
  }
  for (const SortedRun run : view.tree->runs()) {
    for (const TableRef& table : run) {
      needs.store_bytes += table->file_bytes();
      needs.job_bytes = std::max(needs.job_bytes, table->file_bytes());
    }
  }
  // Deleting large values takes next to no space, so there is room to delete half of a file's.
  for (const ValueFileRef& file : view.values->files()) {
    needs.store_bytes += file->size();
    needs.job_bytes = std::max(needs.job_bytes, file->size() / 2);
  }
  return needs;
}

std::optional<CompactionPlan> PlanCollection(const ReadView& view, const Tuning& tuning,
                                             const std::set<uint64_t>& files) {
  SpaceAccount account = AccountOfSizes(view);
  for (SpaceAccount::ValueFile& file : account.value_files)
    file.is_overdue = file.dead_bytes > 0 && files.contains(file.number);
  return PlanOf(PickSpaceJob(account, RulesFor(HUGE_VAL, tuning), {}), account, view, tuning);
}

Reclaimer::Reclaimer(const Tuning& tuning, ReadState& readers, ClaimFates& claims,
                     DiskReserve& reserve)
    : tuning_(tuning),
      readers_(readers),
      claims_(claims),
      reserve_(reserve),
      accountant_([&claims](ClaimId claim) { return claims.FateOf(claim); }) {}

std::shared_ptr<const SpaceAccount> Reclaimer::Review(Accountant::Depth depth) {
  const std::lock_guard review_lock(review_mutex_);
  const std::shared_ptr<const ReadView> view = readers_.views.Current();
  if (view == nullptr) return account();
  const DiskReserve::Needs needs = DiskNeedsOf(*view);
  if (!reserve_.Keep(needs, DiskReserve::Spender::kPuts).ok())
    reserve_.Keep(needs, DiskReserve::Spender::kDeletes).IgnoreError();
  claims_.ForgetAllBut(view->tree->version());
  if (!tuning_.automatic_compaction) return account();

  auto next = std::make_shared<SpaceAccount>(
      accountant_.Review(*view, readers_.snapshots.CurrentHorizon(), depth));
  if (sweep_) MarkOverdue(*view, *next);
  if (accountant_.is_behind()) readers_.bell->Ring();
  const std::lock_guard lock(account_mutex_);
  return account_ = std::move(next);
}

std::shared_ptr<const SpaceAccount> Reclaimer::account() const {
  const std::lock_guard lock(account_mutex_);
  return account_;
}

double Reclaimer::threshold() const {
  if (reserve_.is_exhausted()) return kThresholdOnAFullDisk;
  if (reserve_.is_tight() || resting_at_ == readers_.last_visible) return kThresholdAtRest;
  return ExcessDeadBytes(*account(), tuning_.slice_bytes) > 0 ? kThresholdWithExcess
                                                              : kThresholdWhileWriting;
}

std::optional<CompactionPlan> Reclaimer::Pick(const ReadView& view,
                                              std::span<const RunId> busy) const {
  const std::shared_ptr<const SpaceAccount> last = account();
  const SpaceRules rules =
      reserve_.is_tight() ? SpaceRules{threshold()} : RulesFor(threshold(), tuning_);
  return PlanOf(PickSpaceJob(*last, rules, busy), *last, view, tuning_);
}

void Reclaimer::BeginSweep() {
  const std::lock_guard lock(review_mutex_);
  sweep_ = Sweep{readers_.last_visible};
}

void Reclaimer::NoteSwept(std::span<const TableRef> tables) {
  const std::lock_guard lock(review_mutex_);
  if (!sweep_) return;
  for (const TableRef& table : tables) sweep_->tables_done.insert(table->id().number);
}

void Reclaimer::MarkOverdue(const ReadView& view, SpaceAccount& account) {
  if (view.flushed_sequence < sweep_->sequence) {
    account.memtable.is_overdue = view.sealed_memtables().empty();
    return;
  }
  if (!sweep_->value_files) {
    auto row = account.tables.begin();
    for (const Run& run : view.tree->version().runs) {
      for (const TableRef& table : run.tables) {
        (row++)->is_overdue = table->properties().smallest_sequence <= sweep_->sequence &&
                              !sweep_->tables_done.contains(table->id().number);
      }
    }
    if (std::ranges::any_of(account.tables, &SpaceAccount::Table::is_overdue)) return;
    std::set<uint64_t> files;
    for (const SpaceAccount::ValueFile& file : account.value_files) {
      if (file.dead_bytes > 0) files.insert(file.number);
    }
    sweep_->value_files = std::move(files);
  }
  for (SpaceAccount::ValueFile& file : account.value_files)
    file.is_overdue = sweep_->value_files->contains(file.number);
  if (std::ranges::none_of(account.value_files, &SpaceAccount::ValueFile::is_overdue))
    sweep_.reset();
}

}  // namespace winnow
