#include "db/write/write_buffer.h"

#include <utility>

#include "db/format/file_names.h"
#include "util/counter.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {

absl::Status WriteBuffer::Commit(std::span<const Changes> group, bool sync) {
  WINNOW_RETURN_IF_ERROR(CheckWritable());
  size_t room = 0;
  for (const Changes& changes : group) room += Memtable::RoomFor(changes);
  if (room == 0 && !sync) return absl::OkStatus();
  // What Open replayed must be durable before anything is built on it.
  if (!log_) {
    const absl::Status flushed = gate_.AwaitFlush();
    if (!is_replay_durable_ || !IsDiskFull(flushed) || !gate_.OnlyDeletes(group))
      WINNOW_RETURN_IF_ERROR(flushed);
  }
  if (room == 0) return SyncLog();

  WINNOW_RETURN_IF_ERROR(gate_.AdmitToDisk(group, room, [&] { return Seal(); }));
  WINNOW_RETURN_IF_ERROR(gate_.Admit(room));
  absl::Status status = Append(group, room, sync);
  if (IsDiskFull(status) && gate_.OnlyDeletes(group)) [[unlikely]] {
    status = reserve_.LendToJob(status, [&] { return Append(group, room, sync); });
  }
  bell_.Ring();
  return status;
}

absl::Status WriteBuffer::Append(std::span<const Changes> group, size_t room, bool sync) {
  WINNOW_RETURN_IF_ERROR(CheckWritable());
  const LargeValues large = CountLargeValues(group, value_options_);
  WINNOW_RETURN_IF_ERROR(
      MakeRoom(room + large.count * ValueAddress::kMostEncodedBytes, large.count > 0));
  WINNOW_RETURN_IF_ERROR(CheckWritable());  // A listener that heard of a stall may have forked.

  Sequence last = last_visible_.load(std::memory_order_relaxed);
  size_t user_bytes = 0;
  if (large.count == 0) [[likely]] {
    WINNOW_ASSIGN_OR_RETURN(user_bytes, LogAndApply(group, last + 1, sync));
  } else {
    const ValueLog::Separated separated = values_->Separate(group, last + 1);
    WINNOW_ASSIGN_OR_RETURN(user_bytes, LogAndApply({&separated.changes, 1}, last + 1, sync));
    user_bytes += large.bytes - separated.address_bytes;
  }

  AddAsOnlyWriter(counters_.user_bytes, user_bytes);
  for (const Changes& changes : group) {
    AddAsOnlyWriter(counters_.writes, changes.count > 0);
    AddAsOnlyWriter(counters_.changes, changes.count);
    last += changes.count;
  }
  last_visible_.store(last, std::memory_order_release);
  if (!memtable_->HasRoom(sync_ahead_room_)) [[unlikely]] {
    SyncAhead();
  }
  return absl::OkStatus();
}

// The sync that ends a log takes time for all that the disk has not stored yet, and writers wait
// for it. So each time the memtable's room falls to a quarter, another thread has the disk catch
// up.
void WriteBuffer::SyncAhead() noexcept {
  constexpr uint64_t kLeastBytes = 512 << 10;
  sync_ahead_room_ = sync_ahead_room_ < kLeastBytes ? 0 : sync_ahead_room_ / 4;
  if (log_->unsynced_bytes() < kLeastBytes) return;
  CatchOutOfMemory([&] {
    scheduler_.PostHint([folder = folder_, name = LogName(log_->id().number)] {
      folder.files().SyncAhead(folder / name);
    });
  });
}

absl::Status WriteBuffer::MakeRoom(size_t room, bool has_large_values) {
  // Large values count too, which bounds the size of a value file and the work of recovery.
  if (!memtable_->HasRoom(room + memtable_->large_bytes())) {
    WINNOW_RETURN_IF_ERROR(gate_.AwaitFlush());
    gate_.AwaitSpace(memtable_bytes_);
    return SwitchMemtable(room, has_large_values);
  }
  const bool lacks_value_file = has_large_values && (!values_ || values_->broken());
  if (!log_ || log_->broken() || lacks_value_file) return SwitchLog(nullptr, has_large_values);
  return absl::OkStatus();
}

