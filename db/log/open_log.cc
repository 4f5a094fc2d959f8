#include "db/log/open_log.h"

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "db/format/file_names.h"
#include "util/counter.h"
#include "util/status.h"

namespace winnow {

void OpenLog::CloseIn(Edit& edit) const {
  edit.ended_logs.push_back({number(), writer->id().identity, writer->size(), 0,
                             writer->is_drained() ? 0 : writer->ring_bytes()});
  if (values) edit.synced_value_files.push_back(values->listing());
}

absl::Status LogKeeper::Create(OpenLog& log, uint64_t ring_bytes, bool has_values, Edit edit,
                               absl::FunctionRef<absl::Status(const Edit&)> install) const {
  const std::shared_ptr<void> protection = file_ids_.ProtectNewFiles();
  const FileId id = file_ids_.Next();
  const Path log_path = folder_ / LogName(id.number);
  const Path ring_path = folder_ / RingName(id.number);
  std::unique_ptr<Ring> ring;
  absl::Cleanup remove_files = [&] {
    // After a halt, the manifest that survives may be the one that lists them.
    if (!installer_.halted().ok()) return;
    folder_.files().Remove(log_path).IgnoreError();
    if (ring_bytes > 0) folder_.files().Remove(ring_path).IgnoreError();
  };
  if (ring_bytes > 0) {
    ring = Ring::Create(folder_, id, ring_bytes).value_or(nullptr);
    if (ring == nullptr) folder_.files().Remove(ring_path).IgnoreError();
  }
  if (has_values) {
    WINNOW_ASSIGN_OR_RETURN(log.values,
                            ValueLog::Create(folder_, value_loader_, id, value_options_));
    edit.new_value_files = {{log.values->file(), log.values->size()}};
  }
  WINNOW_ASSIGN_OR_RETURN(log.writer, LogWriter::Create(folder_, id, std::move(ring)));
  edit.new_log = {id.number, id.identity, std::nullopt, folder_.files().BootId(),
                  log.writer->ring_bytes()};
  WINNOW_RETURN_IF_ERROR(install(edit));
  std::move(remove_files).Cancel();
  return absl::OkStatus();
}

absl::Status LogKeeper::Reopen(OpenLog& log, const ListedLog& listed,
                               const ValueFiles& values) const {
  if (const ValueFileRef* own = values.Find(listed.number)) {
    WINNOW_ASSIGN_OR_RETURN(log.values, ValueLog::Reopen(folder_, own->file, value_options_));
  }
  const FileId id = {file_ids_.store_id(), listed.number, listed.identity};
  WINNOW_ASSIGN_OR_RETURN(log.writer, LogWriter::Reopen(folder_, id, listed.ring_bytes));
  return absl::OkStatus();
}

absl::Status LogKeeper::Append(OpenLog& log, Sequence first, std::span<const Changes> group,
                               bool will_sync) const {
  if (group.front().has_large_puts) [[unlikely]] {
    const uint64_t before = log.values->size();
    WINNOW_RETURN_IF_ERROR(log.values->Append());
    counters_.value_bytes += log.values->size() - before;
  }
  // On a disk that is nearly full, each write must learn at once whether it has room.
  LogWriter& writer = *log.writer;
  const uint64_t before = writer.size();
  const absl::Status status =
      writer.Append(first, group,
                    will_sync || reserve_.is_tight() ? LogWriter::Route::kDirect
                                                     : LogWriter::Route::kRingIfPossible);
  if (!status.ok()) return HaltOnLoss(writer, status);
  AddAsOnlyWriter(counters_.log_bytes, writer.size() - before);
  return absl::OkStatus();
}

// Linux may drop the pages of a failed sync and report the next as a success, so none is retried.
absl::Status LogKeeper::Sync(OpenLog& log) const {
  if (log.values) WINNOW_RETURN_IF_ERROR(SyncValues(log).status());
  if (log.writer->is_synced()) return absl::OkStatus();
  AddAsOnlyWriter(counters_.log_syncs, 1);
  const absl::Status status = log.writer->Sync();
  return status.ok() ? status : installer_.Halt(status);
}

absl::StatusOr<ListedValueFile> LogKeeper::SyncValues(OpenLog& log) const {
  const std::lock_guard lock(log.values_mutex);
  if (!log.values->is_synced()) {
    WINNOW_RETURN_IF_ERROR(installer_.halted());
    if (const absl::Status status = log.values->Sync(); !status.ok())
      return installer_.Halt(status);
  }
  return log.values->listing();
}

}  // namespace winnow
