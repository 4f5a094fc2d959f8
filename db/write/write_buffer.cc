#include "db/write/write_buffer.h"

#include <utility>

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
  const bool wants_next_log = logs_.wants_next(/*has_large_values=*/false);
  if (wants_next_log && !logs_.has_log()) [[unlikely]] {
    const absl::Status flushed = gate_.AwaitFlush();
    if (!is_replay_durable_ || !IsDiskFull(flushed) || !gate_.OnlyDeletes(group))
      WINNOW_RETURN_IF_ERROR(flushed);
  }
  if (room == 0) return logs_.Sync();
  if (wants_next_log && logs_.is_broken()) gate_.ForgetDiskAllowance();

  WINNOW_RETURN_IF_ERROR(gate_.AdmitToDisk(group, room, [&] { return Seal(); }));
  WINNOW_RETURN_IF_ERROR(gate_.Admit(room));
  if (installer_.sealed_memtables() > 0 && logs_.is_busy())
    gate_.KeepPaceWithFlush(logs_.memtable(), room);
  absl::Status status = Append(group, room, sync);
  if (IsDiskFull(status) && gate_.OnlyDeletes(group)) [[unlikely]] {
    status = reserve_.LendToJob(status, [&] { return Append(group, room, sync); });
  }
  bell_.Ring();
  return status;
}

absl::Status WriteBuffer::Append(std::span<const Changes> group, size_t room, bool sync) {
  const LargeValues large = CountLargeValues(group, value_options_);
  WINNOW_RETURN_IF_ERROR(
      MakeRoom(room + large.count * ValueAddress::kMostEncodedBytes, large.count > 0));
  WINNOW_RETURN_IF_ERROR(CheckWritable());  // A listener that heard of a stall may have forked.

  Sequence last = last_visible_.load(std::memory_order_relaxed);
  size_t user_bytes = 0;
  if (large.count == 0) [[likely]] {
    WINNOW_ASSIGN_OR_RETURN(user_bytes, LogAndApply(group, last + 1, sync));
  } else {
    const ValueLog::Separated separated = logs_.Separate(group, last + 1);
    WINNOW_ASSIGN_OR_RETURN(user_bytes, LogAndApply({&separated.changes, 1}, last + 1, sync));
    user_bytes += large.bytes - separated.address_bytes;
  }

  AddAsOnlyWriter(counters_.user_bytes, user_bytes);
  for (const Changes& changes : group) {
    AddAsOnlyWriter(counters_.writes, changes.count > 0);
    AddAsOnlyWriter(counters_.changes, changes.count);
    last += changes.count;
  }
  logs_.Publish(last);
  return absl::OkStatus();
}

absl::Status WriteBuffer::MakeRoom(size_t room, bool has_large_values) {
  // Large values count too, which bounds the size of a value file and the work of recovery.
  if (const Memtable& memtable = logs_.memtable(); !memtable.HasRoom(room + memtable.large_bytes()))
      [[unlikely]] {
    WINNOW_RETURN_IF_ERROR(gate_.AwaitFlush());
    gate_.AwaitSpace(memtable_bytes_);
    return SwitchMemtable(room, has_large_values);
  }
  return logs_.wants_next(has_large_values) ? StartNextLog(room, has_large_values)
                                            : absl::OkStatus();
}

// Any peer may flush a log that has ended, so in a shared store each has a memtable of its own.
absl::Status WriteBuffer::StartNextLog(size_t room, bool has_large_values) {
  if (is_shared_) return SwitchMemtable(room, has_large_values);
  WINNOW_RETURN_IF_ERROR(CheckWritable());
  return logs_.StartNext(nullptr, has_large_values);
}

absl::StatusOr<size_t> WriteBuffer::LogAndApply(std::span<const Changes> group, Sequence first,
                                                bool sync) {
  // The memtable's cache misses pass while the log is written.
  Memtable::Prepared prepared = logs_.memtable().Prepare(group, first);
  WINNOW_RETURN_IF_ERROR(logs_.Append(first, group, sync));
  return logs_.memtable().Apply(group, first, std::move(prepared));
}

absl::Status WriteBuffer::Seal() {
  WINNOW_RETURN_IF_ERROR(CheckWritable());
  if (logs_.memtable().empty()) return absl::OkStatus();
  const absl::Status flushed = gate_.AwaitFlush();
  return flushed.ok() || MaySealNow() ? SwitchMemtable(0, /*has_large_values=*/false) : flushed;
}

absl::Status WriteBuffer::SealWithoutWaiting() {
  WINNOW_RETURN_IF_ERROR(CheckWritable());
  return logs_.memtable().empty() || !MaySealNow() ? absl::OkStatus()
                                                   : SwitchMemtable(0, /*has_large_values=*/false);
}

bool WriteBuffer::MaySealNow() const {
  constexpr size_t kMostSealedOnAFullDisk = 8;
  return installer_.sealed_memtables() <
         (scheduler_.flush_lacks_space() ? kMostSealedOnAFullDisk : 1);
}

absl::Status WriteBuffer::Empty() {
  WINNOW_RETURN_IF_ERROR(gate_.Admit(0));
  WINNOW_RETURN_IF_ERROR(Seal());
  if (logs_.is_broken()) WINNOW_RETURN_IF_ERROR(StartNextLog(0, /*has_large_values=*/false));
  return scheduler_.AwaitNoSealedMemtable();
}

absl::Status WriteBuffer::Rest() {
  WINNOW_RETURN_IF_ERROR(CheckWritable());
  return logs_.memtable().empty() && installer_.sealed_memtables() == 0 ? logs_.Shrink()
                                                                        : absl::OkStatus();
}

absl::Status WriteBuffer::SwitchMemtable(size_t room, bool has_large_values) {
  WINNOW_RETURN_IF_ERROR(CheckWritable());
  WINNOW_ASSIGN_OR_RETURN(auto memtable, Memtable::Create(memtable_bytes_, room));
  WINNOW_RETURN_IF_ERROR(logs_.StartNext(std::move(memtable), has_large_values));
  gate_.NoteSeal();
  scheduler_.StartDueJobs();
  return absl::OkStatus();
}

absl::Status WriteBuffer::Close() {
  closed_ = true;
  const bool has_written = logs_.has_log();
  WINNOW_RETURN_IF_ERROR(logs_.Close());
  if (has_written || !installer_.has_unsaved_time()) return absl::OkStatus();
  // No write is at stake, so a disk that is too full to save the time is no error.
  const absl::Status status = installer_.Install({});
  return absl::IsResourceExhausted(status) ? installer_.halted() : status;
}

}  // namespace winnow
