#include "db/tree/installer.h"

#include <algorithm>
#include <set>
#include <utility>

#include "db/format/file_names.h"
#include "db/tree/filter_budget.h"
#include "util/status.h"

namespace winnow {
namespace {

void EditTables(const Edit& edit, Version& version) {
  std::set<const StoredTable*> removed;
  for (const TableRef& table : edit.removed_tables) removed.insert(table.table.get());
  for (std::vector<TableRef>& level : version.levels) {
    std::erase_if(level,
                  [&](const TableRef& table) { return removed.contains(table.table.get()); });
  }
  std::vector<TableRef>& level = version.levels[edit.added_level];
  level.insert(level.begin(), edit.added_tables.begin(), edit.added_tables.end());
  if (edit.added_level == 0) return;
  std::sort(level.begin(), level.end(), [](const TableRef& a, const TableRef& b) {
    return a->range().begin < b->range().begin;
  });
}

StoreState Edited(StoreState state, const Edit& edit, const std::string& directory) {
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
    state.leftovers.push_back(LogPath(directory, state.logs.front().number));
    state.logs.erase(state.logs.begin());
  }
  EditTables(edit, state.version);
  return state;
}

}  // namespace

Installer::Installer(StoreContext& context, ViewPublisher& views, Directory* directory,
                     StoreState state)
    : context_(context),
      views_(views),
      directory_(directory),
      state_(std::move(state)),
      saved_time_(context.clock.latest()) {
  Publish(/*tables_changed=*/true);
}

absl::Status Installer::Install(const Edit& edit) {
  // These are let go after the lock: freeing a memtable or removing a file takes a while.
  std::shared_ptr<const ReadView> old_view;
  std::vector<std::string> leftovers;
  {
    const std::lock_guard lock(mutex_);
    WINNOW_RETURN_IF_ERROR(halted());
    StoreState next = Edited(state_, edit, context_.directory);
    const Manifest manifest = {context_.file_ids.store_id(),
                               context_.file_ids.next_number(),
                               next.flushed_sequence,
                               context_.clock.latest(),
                               next.logs,
                               next.version.ListTables()};
    const StoreOutcome outcome =
        StoreManifest(*context_.files, context_.directory, *directory_, manifest);
    if (outcome.in_doubt) return Halt(outcome.status);
    WINNOW_RETURN_IF_ERROR(outcome.status);

    for (const TableRef& table : edit.removed_tables) table->set_dead(true);
    for (const TableRef& table : edit.added_tables) table->set_dead(false);
    leftovers.swap(next.leftovers);
    old_view = views_.Current();
    state_ = std::move(next);
    saved_time_ = manifest.time;
    Publish(!edit.removed_tables.empty() || !edit.added_tables.empty());
  }
  for (const std::string& path : leftovers) context_.reaper->Remove(path);
  return absl::OkStatus();
}

void Installer::Publish(bool tables_changed) {
  if (tables_changed) {
    BalanceFilters(context_, state_.version);
    tree_ = std::make_shared<const Tree>(state_.version);
  }
  auto view = std::make_shared<ReadView>();
  for (const LoggedMemtable& each : state_.memtables) view->memtables.push_back(each.memtable);
  view->tree = tree_;
  view->flushed_sequence = state_.flushed_sequence;
  sealed_memtables_ = view->sealed_memtables().size();
  level0_tables_ = state_.version.levels[0].size();
  views_.Publish(std::move(view));
}

void Installer::Close() {
  const std::lock_guard lock(mutex_);
  views_.Publish(nullptr);
  state_ = {};
  tree_.reset();
  context_.reaper->Stop();
}

absl::Status Installer::Halt(const absl::Status& cause) {
  std::call_once(halt_once_, [&] {
    context_.reaper->Stop();
    halt_error_ = {cause.code(),
                   Cat(MessageOf(cause), "; the store takes no writes until it is reopened")};
    is_halted_.store(true, std::memory_order_release);
  });
  return halt_error_;
}

}  // namespace winnow
