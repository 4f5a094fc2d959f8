#pragma once

#include <atomic>
#include <cstddef>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "db/compaction/scheduler.h"
#include "db/format/batch.h"
#include "db/log/logs.h"
#include "db/tree/installer.h"
#include "db/tree/memory_budget.h"
#include "util/status.h"

namespace winnow {

// Holds writers back when background work cannot keep up. Used by one writer at a time.
//
// It watches the number of sorted runs that wait to be merged, since each makes reads slower. It
// also refuses writes once the store has outgrown its memory budget, and keeps them off the
// disk's reserve.
class WriteGate {
 public:
  WriteGate(const Tuning& tuning, const Installer& installer, const MemoryBudget& budget,
            ReadState& state, DiskReserve& reserve, Logs& logs, Scheduler& scheduler,
            Executor& executor, Clock& clock, EventReporter events, StoreCounters& counters)
      : tuning_(tuning),
        installer_(installer),
        budget_(budget),
        state_(state),
        reserve_(reserve),
        logs_(logs),
        scheduler_(scheduler),
        executor_(executor),
        clock_(clock),
        events_(std::move(events)),
        counters_(counters) {}

  // Delays a write of `bytes`, the more the larger the backlog is, and at last until that shrinks.
  absl::Status Admit(size_t bytes) {
    WINNOW_RETURN_IF_ERROR(budget_.CheckIndexesFit());
    return scheduler_.backlog_runs() < tuning_.slowdown_runs ? absl::OkStatus() : Throttle(bytes);
  }

  // For a write to `memtable` while the one before is being flushed. The less room it has left, the
  // slower it may fill, so that writers seldom find it full before that flush is done.
  void KeepPaceWithFlush(const Memtable& memtable, size_t bytes) {
    unpaced_bytes_ += bytes;
    if (unpaced_bytes_ >= kPacedBytes) Pace(memtable);
  }
  void NoteSeal() { sealed_at_ = clock_.Elapsed(); }
  // Waits until no memtable is waiting for a flush.
  absl::Status AwaitFlush();
  // While jobs are behind with dead bytes, a writer waits until they have freed as much as it
  // wrote.
  void AwaitSpace(uint64_t bytes);

  // Makes sure that the disk has room for a group of `bytes`, beside the reserve that it must
  // leave. If not, it calls `seal` and waits for the jobs that free space.
  absl::Status AdmitToDisk(std::span<const Changes> group, size_t bytes,
                           absl::FunctionRef<absl::Status()> seal) {
    if (bytes > disk_allowance_ || reserve_.is_exhausted()) [[unlikely]] {
      WINNOW_RETURN_IF_ERROR(RenewDiskAllowance(group, bytes, seal));
    }
    disk_allowance_ -= bytes;
    return absl::OkStatus();
  }
  // Makes the next write look at the disk again.
  void ForgetDiskAllowance() { disk_allowance_ = allowance_ahead_ = 0; }
  // Whether a group only deletes, apart from what it notes in the records of sets.
  bool OnlyDeletes(std::span<const Changes> group) const;

 private:
  static constexpr size_t kPacedBytes = 4096;

  void Pace(const Memtable& memtable);
  void Sleep(absl::Duration delay);
  // A busy store has a background task look at the disk ahead of its writers. Returns whether the
  // last such look has left an allowance of at least `bytes`.
  bool TakeAllowanceAhead(size_t bytes);
  absl::Status RenewDiskAllowance(std::span<const Changes> group, size_t bytes,
                                  absl::FunctionRef<absl::Status()> seal);
  absl::Status Throttle(size_t bytes);
  absl::Status Stall(std::string_view reason, absl::FunctionRef<absl::Status()> wait);

  const Tuning tuning_;
  const Installer& installer_;
  const MemoryBudget& budget_;
  ReadState& state_;
  DiskReserve& reserve_;
  Logs& logs_;
  Scheduler& scheduler_;
  Executor& executor_;
  Clock& clock_;
  const EventReporter events_;
  StoreCounters& counters_;
  absl::Duration delay_owed_;
  absl::Duration sealed_at_;
  size_t unpaced_bytes_ = 0;
  uint64_t disk_allowance_ = 0;
  std::atomic<uint64_t> allowance_ahead_ = 0;
  std::atomic<bool> is_looking_ahead_ = false;
  std::optional<Sequence> reclaimed_at_;  // When a writer last waited for room.
};

}  // namespace winnow
