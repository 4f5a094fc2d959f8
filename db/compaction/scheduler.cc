#include "db/compaction/scheduler.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "db/base/store_errors.h"
#include "util/out_of_memory.h"

namespace winnow {
namespace {

constexpr absl::Duration kFirstRetryDelay = absl::Milliseconds(20);
constexpr absl::Duration kLongestRetryDelay = absl::Seconds(4);
// A failed read may be a passing fault, so a table is not quarantined for the first few.
constexpr int kFailuresBeforeQuarantine = 3;

}  // namespace

void Scheduler::StartDueJobs() noexcept {
  const std::lock_guard lock(mutex_);
  StartDueJobsLocked();
}

void Scheduler::Proceed() noexcept {
  StartDueJobsLocked();
  progress_.notify_all();
}

void Scheduler::StartDueJobsLocked() noexcept {
  could_not_start_ = true;
  CatchOutOfMemory([&] {
    PostDueJobs();
    could_not_start_ = false;
  });
}

// A task takes the lock before it ends, so a job may be noted after it is posted.
void Scheduler::PostDueJobs() {
  if (stopped_ || !installer_.halted().ok()) return;
  const std::shared_ptr<const ReadView> view = readers_.views.Current();
  if (!flushing_ && backoff(Lane::kFlush).error.ok() && !view->sealed_memtables().empty()) {
    Post({});
    flushing_ = true;
  }
  if (!tuning_.automatic_compaction || manual_waiting_ > 0) return;
  const Horizon horizon = readers_.snapshots.CurrentHorizon();
  const Backoff& lane = backoff(Lane::kCompaction);
  while (lane.error.ok() && std::ssize(compacting_) < most_compactions_ + manual_running_) {
    auto plan = PickCompaction(view->tree->version(), tuning_, horizon, compacting_);
    if (!plan) return;
    CompactionBounds bounds = plan->bounds;
    compacting_.reserve(compacting_.size() + 1);
    Post({std::move(plan), lane.failures_in_a_row < kFailuresBeforeQuarantine
                               ? Job::Quarantines::kIfDamaged
                               : Job::Quarantines::kIfDamagedOrUnreadable});
    compacting_.push_back(std::move(bounds));
  }
}

void Scheduler::Post(Job job) {
  const auto posted = std::make_shared<PostedJob>(PostedJob{std::move(job), ++last_serial_});
  executor_.Post(LaneOf(posted->job), absl::ZeroDuration(),
                 [this, posted] { return TakeStep(*posted); });
}

std::optional<absl::Duration> Scheduler::TakeStep(PostedJob& posted) noexcept {
  if (posted.next_step == PostedJob::Step::kBuild) {
    jobs_.Build(posted.job);
    posted.next_step = PostedJob::Step::kInstall;
    return absl::ZeroDuration();
  }
  std::unique_lock lock(mutex_, std::defer_lock);
  std::optional<absl::Duration> delay;
  if (posted.next_step == PostedJob::Step::kInstall) {
    const absl::Status status = Finish(posted.job, lock);
    if (!status.ok()) delay = BackOff(posted, status);
    posted.next_step = PostedJob::Step::kEndBackOff;
  } else {
    lock.lock();
    Backoff& lane = backoff(LaneOf(posted.job));
    if (lane.failed_serial == posted.serial) lane.error = absl::OkStatus();
  }
  Proceed();
  return delay;
}

absl::Status Scheduler::Finish(Job& job, std::unique_lock<std::mutex>& lock) noexcept {
  WINNOW_ASSERT(!lock.owns_lock());
  absl::Status status = jobs_.Install(job);
  job.edit = Edit();
  if (job.plan) job.plan = {.bounds = std::move(job.plan->bounds)};
  lock.lock();
  if (job.plan) {
    std::erase(compacting_, job.plan->bounds);
  } else {
    flushing_ = false;
    retired_flush_sequence_ = readers_.views.Current()->flushed_sequence;
  }
  if (status.ok()) backoff(LaneOf(job)).failures_in_a_row = 0;
  return status;
}

absl::Duration Scheduler::BackOff(const PostedJob& posted, const absl::Status& error) {
  Backoff& lane = backoff(LaneOf(posted.job));
  lane = {error, posted.serial, std::min(lane.failures_in_a_row + 1, 30)};
  return std::min(kFirstRetryDelay * (1 << (lane.failures_in_a_row - 1)), kLongestRetryDelay);
}

absl::Status Scheduler::Await(std::unique_lock<std::mutex>& lock, std::initializer_list<Lane> lanes,
                              absl::FunctionRef<bool()> done) {
  WINNOW_ASSERT(lock.owns_lock());
  const uint64_t last_serial_before = last_serial_;
  for (bool must_start = true;; must_start = could_not_start_) {
    if (stopped_) return CatchOutOfMemory([&] { return ClosedError(directory_); });
    WINNOW_RETURN_IF_ERROR(installer_.halted());
    for (const Lane lane : lanes) {
      if (backoff(lane).error.ok() || backoff(lane).failed_serial > last_serial_before) continue;
      backoff(lane).error = absl::OkStatus();
      must_start = true;
    }
    if (must_start) StartDueJobsLocked();
    if (done()) return absl::OkStatus();
    if (could_not_start_) return OutOfMemoryError();
    for (const Lane lane : lanes) WINNOW_RETURN_IF_ERROR(backoff(lane).error);
    executor_.Await(progress_, lock);
  }
}

absl::Status Scheduler::AwaitNoSealedMemtable() {
  std::unique_lock lock(mutex_);
  return Await(lock, {Lane::kFlush},
               [&] { return readers_.views.Current()->sealed_memtables().empty(); });
}

absl::Status Scheduler::AwaitFlushed(Sequence sequence) {
  std::unique_lock lock(mutex_);
  return Await(lock, {Lane::kFlush}, [&] { return retired_flush_sequence_ >= sequence; });
}

absl::Status Scheduler::AwaitLevel0Below(size_t tables) {
  std::unique_lock lock(mutex_);
  return Await(lock, {Lane::kCompaction}, [&] { return installer_.level0_tables() < tables; });
}

absl::Status Scheduler::AwaitIdle() {
  std::unique_lock lock(mutex_);
  return Await(lock, {Lane::kFlush, Lane::kCompaction}, [&] {
    return !flushing_ && compacting_.empty() && manual_waiting_ == 0 && !could_not_start_ &&
           backoff(Lane::kFlush).error.ok() && backoff(Lane::kCompaction).error.ok();
  });
}

absl::Status Scheduler::FlushNow() {
  Job job;
  jobs_.Build(job);
  std::unique_lock lock(mutex_, std::defer_lock);
  absl::Status status = Finish(job, lock);
  Proceed();
  return status;
}

absl::Status Scheduler::CompactNow(const std::optional<KeyRange>& range) {
  std::unique_lock lock(mutex_);
  const absl::Cleanup proceed = [&] { Proceed(); };
  {
    ++manual_waiting_;
    const absl::Cleanup stop_waiting = [&] { --manual_waiting_; };
    WINNOW_RETURN_IF_ERROR(Await(lock, {}, [&] { return compacting_.empty(); }));
  }
  Job job = {PlanManualCompaction(readers_.views.Current()->tree->version(), range)};
  if (!job.plan) return absl::OkStatus();
  compacting_.push_back(job.plan->bounds);
  ++manual_running_;
  lock.unlock();
  jobs_.Build(job);
  absl::Status status = Finish(job, lock);
  --manual_running_;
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
