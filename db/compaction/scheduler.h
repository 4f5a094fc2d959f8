#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "db/compaction/compaction_picker.h"
#include "db/compaction/jobs.h"
#include "db/tree/installer.h"
#include "util/executor.h"

namespace winnow {

// Starts flushes and compactions when they are due, retries failed ones with back-off, and lets
// callers wait for them. Thread-safe.
class Scheduler {
 public:
  // What a waiter does about a job that has failed and is backing off.
  enum class OnFailure { kReturnItsError, kRetryOnce };

  Scheduler(std::string directory, const Tuning& tuning, int most_compactions, Executor& executor,
            const ReadState& readers, const Installer& installer, JobRunner& jobs)
      : directory_(std::move(directory)),
        tuning_(tuning),
        most_compactions_(most_compactions),
        executor_(executor),
        readers_(readers),
        installer_(installer),
        jobs_(jobs) {}

  void StartDueJobs();

  // Each returns early with the error of a job that it depends on, or if the store closes.
  absl::Status AwaitNoSealedMemtable(OnFailure on_failure);
  absl::Status AwaitFlushed(Sequence sequence);
  absl::Status AwaitLevel0Below(size_t tables);
  absl::Status AwaitIdle();

  // These two run on the caller's thread. The first is for Open, before any job has started.
  absl::Status FlushNow();
  absl::Status CompactNow(const std::optional<KeyRange>& range);

  // Cancels all jobs, fails all waiters, and returns once no job runs.
  void Stop();

 private:
  using Lane = Executor::Lane;

  struct Backoff {
    absl::Status error;  // While this is set, the lane starts no job.
    absl::Duration delay;
    uint64_t failures = 0;
  };

  static Lane LaneOf(const Job& job) { return job.plan ? Lane::kCompaction : Lane::kFlush; }
  // Lets go of the job's files and bounds, and starts whatever is due next.
  void Retire(Job& job, const absl::Status& status, bool back_off);

  // These need the lock.
  void StartDueJobsLocked();
  void Post(Job job);
  void BackOff(Lane lane, const absl::Status& error);
  absl::Status Await(std::unique_lock<std::mutex>& lock, std::initializer_list<Lane> lanes,
                     OnFailure on_failure, absl::FunctionRef<bool()> done);
  Backoff& backoff(Lane lane) { return backoffs_[static_cast<size_t>(lane)]; }

  const std::string directory_;
  const Tuning tuning_;
  const int most_compactions_;
  Executor& executor_;
  const ReadState& readers_;
  const Installer& installer_;
  JobRunner& jobs_;

  std::mutex mutex_;
  std::condition_variable progress_;
  bool stopped_ = false;
  bool flushing_ = false;
  Sequence retired_flush_sequence_ = 0;  // As the view's, but only once the job has tidied up.
  std::vector<CompactionBounds> compacting_;
  int manual_waiting_ = 0;
  int manual_running_ = 0;
  std::array<Backoff, 2> backoffs_;
};

}  // namespace winnow
