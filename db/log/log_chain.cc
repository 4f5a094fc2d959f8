#include "db/log/log_chain.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {

uint64_t RingBytesFor(const Options& options, const Tuning& tuning) {
  constexpr uint64_t kRingsInWriteBuffer = 8;
  if (!options.map_files) return 0;
  if (tuning.ring_bytes > 0) return tuning.ring_bytes;
  return std::min(std::bit_floor(options.write_buffer_size / kRingsInWriteBuffer), kMostRingBytes);
}

LogChain::LogChain(const Options& options, const Tuning& tuning, const LogKeeper& keeper,
                   ReadState& state, Installer& installer, const DiskReserve& reserve,
                   Executor& executor, const StoreCounters& counters, Memtable& memtable)
    : busy_bytes_(tuning.busy_log_bytes),
      ring_bytes_(RingBytesFor(options, tuning)),
      keeper_(keeper),
      last_visible_(state.last_visible),
      installer_(installer),
      reserve_(reserve),
      executor_(executor),
      counters_(counters) {
  set_memtable(&memtable);
}

absl::Status LogChain::StartNext(std::shared_ptr<Memtable> new_memtable, bool has_large_values) {
  const absl::Cleanup request_spare = [&] {
    if (is_busy_) RequestSpare();
  };
  const std::lock_guard lock(making_mutex_);
  has_had_large_values_ |= has_large_values;
  if (!MoveToSpare(has_large_values)) {
    WINNOW_RETURN_IF_ERROR(CloseAllAndStartNext(new_memtable));
  } else if (new_memtable != nullptr) {
    installer_.StartMemtable({new_memtable, current_->number()});
  }
  if (new_memtable != nullptr) set_memtable(new_memtable.get());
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
  WINNOW_ASSIGN_OR_RETURN(OpenLogs logs, InstallLog(std::move(edit), /*ring_bytes=*/0));
  spare_.clear();
  spare_has_ring_ = false;
  current_ = logs.front().get();
  const std::lock_guard lock(logs_mutex_);
  logs_.swap(logs);
  return absl::OkStatus();
}

absl::StatusOr<LogChain::OpenLogs> LogChain::InstallLog(Edit edit, uint64_t ring_bytes) {
  OpenLogs made = {std::make_shared<OpenLog>()};
  WINNOW_RETURN_IF_ERROR(
      keeper_.Create(*made.front(), ring_bytes, has_had_large_values_, std::move(edit),
                     [&](const Edit& whole) { return installer_.Install(whole); }));
  return made;
}

Edit LogChain::ClosingEdit() const {
  Edit edit;
  if (!spare_.empty()) edit.dropped_log = spare_.front()->number();
  const std::lock_guard lock(logs_mutex_);
  for (const auto& log : logs_) log->CloseIn(edit);
  return edit;
}

void LogChain::RequestSpare() noexcept {
  CatchOutOfMemory([&] { executor_.PostHint(Executor::Lane::kLog, [this] { MakeSpare(); }); });
}

// If it fails, the writer makes the next log itself, and asks again.
void LogChain::MakeSpare() {
  const std::lock_guard lock(making_mutex_);
  if (!spare_.empty() || !is_busy() || reserve_.is_tight() || !installer_.halted().ok()) return;
  spare_ = InstallLog({}, ring_bytes_).value_or(OpenLogs());
  spare_has_ring_ = !spare_.empty() && spare_.front()->writer->ring_bytes() > 0;
}

absl::Status LogChain::Append(Sequence first, std::span<const Changes> group, bool sync) {
  WINNOW_RETURN_IF_ERROR(keeper_.Append(*current_, first, group, sync));
  if (current_->writer->TakeDrainRequest(2)) [[unlikely]] {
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
      if (const auto log = wanted.lock()) keeper_.Drain(*log).IgnoreError();
    });
  });
}

// Oldest first, so a record which says that its own log has been synced says so of all before it.
absl::Status LogChain::Sync() {
  // The record is in the log by now, so nothing may fail for want of memory.
  for (uint64_t done = 0; current_ != nullptr && done != current_->number();) {
    std::unique_lock lock(logs_mutex_);
    const std::shared_ptr<OpenLog> next =
        *std::ranges::find_if(logs_, [&](const auto& log) { return log->number() > done; });
    lock.unlock();
    WINNOW_RETURN_IF_ERROR(keeper_.Sync(*next));
    done = next->number();
  }
  return absl::OkStatus();
}

LogChain::OpenLogs LogChain::EndedLogs() const {
  const std::lock_guard lock(logs_mutex_);
  return logs_.empty() ? OpenLogs() : OpenLogs(logs_.begin(), std::prev(logs_.end()));
}

absl::StatusOr<std::vector<ListedValueFile>> LogChain::SyncEndedValues() {
  std::vector<ListedValueFile> files;
  for (const auto& log : EndedLogs()) {
    if (!log->values) continue;
    WINNOW_ASSIGN_OR_RETURN(const ListedValueFile file, keeper_.SyncValues(*log));
    files.push_back(file);
  }
  return files;
}

void LogChain::ReleaseFlushed() noexcept {
  OpenLogs flushed;  // Closed without the lock, since that frees their pages.
  const uint64_t first_needed = installer_.first_needed_log();
  const std::lock_guard lock(logs_mutex_);
  while (logs_.size() > 1 && logs_.front()->number() < first_needed) {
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
