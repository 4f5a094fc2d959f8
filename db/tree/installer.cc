#include "db/tree/installer.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "db/base/store_errors.h"
#include "db/format/file_names.h"
#include "db/tree/popularity.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {
namespace {

// `next_logs` are those that the edit leaves.
absl::StatusOr<std::shared_ptr<const ValueFiles>> EditedValues(
    const StoreState& state, const Edit& edit, std::span<const ListedLog> next_logs) {
  if (state.values->empty() && edit.new_value_files.empty()) return state.values;
  ValueFiles values = *state.values;
  for (const ListedValueFile& file : edit.synced_value_files)
    values.SetDurableBytes(file.number, file.bytes);
  for (const ValueFileRef& file : edit.new_value_files) values.Add(file);
  for (const TableRef& table : edit.tables.removed) values.RemoveUsesOf(*table.table);
  for (const TableRef& table : edit.tables.newest)
    WINNOW_RETURN_IF_ERROR(values.AddUsesOf(*table.table));
  for (const Run& run : edit.tables.added) {
    for (const TableRef& table : run.tables) WINNOW_RETURN_IF_ERROR(values.AddUsesOf(*table.table));
  }
  values.DropUnused(next_logs);
  return std::make_shared<const ValueFiles>(std::move(values));
}

StoreState Edited(StoreState state, const Edit& edit) {
  WINNOW_ASSERT(edit.new_memtable == nullptr || edit.new_log);
  WINNOW_ASSERT(edit.flushed_memtables < state.memtables.size());
  for (const ListedLog& ended : edit.ended_logs) {
    const auto log = std::ranges::find(state.logs, ended.number, &ListedLog::number);
    if (log == state.logs.end()) continue;
    if (log->ring_bytes > ended.ring_bytes)
      state.leftovers.push_back({FileType::kRing, log->number});
    *log = ended;
  }
  if (edit.new_log) {
    state.logs.push_back(*edit.new_log);
    if (edit.drops_empty_memtable) state.memtables.erase(state.memtables.begin());
    if (edit.new_memtable != nullptr) {
      state.memtables.insert(state.memtables.begin(), {edit.new_memtable, edit.new_log->number});
    }
  }
  for (size_t i = 0; i < edit.flushed_memtables; ++i) {
    state.flushed_sequence =
        std::max(state.flushed_sequence, state.memtables.back().memtable->last_sequence());
    state.memtables.pop_back();
  }
  state.flushed_sequence = std::max(state.flushed_sequence, edit.loaded_sequence);
  const auto is_dead = [&](const ListedLog& log) {
    return log.number < state.memtables.back().first_log || log.number == edit.dropped_log;
  };
  for (const ListedLog& log : state.logs) {
    if (!is_dead(log)) continue;
    state.leftovers.push_back({FileType::kLog, log.number});
    if (log.ring_bytes > 0) state.leftovers.push_back({FileType::kRing, log.number});
  }
  std::erase_if(state.logs, is_dead);
  return state;
}

}  // namespace

Installer::Installer(Folder folder, const FileIdSource& file_ids, const TableLoader& loader,
                     FileReaper& reaper, DiskReserve& reserve, ReadState& readers, StoreState state)
    : folder_(std::move(folder)),
      file_ids_(file_ids),
      loader_(loader),
      reaper_(reaper),
      reserve_(reserve),
      readers_(readers),
      saved_time_(readers.clock.latest()) {
  ViewPublisher::Staged view = {ViewOf(state, BuildTree(std::exchange(state.version, {})).tree)};
  Publish(std::move(state), std::move(view));
}

absl::Status Installer::InstallAlone(const Edit& edit) {
  return CatchOutOfMemory([&] { return InstallOrThrow(edit); });
}

