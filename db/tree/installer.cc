#include "db/tree/installer.h"

#include <algorithm>
#include <map>
#include <utility>

#include "db/base/store_errors.h"
#include "db/format/file_names.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {
namespace {

void EditTables(const Edit& edit, Version& version) {
  // As the version has them: their filters may have changed since the edit was planned.
  std::map<const Table*, TableRef> removed;
  for (const TableRef& table : edit.removed_tables) removed[table.table.get()] = {};
  size_t found = 0;
  for (std::vector<TableRef>& level : version.levels) {
    found += std::erase_if(level, [&](const TableRef& table) {
      const auto entry = removed.find(table.table.get());
      if (entry != removed.end()) entry->second = table;
      return entry != removed.end();
    });
  }
  WINNOW_ASSERT(found == edit.removed_tables.size());

  std::vector<TableRef> added = edit.added_tables;
  for (TableRef& table : added) {
    if (const auto moved = removed.find(table.table.get()); moved != removed.end()) {
      table = moved->second;
    }
    table.level = edit.added_level;
  }
  std::vector<TableRef>& level = version.levels[edit.added_level];
  level.insert(level.begin(), added.begin(), added.end());
  if (edit.added_level == 0 || edit.added_level == kQuarantine) return;
  std::sort(level.begin(), level.end(), [](const TableRef& a, const TableRef& b) {
    return a->range().begin < b->range().begin;
  });
}

StoreState Edited(StoreState state, const Edit& edit) {
  WINNOW_ASSERT(edit.new_memtable == nullptr || edit.new_log);
  WINNOW_ASSERT(!edit.closed_log_bytes || !state.logs.empty());
  WINNOW_ASSERT(edit.flushed_memtables < state.memtables.size());
  if (edit.closed_log_bytes) state.logs.back().closed_bytes = edit.closed_log_bytes;
  if (edit.new_log) {
    state.logs.push_back({edit.new_log->number, edit.new_log->identity});
    if (edit.new_memtable != nullptr) {
      state.memtables.insert(state.memtables.begin(), {edit.new_memtable, edit.new_log->number});
    }
  }
  for (size_t i = 0; i < edit.flushed_memtables; ++i) {
    state.flushed_sequence =
        std::max(state.flushed_sequence, state.memtables.back().memtable->last_sequence());
    state.memtables.pop_back();
  }
  while (!state.logs.empty() && state.logs.front().number < state.memtables.back().first_log) {
    state.leftovers.push_back({FileType::kLog, state.logs.front().number});
    state.logs.erase(state.logs.begin());
  }
  EditTables(edit, state.version);
  return state;
}

}  // namespace

Installer::Installer(Folder folder, const FileIdSource& file_ids, const TableLoader& loader,
                     FileReaper& reaper, ReadState& readers, StoreState state)
    : folder_(std::move(folder)),
      file_ids_(file_ids),
      loader_(loader),
      reaper_(reaper),
      readers_(readers),
      saved_time_(readers.clock.latest()) {
  ViewPublisher::Staged view = Stage(state, /*tables_changed=*/true);
  Publish(std::move(state), std::move(view));
}

absl::Status Installer::Install(const Edit& edit) {
  return CatchOutOfMemory([&] { return InstallOrThrow(edit); });
}

absl::Status Installer::InstallOrThrow(const Edit& edit) {
  // These are let go after the lock: freeing a memtable or removing a file takes a while.
  std::shared_ptr<const ReadView> old_view;
  std::vector<NumberedFile> leftovers;
  {
    const std::lock_guard lock(mutex_);
    WINNOW_RETURN_IF_ERROR(halted());
    StoreState next = Edited(state_, edit);
    ViewPublisher::Staged view =
        Stage(next, !edit.removed_tables.empty() || !edit.added_tables.empty());
    const Manifest manifest = {file_ids_.store_id(),
                               file_ids_.next_number(),
                               next.flushed_sequence,
                               readers_.clock.latest(),
                               next.logs,
                               next.version.ListTables()};
    const StoreOutcome outcome = StoreManifest(folder_, manifest);
    if (outcome.in_doubt) return Halt(outcome.status);
    WINNOW_RETURN_IF_ERROR(outcome.status);

    for (const TableRef& table : edit.removed_tables) reaper_.SetListed(*table.table, false);
    for (const TableRef& table : edit.added_tables) reaper_.SetListed(*table.table, true);
    leftovers.swap(next.leftovers);
    old_view = readers_.views.Current();
    saved_time_ = manifest.time;
    Publish(std::move(next), std::move(view));
  }
  for (const NumberedFile& file : leftovers) reaper_.Remove(file);
  return absl::OkStatus();
}

absl::Status Installer::Follow(StoreState state, bool tables_changed) {
  const std::lock_guard lock(mutex_);
  if (tree_ == nullptr) return ClosedError(folder_.path());
  ViewPublisher::Staged view = Stage(state, tables_changed);
  if (!tables_changed) state.version = std::move(state_.version);
  Publish(std::move(state), std::move(view));
  return absl::OkStatus();
}

ViewPublisher::Staged Installer::Stage(StoreState& state, bool tables_changed) const {
  if (tables_changed) loader_.LoadFilters(state.version);
  auto view = std::make_shared<ReadView>();
  for (const LoggedMemtable& each : state.memtables) view->memtables.push_back(each.memtable);
  view->tree = tables_changed ? std::make_shared<const Tree>(state.version) : tree_;
  view->flushed_sequence = state.flushed_sequence;
  return {std::move(view)};
}

void Installer::Publish(StoreState state, ViewPublisher::Staged view) noexcept {
  state_ = std::move(state);
  tree_ = view.front()->tree;
  sealed_memtables_ = view.front()->sealed_memtables().size();
  level0_tables_ = state_.version.levels[0].size();
  readers_.views.Publish(std::move(view));
}

void Installer::Close() {
  const std::lock_guard lock(mutex_);
  readers_.views.Publish({});
  state_ = {};
  tree_.reset();
  reaper_.Stop();
}

absl::Status Installer::Halt(const absl::Status& cause) noexcept {
  std::call_once(halt_once_, [&] {
    reaper_.Stop();
    halt_error_ = ErrorWithoutThrowing(cause.code(), [&] {
      return Cat(MessageOf(cause), "; the store takes no writes until it is reopened");
    });
    is_halted_.store(true, std::memory_order_release);
  });
  return halt_error_;
}

}  // namespace winnow
