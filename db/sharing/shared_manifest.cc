#include "db/sharing/shared_manifest.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "db/base/store_errors.h"
#include "db/format/file_names.h"
#include "db/recovery/inventory.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {

absl::Status SharedManifest::Install(const Edit& edit, Mirror::NextLog* next) {
  return WithLock([&]() -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(const Edit rebased, Rebased(edit));
    WINNOW_RETURN_IF_ERROR(mirror_.Install(rebased, next));
    if (rebased.flushed_memtables > 0)
      CatchOutOfMemory([&] { return RemoveOrphans(); }).IgnoreError();
    return absl::OkStatus();
  });
}

absl::Status SharedManifest::WithLock(absl::FunctionRef<absl::Status()> action) {
  return CatchOutOfMemory([&] {
    // Most of the following is done before the peers have to wait.
    WINNOW_RETURN_IF_ERROR(mirror_.FollowManifest());
    const std::lock_guard lock(mutex_);
    SharedLock& manifest = peers_.manifest();
    WINNOW_RETURN_IF_ERROR(manifest.Take());
    const absl::Cleanup release = [&] {
      ShareHalt();
      manifest.Release();
    };
    ShareHalt();
    WINNOW_RETURN_IF_ERROR(installer_.halted());
    // The dead holder may have put a manifest in place, and neither synced nor announced it.
    if (manifest.is_abandoned()) {
      if (const absl::Status status = folder_.Sync(); !status.ok()) return installer_.Halt(status);
      SharedWord& generation = peers_.header().generation;
      peers_.self().Publish(generation, (generation | 1) + 1);
      manifest.NoteTidied();
    }
    WINNOW_RETURN_IF_ERROR(mirror_.FollowManifest());
    return action();
  });
}

void SharedManifest::ShareHalt() noexcept {
  SharedWord& is_halted = peers_.header().is_halted;
  if (!installer_.halted().ok()) return peers_.self().Publish(is_halted, 1);
  if (is_halted.load(std::memory_order_relaxed) == 0) return;
  const auto describe = [&] {
    return absl::InternalError(Cat(folder_.path(), ": another process has failed to sync it"));
  };
  installer_.Halt(ErrorWithoutThrowing(absl::StatusCode::kInternal, describe)).IgnoreError();
}

absl::StatusOr<Edit> SharedManifest::Rebased(Edit edit) const {
  const std::shared_ptr<const ReadView> view = state_.views.Current();
  if (edit.flushed_changes) {
    if (edit.flushed_changes->oldest != view->flushed_sequence + 1) return SupersededError();
    edit.flushed_memtables = static_cast<size_t>(
        std::ranges::count_if(view->sealed_memtables(), [&](const auto& memtable) {
          return memtable->last_sequence() <= edit.flushed_changes->newest;
        }));
  }
  const Version& version = view->tree->version();
  const auto has_run = [&](RunId run) { return view->tree->RunAfter(run).has_value(); };
  const auto is_there = [&](const TableRef& table) {
    return !table.is_quarantined() ||
           std::ranges::count(version.quarantine, table.table, &TableRef::table) > 0;
  };
  const auto holds_damaged = [&](const Run& run) {
    return std::ranges::count(run.tables, edit.tables.quarantined->table, &TableRef::table) > 0;
  };
  if (edit.tables.quarantined && std::ranges::none_of(version.runs, holds_damaged))
    return SupersededError();
  if (std::ranges::all_of(edit.input_runs, has_run) &&
      std::ranges::all_of(edit.tables.removed, is_there))
    return edit;
  return SupersededError();
}

// They are what dead peers were writing, or had yet to remove.
absl::Status SharedManifest::RemoveOrphans() const {
  WINNOW_ASSIGN_OR_RETURN(const Manifest manifest, LoadManifest(folder_));
  const std::set<std::string> listed = manifest.FileNames();
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder_.List());
  for (const std::string& name : names) {
    const std::optional<NumberedFile> file = NumberedFile::Parse(name);
    if (!file || listed.contains(name) || peers_.self().IsProtected(file->number)) continue;
    const absl::StatusOr<FoundFile> found = FoundFile::Read(folder_, *file);
    if (found.ok() && found->BelongsTo(manifest.store_id)) reaper_.Remove(*file);
  }
  return absl::OkStatus();
}

}  // namespace winnow