absl::Status Installer::InstallOrThrow(const Edit& edit) {
  bool has_filters_to_change = false;
  Retired retired;
  {
    std::unique_lock tree_lock(tree_mutex_, std::defer_lock);
    NextTree next;
    if (!edit.tables.empty()) {
      tree_lock.lock();
      WINNOW_RETURN_IF_ERROR(halted());
      next = BuildTree(tree_->version().Edited(edit.tables));
    }
    has_filters_to_change = next.has_filters_to_change;
    const std::lock_guard lock(manifest_mutex_);
    WINNOW_ASSIGN_OR_RETURN(retired, Commit(edit, std::move(next.tree)));
  }
  retired.view = nullptr;
  for (const NumberedFile& file : retired.leftovers) reaper_.Remove(file);
  if (has_filters_to_change) CatchOutOfMemory([&] { FinishChangingFilters(); });
  return absl::OkStatus();
}

absl::StatusOr<Installer::Retired> Installer::Commit(const Edit& edit,
                                                     std::shared_ptr<const Tree> tree) {
  WINNOW_RETURN_IF_ERROR(halted());
  std::unique_lock lock(mutex_);
  const size_t memtables_before = state_.memtables.size();
  StoreState next = Edited(state_, edit);
  lock.unlock();
  WINNOW_ASSIGN_OR_RETURN(next.values, EditedValues(state_, edit, next.logs));
  const std::shared_ptr<ReadView> view = ViewOf(next, std::move(tree));
  ViewPublisher::Staged staged = {view};
  // A writer may start a memtable meanwhile, but no more than one, since each needs a listed log.
  next.memtables.reserve(next.memtables.size() + 1);
  view->memtables.reserve(next.memtables.capacity());
  const Manifest manifest = {file_ids_.store_id(),
                             file_ids_.next_number(),
                             next.flushed_sequence,
                             readers_.clock.latest(),
                             next.logs,
                             view->tree->version().ListTables(),
                             next.values->List(),
                             next.reserved.number()};
  StoreOutcome outcome = StoreManifest(folder_, manifest);
  if (!outcome.in_doubt) {
    const auto again = [&] { return (outcome = StoreManifest(folder_, manifest)).status; };
    reserve_.LendAll(outcome.status, again).IgnoreError();
  }
  if (outcome.in_doubt) return Halt(outcome.status);
  WINNOW_RETURN_IF_ERROR(outcome.status);

  TellReaper(edit, *next.values);
  saved_time_ = manifest.time;

  lock.lock();
  WINNOW_ASSERT(state_.memtables.size() <= memtables_before + 1);
  if (state_.memtables.size() > memtables_before) {
    next.memtables.insert(next.memtables.begin(), state_.memtables.front());
    view->memtables.insert(view->memtables.begin(), state_.memtables.front().memtable);
  }
  Retired retired = {readers_.views.Current(), std::exchange(next.leftovers, {})};
  Publish(std::move(next), std::move(staged));
  return retired;
}

// It changes no other member of the state, which a commit may be reading.
void Installer::StartMemtable(const LoggedMemtable& memtable) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<ReadView> view = ViewOf(state_, nullptr);
  view->memtables.insert(view->memtables.begin(), memtable.memtable);
  ViewPublisher::Staged staged = {view};
  state_.memtables.insert(state_.memtables.begin(), memtable);
  ++sealed_memtables_;
  readers_.views.Publish(std::move(staged));
}

void Installer::ReplaceMemtable(std::shared_ptr<const Memtable> memtable) {
  const std::scoped_lock lock(manifest_mutex_, mutex_);
  if (tree_ == nullptr) return;
  StoreState next = state_;
  next.memtables.front().memtable = std::move(memtable);
  ViewPublisher::Staged view = {ViewOf(next, nullptr)};
  Publish(std::move(next), std::move(view));
}

std::vector<ListedLog> Installer::logs() {
  const std::lock_guard lock(mutex_);
  return state_.logs;
}

void Installer::TellReaper(const Edit& edit, const ValueFiles& next_values) noexcept {
  for (const TableRef& table : edit.tables.removed) reaper_.SetListed(table.table.get(), false);
  for (const TableRef& table : edit.tables.newest) reaper_.SetListed(table.table.get(), true);
  for (const Run& run : edit.tables.added) {
    for (const TableRef& table : run.tables) reaper_.SetListed(table.table.get(), true);
  }
  for (const ValueFileRef& file : state_.values->files()) {
    if (next_values.Find(file.number()) == nullptr) reaper_.SetListed(file.file.get(), false);
  }
  for (const ValueFileRef& file : edit.new_value_files) {
    reaper_.SetListed(file.file.get(), next_values.Find(file.number()) != nullptr);
  }
}

