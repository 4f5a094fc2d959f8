#include "db/write/write_buffer.h"

#include <utility>

#include "db/format/file_names.h"
#include "util/counter.h"
#include "util/status.h"

namespace winnow {

absl::Status WriteBuffer::Commit(std::span<const Changes> group, bool sync) {
  WINNOW_RETURN_IF_ERROR(CheckWritable());
  size_t room = 0;
  for (const Changes& changes : group) room += Memtable::RoomFor(changes);
  if (room == 0 && !sync) return absl::OkStatus();
  // What Open replayed must be durable before anything is built on it.
  if (!log_) WINNOW_RETURN_IF_ERROR(gate_.AwaitFlush());
  if (room == 0) return SyncLog();

  WINNOW_RETURN_IF_ERROR(gate_.Admit(room));
  if (!memtable_->HasRoom(room)) {
    WINNOW_RETURN_IF_ERROR(Rotate(room));
  } else if (!log_ || log_->broken()) {
    WINNOW_RETURN_IF_ERROR(SwitchLog(nullptr));
  }

  Sequence last = last_visible_.load(std::memory_order_relaxed);
  // The memtable's cache misses pass while the log is written.
  Memtable::Prepared prepared = memtable_->Prepare(group, last + 1);
  const uint64_t log_bytes_before = log_->size();
  WINNOW_RETURN_IF_ERROR(log_->Append(last + 1, group));
  AddAsOnlyWriter(counters_.log_bytes, log_->size() - log_bytes_before);
  if (sync) WINNOW_RETURN_IF_ERROR(SyncLog());

  AddAsOnlyWriter(counters_.user_bytes, memtable_->Apply(group, last + 1, std::move(prepared)));
  for (const Changes& changes : group) {
    AddAsOnlyWriter(counters_.writes, changes.count > 0);
    AddAsOnlyWriter(counters_.changes, changes.count);
    last += changes.count;
  }
  last_visible_.store(last, std::memory_order_release);
  return absl::OkStatus();
}

absl::Status WriteBuffer::Seal() {
  WINNOW_RETURN_IF_ERROR(CheckWritable());
  return memtable_->empty() ? absl::OkStatus() : Rotate(0);
}

absl::Status WriteBuffer::Rotate(size_t room) {
  WINNOW_RETURN_IF_ERROR(gate_.AwaitFlush());
  WINNOW_ASSIGN_OR_RETURN(auto memtable, Memtable::Create(memtable_bytes_, room));
  WINNOW_RETURN_IF_ERROR(SwitchLog(std::move(memtable)));
  scheduler_.StartDueJobs();
  return absl::OkStatus();
}

// The old log is synced and its length recorded before the new one takes a record. So only the
// newest log can end short, and a crash leaves a prefix of the writes, never a hole.
absl::Status WriteBuffer::SwitchLog(std::shared_ptr<Memtable> new_memtable) {
  WINNOW_RETURN_IF_ERROR(SyncLog());
  const FileId id = file_ids_.Next();
  WINNOW_ASSIGN_OR_RETURN(LogWriter log, LogWriter::Create(folder_, id));
  Edit edit = {.new_log = id, .new_memtable = new_memtable};
  if (log_) edit.closed_log_bytes = log_->size();
  if (absl::Status status = installer_.Install(edit); !status.ok()) {
    // After a halt, the manifest that survives may be the one that lists it.
    if (installer_.halted().ok()) folder_.Remove(LogName(id.number)).IgnoreError();
    return status;
  }
  log_ = std::move(log);
  if (new_memtable != nullptr) memtable_ = std::move(new_memtable);
  return absl::OkStatus();
}

// Linux may drop the pages of a failed sync and report the next as a success, so none is retried.
absl::Status WriteBuffer::SyncLog() {
  if (!log_ || log_->is_synced()) return absl::OkStatus();
  AddAsOnlyWriter(counters_.log_syncs, 1);
  const absl::Status status = log_->Sync();
  return status.ok() ? status : installer_.Halt(status);
}

absl::Status WriteBuffer::Close() {
  absl::Status status = CheckWritable();
  closed_ = true;
  if (status.ok()) status = SyncLog();
  if (status.ok() && log_) {
    status = installer_.Install({.closed_log_bytes = log_->size()});
  } else if (status.ok() && installer_.has_unsaved_time()) {
    // No write is at stake, so a disk that is too full to save the time is no error.
    status = installer_.Install({});
    if (absl::IsResourceExhausted(status)) status = installer_.halted();
  }
  log_.reset();
  memtable_.reset();
  return status;
}

}  // namespace winnow
