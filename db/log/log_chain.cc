#include "db/log/log_chain.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "db/format/file_names.h"
#include "util/counter.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {
namespace {

uint64_t RingBytesFor(const Options& options, const Tuning& tuning) {
  constexpr uint64_t kRingsInWriteBuffer = 8;
  if (!options.map_files) return 0;
  if (tuning.ring_bytes > 0) return tuning.ring_bytes;
  return std::min(std::bit_floor(options.write_buffer_size / kRingsInWriteBuffer), kMostRingBytes);
}

}  // namespace

LogChain::LogChain(Folder folder, const Options& options, const Tuning& tuning,
                   FileIdSource& file_ids, const ValueFileLoader& value_loader,
                   Installer& installer, const DiskReserve& reserve, Executor& executor,
                   StoreCounters& counters)
    : folder_(std::move(folder)),
      value_options_({options.large_value_bytes, options.compression}),
      busy_bytes_(tuning.busy_log_bytes),
      ring_bytes_(RingBytesFor(options, tuning)),
      file_ids_(file_ids),
      value_loader_(value_loader),
      installer_(installer),
      reserve_(reserve),
      executor_(executor),
      counters_(counters) {}

absl::Status LogChain::StartNext(const std::shared_ptr<const Memtable>& new_memtable,
                                 bool has_large_values) {
  const absl::Cleanup request_spare = [&] {
    if (is_busy_) RequestSpare();
  };
  const std::lock_guard lock(making_mutex_);
  has_had_large_values_ |= has_large_values;
  if (!MoveToSpare(has_large_values)) return CloseAllAndStartNext(new_memtable);
  if (new_memtable != nullptr)
    installer_.StartMemtable({new_memtable, current_->writer->id().number});
  return absl::OkStatus();
}

// A failed write may have left its record, so a log that is broken must have its length recorded
// before the next takes the same sequences again.
bool LogChain::MoveToSpare(bool has_large_values) noexcept {
  if (spare_.empty() || is_broken() || (has_large_values && !spare_.front()->values)) return false;
  current_ = spare_.front().get();
  spare_has_ring_ = false;
  const std::lock_guard lock(logs_mutex_);
  logs_.splice(logs_.end(), spare_);
  return true;
}

absl::Status LogChain::CloseAllAndStartNext(const std::shared_ptr<const Memtable>& new_memtable) {
  WINNOW_RETURN_IF_ERROR(Sync());
  Edit edit = ClosingEdit();
  edit.new_memtable = new_memtable;
  WINNOW_ASSIGN_OR_RETURN(Logs logs, InstallLog(std::move(edit), /*ring_bytes=*/0));
  spare_.clear();
  spare_has_ring_ = false;
  current_ = logs.front().get();
  const std::lock_guard lock(logs_mutex_);
  logs_.swap(logs);
  return absl::OkStatus();
}

absl::StatusOr<LogChain::Logs> LogChain::InstallLog(Edit edit, uint64_t ring_bytes) {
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
  Logs made = {std::make_shared<OpenLog>()};
  OpenLog& log = *made.front();
  if (has_had_large_values_) {
    WINNOW_ASSIGN_OR_RETURN(log.values,
                            ValueLog::Create(folder_, value_loader_, id, value_options_));
    edit.new_value_files = {{log.values->file(), log.values->size()}};
  }
  WINNOW_ASSIGN_OR_RETURN(log.writer, LogWriter::Create(folder_, id, std::move(ring)));
  edit.new_log = {id.number, id.identity, std::nullopt, folder_.files().BootId(),
                  log.writer->ring_bytes()};
  WINNOW_RETURN_IF_ERROR(installer_.Install(edit));
  std::move(remove_files).Cancel();
  return made;
}

Edit LogChain::ClosingEdit() const {
  Edit edit;
  if (!spare_.empty()) edit.dropped_log = spare_.front()->writer->id().number;
  const std::lock_guard lock(logs_mutex_);
  for (const auto& log : logs_) {
    const LogWriter& writer = *log->writer;
    edit.closed_logs.push_back({writer.id().number, writer.id().identity, writer.size(), 0,
                                writer.is_drained() ? 0 : writer.ring_bytes()});
    if (log->values) edit.synced_value_files.push_back(log->values->listing());
  }
  return edit;
}

void LogChain::RequestSpare() noexcept {
  CatchOutOfMemory([&] { executor_.PostHint(Executor::Lane::kLog, [this] { MakeSpare(); }); });
}

// If it fails, the writer makes the next log itself, and asks again.
void LogChain::MakeSpare() {
  const std::lock_guard lock(making_mutex_);
  if (!spare_.empty() || !is_busy() || reserve_.is_tight() || !installer_.halted().ok()) return;
  spare_ = InstallLog({}, ring_bytes_).value_or(Logs());
  spare_has_ring_ = !spare_.empty() && spare_.front()->writer->ring_bytes() > 0;
}