absl::StatusOr<size_t> WriteBuffer::LogAndApply(std::span<const Changes> group, Sequence first,
                                                bool sync) {
  // The memtable's cache misses pass while the log is written.
  Memtable::Prepared prepared = memtable_->Prepare(group, first);
  if (group.front().has_large_puts) [[unlikely]] {
    const uint64_t value_bytes_before = values_->size();
    WINNOW_RETURN_IF_ERROR(values_->Append());
    counters_.value_bytes += values_->size() - value_bytes_before;
  }
  const uint64_t log_bytes_before = log_->size();
  WINNOW_RETURN_IF_ERROR(log_->Append(first, group));
  AddAsOnlyWriter(counters_.log_bytes, log_->size() - log_bytes_before);
  if (sync) WINNOW_RETURN_IF_ERROR(SyncLog());
  return memtable_->Apply(group, first, std::move(prepared));
}

absl::Status WriteBuffer::Seal() {
  WINNOW_RETURN_IF_ERROR(CheckWritable());
  if (memtable_->empty()) return absl::OkStatus();
  const absl::Status flushed = gate_.AwaitFlush();
  return flushed.ok() || MaySealNow() ? SwitchMemtable(0, /*has_large_values=*/false) : flushed;
}

absl::Status WriteBuffer::SealWithoutWaiting() {
  WINNOW_RETURN_IF_ERROR(CheckWritable());
  return memtable_->empty() || !MaySealNow() ? absl::OkStatus()
                                             : SwitchMemtable(0, /*has_large_values=*/false);
}

bool WriteBuffer::MaySealNow() const {
  constexpr size_t kMostSealedOnAFullDisk = 8;
  return installer_.sealed_memtables() <
         (scheduler_.flush_lacks_space() ? kMostSealedOnAFullDisk : 1);
}

absl::Status WriteBuffer::SwitchMemtable(size_t room, bool has_large_values) {
  WINNOW_ASSIGN_OR_RETURN(auto memtable, Memtable::Create(memtable_bytes_, room));
  WINNOW_RETURN_IF_ERROR(SwitchLog(std::move(memtable), has_large_values));
  scheduler_.StartDueJobs();
  return absl::OkStatus();
}

// The old log is synced and its length recorded before the new one takes a record. So only the
// newest log can end short, and a crash leaves a prefix of the writes, never a hole.
absl::Status WriteBuffer::SwitchLog(std::shared_ptr<Memtable> new_memtable, bool has_large_values) {
  WINNOW_RETURN_IF_ERROR(CheckWritable());
  WINNOW_RETURN_IF_ERROR(SyncLog());
  const FileId id = file_ids_.Next();
  Edit edit = ClosingEdit();
  edit.new_log = {id.number, id.identity, std::nullopt, folder_.files().BootId()};
  edit.new_memtable = new_memtable;

  // Where one log had large values, the next will most likely have some too.
  std::optional<ValueLog> values;
  if (has_large_values || (values_ && !values_->empty())) {
    WINNOW_ASSIGN_OR_RETURN(values, ValueLog::Create(folder_, value_loader_, id, value_options_));
    edit.new_value_files = {{values->file(), values->size()}};
  }
  WINNOW_ASSIGN_OR_RETURN(LogWriter log, LogWriter::Create(folder_, id));
  if (absl::Status status = installer_.Install(edit); !status.ok()) {
    // After a halt, the manifest that survives may be the one that lists it.
    if (installer_.halted().ok()) folder_.Remove(LogName(id.number)).IgnoreError();
    return status;
  }
  log_ = std::move(log);
  values_ = std::move(values);
  if (new_memtable != nullptr) {
    memtable_ = std::move(new_memtable);
  }
  sync_ahead_room_ = memtable_->capacity_bytes() / 4;
  return absl::OkStatus();
}

Edit WriteBuffer::ClosingEdit() const {
  Edit edit;
  if (log_) edit.closed_log_bytes = log_->size();
  if (values_) edit.closed_value_bytes = values_->size();
  return edit;
}

// Linux may drop the pages of a failed sync and report the next as a success, so none is retried.
absl::Status WriteBuffer::SyncLog() {
  absl::Status status;
  if (values_ && !values_->is_synced()) status = values_->Sync();
  if (status.ok() && log_ && !log_->is_synced()) {
    AddAsOnlyWriter(counters_.log_syncs, 1);
    status = log_->Sync();
  }
  return status.ok() ? status : installer_.Halt(status);
}

absl::Status WriteBuffer::Close() {
  absl::Status status = CheckWritable();
  closed_ = true;
  if (status.ok()) status = SyncLog();
  if (status.ok() && log_) {
    status = installer_.Install(ClosingEdit());
  } else if (status.ok() && installer_.has_unsaved_time()) {
    // No write is at stake, so a disk that is too full to save the time is no error.
    status = installer_.Install({});
    if (absl::IsResourceExhausted(status)) status = installer_.halted();
  }
  log_.reset();
  values_.reset();
  memtable_.reset();
  return status;
}

}  // namespace winnow
