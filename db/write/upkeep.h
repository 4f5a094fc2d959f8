#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/time/time.h"
#include "db/compaction/reclaimer.h"
#include "db/compaction/scheduler.h"
#include "db/write/commit_queue.h"
#include "db/write/write_buffer.h"
#include "util/clock.h"
#include "util/executor.h"

namespace winnow {

// Looks for work that no job's end brings up: after writes, after a snapshot, a claim or a reader
// has let go of something, and when an expiry or a sweep comes due. Otherwise it sleeps.
// Thread-safe.
class Upkeep {
 public:
  Upkeep(const Tuning& tuning, Clock& clock, Executor& executor, ReadState& state,
         CommitQueue& queue, WriteBuffer& buffer, Scheduler& scheduler, Reclaimer& reclaimer)
      : tuning_(tuning),
        clock_(clock),
        executor_(executor),
        state_(state),
        queue_(queue),
        buffer_(buffer),
        scheduler_(scheduler),
        reclaimer_(reclaimer) {}
  Upkeep(const Upkeep&) = delete;
  // The executor must have been stopped.
  ~Upkeep() { state_.bell->SetListener(nullptr); }

  void Start();
  // Takes the store to be at rest, and returns whether its memtable should be flushed.
  bool NoteRest();

 private:
  using Alarm = std::list<absl::Duration>::iterator;

  void WakeSoon();
  // Needs the lock.
  bool WakesBy(absl::Duration due) const;
  std::optional<absl::Duration> Wake(Alarm alarm) noexcept;
  // Returns how long it may sleep.
  absl::Duration Round();
  absl::Duration TimeToSweep(Sequence last);
  bool WantsFlush(const SpaceAccount& account) const;

  const Tuning tuning_;
  Clock& clock_;
  Executor& executor_;
  ReadState& state_;
  CommitQueue& queue_;
  WriteBuffer& buffer_;
  Scheduler& scheduler_;
  Reclaimer& reclaimer_;

  std::mutex mutex_;
  std::list<absl::Duration> alarms_;  // When each posted task is due.

  // Rounds run one at a time. The first two are as the last round found them.
  Sequence last_sequence_ = 0;
  std::weak_ptr<const Memtable> last_memtable_;
  absl::Duration sweep_due_ = absl::InfiniteDuration();
  std::optional<Sequence> swept_up_to_;  // None if bytes may die with no further write.
};

}  // namespace winnow