absl::Status LogChain::Append(Sequence first, std::span<const Changes> group, bool sync) {
  if (group.front().has_large_puts) [[unlikely]] {
    ValueLog& values = *current_->values;
    const uint64_t before = values.size();
    WINNOW_RETURN_IF_ERROR(values.Append());
    counters_.value_bytes += values.size() - before;
  }
  // On a disk that is nearly full, each write must learn at once whether it has room.
  LogWriter& log = *current_->writer;
  const uint64_t before = log.size();
  const absl::Status status = log.Append(
      first, group,
      sync || reserve_.is_tight() ? LogWriter::Route::kDirect : LogWriter::Route::kRingIfPossible);
  if (!status.ok()) return HaltOnLoss(log, status);
  AddAsOnlyWriter(counters_.log_bytes, log.size() - before);
  if (log.TakeDrainRequest(2)) [[unlikely]] {
    RequestDrain();
  }
  if (!is_busy() && logged_bytes() >= busy_at_bytes_) [[unlikely]] {
    is_busy_ = true;
    RequestSpare();
  }
  return sync ? Sync() : absl::OkStatus();
}

void LogChain::DrainEarly() noexcept {
  if (current_ != nullptr && current_->writer->TakeDrainRequest(8)) RequestDrain();
}

// What a log has left in its ring when it ends stays there, unless a sync comes before its flush.
void LogChain::RequestDrain() noexcept {
  CatchOutOfMemory([&] {
    std::unique_lock lock(logs_mutex_);
    std::weak_ptr<OpenLog> wanted = logs_.back();
    lock.unlock();
    executor_.PostHint(Executor::Lane::kLog, [this, wanted = std::move(wanted)] {
      if (const auto log = wanted.lock())
        HaltOnLoss(*log->writer, log->writer->Drain()).IgnoreError();
    });
  });
}

absl::Status LogChain::HaltOnLoss(const LogWriter& log, const absl::Status& status) {
  return !status.ok() && log.has_lost_records() ? installer_.Halt(status) : status;
}

// Oldest first, so a record which says that its own log has been synced says so of all before it.
// Linux may drop the pages of a failed sync and report the next as a success, so none is retried.
absl::Status LogChain::Sync() {
  const auto sync = [&](OpenLog& log) {
    if (log.values) WINNOW_RETURN_IF_ERROR(SyncValues(log).status());
    if (log.writer->is_synced()) return absl::OkStatus();
    AddAsOnlyWriter(counters_.log_syncs, 1);
    const absl::Status status = log.writer->Sync();
    return status.ok() ? status : installer_.Halt(status);
  };
  // The record is in the log by now, so nothing may fail for want of memory.
  for (uint64_t done = 0; current_ != nullptr && done != current_->writer->id().number;) {
    std::unique_lock lock(logs_mutex_);
    const std::shared_ptr<OpenLog> next = *std::ranges::find_if(
        logs_, [&](const auto& log) { return log->writer->id().number > done; });
    lock.unlock();
    WINNOW_RETURN_IF_ERROR(sync(*next));
    done = next->writer->id().number;
  }
  return absl::OkStatus();
}

absl::StatusOr<ListedValueFile> LogChain::SyncValues(OpenLog& log) {
  const std::lock_guard lock(log.values_mutex);
  if (!log.values->is_synced()) {
    WINNOW_RETURN_IF_ERROR(installer_.halted());
    if (const absl::Status status = log.values->Sync(); !status.ok())
      return installer_.Halt(status);
  }
  return log.values->listing();
}

LogChain::Logs LogChain::EndedLogs() const {
  const std::lock_guard lock(logs_mutex_);
  return logs_.empty() ? Logs() : Logs(logs_.begin(), std::prev(logs_.end()));
}

absl::StatusOr<std::vector<ListedValueFile>> LogChain::SyncEndedValues() {
  std::vector<ListedValueFile> files;
  for (const auto& log : EndedLogs()) {
    if (!log->values) continue;
    WINNOW_ASSIGN_OR_RETURN(const ListedValueFile file, SyncValues(*log));
    files.push_back(file);
  }
  return files;
}

void LogChain::ReleaseFlushed() noexcept {
  Logs flushed;  // Closed without the lock, since that frees their pages.
  const uint64_t first_needed = installer_.first_needed_log();
  const std::lock_guard lock(logs_mutex_);
  while (logs_.size() > 1 && logs_.front()->writer->id().number < first_needed) {
    flushed.splice(flushed.end(), logs_, logs_.begin());
  }
}

absl::Status LogChain::Shrink() {
  if (!is_busy()) return absl::OkStatus();
  const std::lock_guard lock(making_mutex_);
  WINNOW_RETURN_IF_ERROR(CloseAllAndStartNext(nullptr));
  is_busy_ = false;
  busy_at_bytes_ = logged_bytes() + busy_bytes_;
  return absl::OkStatus();
}

absl::Status LogChain::Close() {
  const std::lock_guard lock(making_mutex_);
  const absl::Cleanup release = [&] {
    current_ = nullptr;
    spare_.clear();
    logs_.clear();
  };
  WINNOW_RETURN_IF_ERROR(installer_.halted());
  if (current_ == nullptr) return absl::OkStatus();
  WINNOW_RETURN_IF_ERROR(Sync());
  return installer_.Install(ClosingEdit());
}

}  // namespace winnow
