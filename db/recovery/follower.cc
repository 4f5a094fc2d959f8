#include "db/recovery/follower.h"

#include <memory>
#include <vector>

#include "db/base/store_errors.h"
#include "db/format/file_names.h"

namespace winnow {

namespace {

std::shared_ptr<const ValueFiles> WithReopened(std::shared_ptr<const ValueFiles> values,
                                               const ValueFiles& reopened) {
  if (reopened.empty()) return values;
  ValueFiles all = *values;
  for (const ValueFileRef& file : reopened.files()) all.Add(file);
  return std::make_shared<const ValueFiles>(std::move(all));
}

}  // namespace

absl::Status Follower::Refresh() {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<const ReadView> view = readers_.views.Current();
  if (view == nullptr) return ClosedError(folder_.path());
  WINNOW_ASSIGN_OR_RETURN(const uint64_t checksum, ReadManifestChecksum(folder_));
  if (checksum == checksum_) {
    absl::StatusOr<Recovered> recovered = RecoverListed(folder_, loaders_, manifest_, logs_);
    // If that failed, the writer may have removed a log just now.
    if (recovered.ok()) {
      recovered->state.history = view->history;
      recovered->state.values = WithReopened(view->values, *recovered->state.values);
      return Publish(*std::move(recovered), *view, /*tables_changed=*/false);
    }
  }

  const Version& version = view->tree->version();
  WINNOW_ASSIGN_OR_RETURN(Recovered recovered,
                          Recover(folder_, loaders_, /*read_only=*/true,
                                  {version.Tables(), logs_, view->values->files()}));
  if (recovered.store_id != file_ids_.store_id()) {
    return absl::FailedPreconditionError(
        Cat(folder_.path(), ": now holds another store; open it again"));
  }
  Manifest manifest = {recovered.store_id, recovered.next_file_number,
                       recovered.state.flushed_sequence, recovered.time, recovered.state.logs};
  manifest.reserved_prefix = recovered.state.reserved.number();
  for (const ValueFileRef& file : recovered.state.values->files()) {
    if (file.is_logged) manifest.value_files.push_back(file.listing());
  }
  const bool tables_changed = recovered.state.version.ListTables() != version.ListTables();
  recovered.state.history = view->history + 1;
  WINNOW_RETURN_IF_ERROR(Publish(std::move(recovered), *view, tables_changed));
  manifest_ = std::move(manifest);
  checksum_ = checksum;
  return absl::OkStatus();
}

absl::Status Follower::Publish(Recovered recovered, const ReadView& before, bool tables_changed) {
  // A power loss ends a log. One that goes on past bad bytes is damaged, on whichever host.
  for (const ListedLog& log : recovered.state.logs) {
    if (recovered.replayed[log.identity].end_of_torn > logs_[log.identity].end_of_torn) {
      return DamageError(folder_.PathOf(LogName(log.number)),
                         "has a damaged record or value before its latest writes");
    }
  }
  // A checkpoint of the new view must number its own table above all of the writer's.
  file_ids_.SkipTo(recovered.next_file_number);
  file_ids_.SetReservedPrefix(recovered.state.reserved.number());
  if (readers_.clock.is_running() || recovered.has_expiring_keys()) {
    readers_.clock.Start(recovered.time);
  }
  std::vector<LoggedMemtable>& memtables = recovered.state.memtables;
  memtables.insert(memtables.begin(), {before.memtables.front()});  // The empty one.
  WINNOW_RETURN_IF_ERROR(installer_.Follow(std::move(recovered.state), tables_changed));
  logs_ = std::move(recovered.replayed);
  return absl::OkStatus();
}

}  // namespace winnow