void Installer::Reserve(const ReservedPrefix& prefix) {
  const std::scoped_lock lock(manifest_mutex_, mutex_);
  StoreState next = state_;
  next.reserved = prefix;
  ViewPublisher::Staged view = {ViewOf(next, nullptr)};
  Publish(std::move(next), std::move(view));
}

absl::Status Installer::Follow(StoreState state, bool tables_changed) {
  is_following_ = true;
  const absl::Cleanup done = [&] { is_following_ = false; };
  NextTree next;
  {
    const std::lock_guard tree_lock(tree_mutex_);
    if (tree_ == nullptr) return ClosedError(folder_.path());
    Version version = std::exchange(state.version, {});
    if (tables_changed) next = BuildTree(std::move(version));
    const std::scoped_lock lock(manifest_mutex_, mutex_);
    ViewPublisher::Staged view = {ViewOf(state, std::move(next.tree))};
    Publish(std::move(state), std::move(view));
  }
  if (next.has_filters_to_change) CatchOutOfMemory([&] { FinishChangingFilters(); });
  return absl::OkStatus();
}

Installer::NextTree Installer::BuildTree(Version version) const {
  InheritPopularity(version, tree_ == nullptr ? std::span<const SortedRun>() : tree_->runs());
  const bool has_filters_to_change = loader_.LoadFilters(version);
  return {std::make_shared<const Tree>(std::move(version), tree_.get()), has_filters_to_change};
}

bool Installer::ChangeFilters(absl::FunctionRef<bool(Version&)> revise) {
  std::shared_ptr<const ReadView> old_view;
  const std::lock_guard tree_lock(tree_mutex_);
  if (tree_ == nullptr) return false;
  Version version = tree_->version();
  if (!revise(version)) return false;
  const NextTree next = BuildTree(std::move(version));
  const std::scoped_lock lock(manifest_mutex_, mutex_);
  old_view = readers_.views.Current();
  Publish(state_, {ViewOf(state_, next.tree)});
  return next.has_filters_to_change;
}

void Installer::FinishChangingFilters() {
  for (int step = 0; step < kMostFilterSteps; ++step) {
    if (!ChangeFilters([](Version&) { return true; })) return;
  }
}

std::shared_ptr<ReadView> Installer::ViewOf(const StoreState& state,
                                            std::shared_ptr<const Tree> tree) const {
  auto view = std::make_shared<ReadView>();
  for (const LoggedMemtable& each : state.memtables) view->memtables.push_back(each.memtable);
  view->tree = std::move(tree);
  if (view->tree == nullptr) view->tree = tree_;
  view->values = state.values;
  view->flushed_sequence = state.flushed_sequence;
  view->least_sequence = state.least_sequence;
  view->history = state.history;
  view->reserved = state.reserved;
  return view;
}

void Installer::Publish(StoreState state, ViewPublisher::Staged view) noexcept {
  state_ = std::move(state);
  if (tree_ != view.front()->tree) {
    tree_ = view.front()->tree;
    loader_.ChargeBudget(tree_->version());
  }
  sealed_memtables_ = view.front()->sealed_memtables().size();
  first_needed_log_ = state_.memtables.back().first_log;
  readers_.views.Publish(std::move(view));
}

void Installer::Close() {
  const std::scoped_lock lock(tree_mutex_, manifest_mutex_, mutex_);
  readers_.views.Publish({});
  state_ = {.values = nullptr};
  tree_.reset();
  reaper_.RemoveDeadFiles();
  reaper_.Stop();
}

absl::Status Installer::Halt(const absl::Status& cause) noexcept {
  std::call_once(halt_once_, [&] {
    reaper_.Stop();
    halt_error_ = ErrorWithoutThrowing(cause.code(), [&] {
      return Reworded(
          cause, Cat(MessageOf(cause), readers_.peers ? "; every process must close it, as" : ";",
                     " the store takes no writes until it is reopened"));
    });
    is_halted_.store(true, std::memory_order_release);
  });
  return halt_error_;
}

}  // namespace winnow
