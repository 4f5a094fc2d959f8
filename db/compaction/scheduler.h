#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "db/compaction/compaction_picker.h"
#include "db/compaction/jobs.h"
#include "db/compaction/reclaimer.h"
#include "db/compaction/shape_chooser.h"
#include "db/tree/installer.h"
#include "util/executor.h"

namespace winnow {

// Starts flushes and compactions when they are due, retries failed ones with back-off, and lets
// callers wait for them. In a shared store, it leaves a lane's jobs to any peer that is running
// some. Thread-safe.
class Scheduler {
 public:
  Scheduler(std::string directory, const Tuning& tuning, int most_compactions, Executor& executor,
            const ReadState& readers, const Installer& installer, JobRunner& jobs,
            Reclaimer& reclaimer, const DiskReserve& reserve, FileReaper& reaper,
            const StoreCounters& counters)
      : directory_(std::move(directory)),
        tuning_(tuning),
        most_compactions_(most_compactions),
        executor_(executor),
        readers_(readers),
        installer_(installer),
        jobs_(jobs),
        reclaimer_(reclaimer),
        reserve_(reserve),
        reaper_(reaper),
        counters_(counters),
        shapes_(tuning) {}

  // If there is no memory to start one, the next call or the next waiter tries again.
  void StartDueJobs() noexcept;
  // For a shared store: soon takes a look at what the peers have done.
  void WatchPeers() noexcept;
  bool could_not_start() const { return could_not_start_; }
  // Says that writes have stopped, so the merges that a burst of them has put off are due.
  void NoteRest();
  // Removes the files that readers have kept past the job that replaced them.
  void RemoveDeadFiles() noexcept { reaper_.RemoveDeadFiles(); }
  // Whether the last flush failed for want of disk space.
  bool flush_lacks_space() const { return flush_lacks_space_; }
  // Whether more is dead than jobs would leave if they kept up.
  bool is_behind_with_space() const { return ExcessBytes() > 0; }
  // How many sorted runs wait to be merged, as of the last job.
  size_t backlog_runs() const { return backlog_runs_.load(std::memory_order_relaxed); }

  // Each returns early if the store closes, or with the error of a job that it depends on. A job
  // that began before the wait may have failed for a reason that has passed, so it is tried again.
  absl::Status AwaitNoSealedMemtable();
  absl::Status AwaitFlushed(Sequence sequence);
  absl::Status AwaitBacklogBelow(size_t runs);
  absl::Status AwaitIdle();
  // Waits until a write has room on the disk, or no job would make more.
  absl::Status AwaitRoom(absl::FunctionRef<bool()> has_room);
  // Waits until jobs have freed `bytes`, or are no longer behind with that.
  absl::Status AwaitSpace(uint64_t bytes);

  // These two run on the caller's thread. The first is for Open, before any job has started.
  absl::Status FlushNow();
  absl::Status CompactNow(const std::optional<KeyRange>& range);

  // Cancels all jobs, fails all waiters, and returns once no job runs.
  void Stop();

 private:
  using Lane = Executor::Lane;

  // A job's task runs once for each step, so that a simulation can put other work between them.
  struct PostedJob {
    enum class Step { kBuild, kInstall, kEndBackOff };

    Job job;
    uint64_t serial = 0;
    Step next_step = Step::kBuild;
  };

  struct Backoff {
    absl::Status error = {};  // While this is set, the lane starts no job.
    uint64_t failed_serial = 0;
    int failures_in_a_row = 0;
  };

  static Lane LaneOf(const Job& job) { return job.plan ? Lane::kCompaction : Lane::kFlush; }

  double ExcessBytes() const {
    return ExcessDeadBytes(*reclaimer_.account(), tuning_.slice_bytes, merging_bytes_);
  }
  std::optional<absl::Duration> TakeStep(PostedJob& posted) noexcept;
  // Installs a job, and lets go of its files and runs. Returns with the lock.
  absl::Status Finish(Job& job, std::unique_lock<std::mutex>& lock) noexcept;

  // These need the lock.
  // Starts what has come due, and wakes the waiters.
  void Proceed() noexcept;
  void StartDueJobsLocked() noexcept;
  void PostDueJobs();
  void PostDueCompactions(const ReadView& view);
  // Whether this process may start a job in the lane. If not, it watches for a change.
  bool TakeLane(Lane lane);
  void ReleaseIdleLanes() noexcept;
  ShapeChooser::Activity CountActivity() const;
  std::optional<CompactionPlan> PickNext(const ReadView& view);
  // A merge that seeks have paid for.
  std::optional<CompactionPlan> SpendSeeks(const Version& version, std::span<const RunId> busy);
  void Post(Job job);
  std::vector<RunId> BusyRuns() const;
  // Runs the plan that `make_plan` gives, once its runs are free. Returns the range that is done,
  // or none if there is no plan.
  absl::StatusOr<std::optional<KeyRange>> CompactSlice(
      std::unique_lock<std::mutex>& lock,
      absl::FunctionRef<std::optional<CompactionPlan>(const ReadView&)> make_plan);
  absl::Status CollectValueFiles(std::unique_lock<std::mutex>& lock,
                                 const std::optional<KeyRange>& range);
  absl::Duration BackOff(const PostedJob& posted, const absl::Status& error);
  absl::Status Await(std::unique_lock<std::mutex>& lock, std::initializer_list<Lane> lanes,
                     absl::FunctionRef<bool()> done);
  Backoff& backoff(Lane lane) { return backoffs_[static_cast<size_t>(lane)]; }

  const std::string directory_;
  const Tuning tuning_;
  const int most_compactions_;
  Executor& executor_;
  const ReadState& readers_;
  const Installer& installer_;
  JobRunner& jobs_;
  Reclaimer& reclaimer_;
  const DiskReserve& reserve_;
  FileReaper& reaper_;
  const StoreCounters& counters_;
  std::atomic<size_t> backlog_runs_ = 0;
  std::atomic<uint64_t> merging_bytes_ = 0;  // The inputs of the merges that are being built.
  std::atomic<bool> flush_lacks_space_ = false;

  std::mutex mutex_;
  std::condition_variable progress_;
  ShapeChooser shapes_;
  bool stopped_ = false;
  bool flushing_ = false;
  bool merge_lacks_space_ = false;       // Whether the last one failed for that.
  Sequence retired_flush_sequence_ = 0;  // As the view's, but only once the job has tidied up.
  std::vector<std::vector<RunId>> compacting_;  // The runs of each background compaction.
  bool manual_running_ = false;
  std::vector<RunId> manual_runs_;  // Those that its slice has, or waits for.
  uint64_t last_serial_ = 0;
  // Of the readers' surplus seeks: those that merges have used up, and those from before the tree
  // was last seen with one run.
  uint64_t spent_seeks_ = 0;
  uint64_t idle_seeks_ = 0;
  std::atomic<bool> could_not_start_ = false;
  std::array<Backoff, 2> backoffs_;
  bool waits_for_peer_ = false;  // Whether a job is due that a peer is at.
  absl::Status follow_error_;    // Of the last look at the peers.
  std::atomic<bool> is_watching_ = false;
};

}  // namespace winnow
