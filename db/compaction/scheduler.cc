#include "db/compaction/scheduler.h"

#include <algorithm>
#include <utility>

#include "db/base/store_errors.h"
#include "db/compaction/jobs.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr absl::Duration kFirstRetryDelay = absl::Milliseconds(20);
constexpr absl::Duration kLongestRetryDelay = absl::Seconds(4);

}  // namespace

void Scheduler::StartDueJobs() {
  const std::lock_guard lock(mutex_);
  StartDueJobsLocked();
}

void Scheduler::StartDueJobsLocked() {
  if (stopped_ || !installer_.halted().ok()) return;
  const std::shared_ptr<const ReadView> view = readers_.views.Current();
  if (!flushing_ && backoff(Lane::kFlush).error.ok() && !view->sealed_memtables().empty()) {
    flushing_ = true;
    Post({});
  }
  if (!tuning_.automatic_compaction || manual_waiting_ > 0) return;
  const Horizon horizon = readers_.snapshots.CurrentHorizon();
  while (backoff(Lane::kCompaction).error.ok() &&
         std::ssize(compacting_) < most_compactions_ + manual_running_) {
    auto plan = PickCompaction(view->tree->version(), tuning_, horizon, compacting_);
    if (!plan) return;
    compacting_.push_back(plan->bounds);
    Post({std::move(plan)});
  }
}

// Building and installing are separate tasks, so that a simulation can put other work between them.
void Scheduler::Post(Job job) {
  const auto shared = std::make_shared<Job>(std::move(job));
  executor_.Post(LaneOf(*shared), absl::ZeroDuration(), [this, shared] {
    jobs_.Build(*shared);
    executor_.Post(LaneOf(*shared), absl::ZeroDuration(),
                   [this, shared] { Retire(*shared, jobs_.Install(*shared), /*back_off=*/true); });
  });
}

void Scheduler::Retire(Job& job, const absl::Status& status, bool back_off) {
  job.edit = Edit();
  if (job.plan) job.plan->inputs.clear();

  const std::lock_guard lock(mutex_);
  if (job.plan) {
    std::erase(compacting_, job.plan->bounds);
  } else {
    flushing_ = false;
    retired_flush_sequence_ = readers_.views.Current()->flushed_sequence;
  }
  if (status.ok()) backoff(LaneOf(job)).delay = absl::ZeroDuration();
  if (!status.ok() && back_off) BackOff(LaneOf(job), status);
  StartDueJobsLocked();
  progress_.notify_all();
}

void Scheduler::BackOff(Lane lane, const absl::Status& error) {
  Backoff& state = backoff(lane);
  state.error = error;
  state.delay = std::clamp(2 * state.delay, kFirstRetryDelay, kLongestRetryDelay);
  executor_.Post(lane, state.delay, [this, &state, failure = ++state.failures] {
    const std::lock_guard lock(mutex_);
    if (state.failures != failure) return;
    state.error = absl::OkStatus();
    StartDueJobsLocked();
    progress_.notify_all();
  });
}

absl::Status Scheduler::Await(std::unique_lock<std::mutex>& lock, std::initializer_list<Lane> lanes,
                              OnFailure on_failure, absl::FunctionRef<bool()> done) {
  WINNOW_ASSERT(lock.owns_lock());
  if (on_failure == OnFailure::kRetryOnce) {
    for (const Lane lane : lanes) backoff(lane).error = absl::OkStatus();
  }
  StartDueJobsLocked();
  while (true) {
    if (stopped_) return ClosedError(directory_);
    WINNOW_RETURN_IF_ERROR(installer_.halted());
    if (done()) return absl::OkStatus();
    for (const Lane lane : lanes) WINNOW_RETURN_IF_ERROR(backoff(lane).error);
    executor_.Await(progress_, lock);
  }
}

absl::Status Scheduler::AwaitNoSealedMemtable(OnFailure on_failure) {
  std::unique_lock lock(mutex_);
  return Await(lock, {Lane::kFlush}, on_failure,
               [&] { return readers_.views.Current()->sealed_memtables().empty(); });
}

absl::Status Scheduler::AwaitFlushed(Sequence sequence) {
  std::unique_lock lock(mutex_);
  return Await(lock, {Lane::kFlush}, OnFailure::kRetryOnce,
               [&] { return retired_flush_sequence_ >= sequence; });
}

absl::Status Scheduler::AwaitLevel0Below(size_t tables) {
  std::unique_lock lock(mutex_);
  return Await(lock, {Lane::kCompaction}, OnFailure::kReturnItsError,
               [&] { return installer_.level0_tables() < tables; });
}

absl::Status Scheduler::AwaitIdle() {
  std::unique_lock lock(mutex_);
  return Await(lock, {Lane::kFlush, Lane::kCompaction}, OnFailure::kRetryOnce, [&] {
    return !flushing_ && compacting_.empty() && manual_waiting_ == 0 &&
           backoff(Lane::kFlush).error.ok() && backoff(Lane::kCompaction).error.ok();
  });
}

absl::Status Scheduler::FlushNow() {
  Job job;
  jobs_.Build(job);
  absl::Status status = jobs_.Install(job);
  Retire(job, status, /*back_off=*/true);
  return status;
}

absl::Status Scheduler::CompactNow(const std::optional<KeyRange>& range) {
  std::unique_lock lock(mutex_);
  ++manual_waiting_;
  absl::Status status =
      Await(lock, {}, OnFailure::kReturnItsError, [&] { return compacting_.empty(); });
  --manual_waiting_;
  Job job;
  if (status.ok())
    job.plan = PlanManualCompaction(readers_.views.Current()->tree->version(), range);
  if (job.plan) {
    compacting_.push_back(job.plan->bounds);
    ++manual_running_;
    lock.unlock();
    jobs_.Build(job);
    status = jobs_.Install(job);
    Retire(job, status, /*back_off=*/false);
    lock.lock();
    --manual_running_;
  }
  StartDueJobsLocked();
  progress_.notify_all();
  return status;
}

void Scheduler::Stop() {
  {
    std::unique_lock lock(mutex_);
    stopped_ = true;
    jobs_.Cancel();
    progress_.notify_all();
    progress_.wait(lock, [&] { return manual_running_ == 0; });
  }
  executor_.Stop();
}

}  // namespace winnow
