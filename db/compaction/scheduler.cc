#include "db/compaction/scheduler.h"

#include <algorithm>
#include <utility>

#include "db/compaction/jobs.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr absl::Duration kFirstRetryDelay = absl::Milliseconds(20);
constexpr absl::Duration kLongestRetryDelay = absl::Seconds(4);

void CountFlush(StoreContext& context, const Edit& edit) {
  if (edit.added_tables.empty()) return;
  const TableRef& table = edit.added_tables.front();
  ++context.counters.flushes;
  context.counters.flush_bytes += table->file_bytes();
  context.Report(Event::Kind::kFlush, Cat("flushed ", table->properties().entries, " entries to ",
                                          table->path(), " (", table->file_bytes(), " bytes)"));
}

void CountCompaction(StoreContext& context, const CompactionPlan& plan, const Edit& edit) {
  const uint64_t written = plan.is_move ? 0 : TotalBytes(edit.added_tables);
  ++context.counters.compactions;
  context.counters.compaction_bytes += written;
  context.Report(
      Event::Kind::kCompaction,
      Cat(plan.is_move ? "moved " : "merged ", edit.removed_tables.size(), " table(s) into level ",
          edit.added_level, ", writing ", written, " bytes, because ", plan.reason));
}

}  // namespace

void Scheduler::StartDueJobs() {
  const std::lock_guard lock(mutex_);
  StartDueJobsLocked();
}

void Scheduler::StartDueJobsLocked() {
  if (stopped_ || !installer_.halted().ok()) return;
  const std::shared_ptr<const ReadView> view = views_.Current();
  if (!flushing_ && backoff(Lane::kFlush).error.ok() && !view->sealed_memtables().empty()) {
    flushing_ = true;
    Post({});
  }
  if (!context_.tuning.automatic_compaction || manual_waiting_ > 0) return;
  const Horizon horizon = snapshots_.CurrentHorizon();
  while (backoff(Lane::kCompaction).error.ok() &&
         std::ssize(compacting_) < context_.options.background_threads + manual_running_) {
    auto plan = PickCompaction(view->tree->version(), context_.tuning, horizon, compacting_);
    if (!plan) return;
    compacting_.push_back(plan->territory);
    Post({std::move(plan)});
  }
}

// Building and installing are separate tasks, so that a simulation can put other work between them.
void Scheduler::Post(Job job) {
  const auto shared = std::make_shared<Job>(std::move(job));
  executor_.Post(shared->lane(), absl::ZeroDuration(), [this, shared] {
    Build(*shared);
    executor_.Post(shared->lane(), absl::ZeroDuration(),
                   [this, shared] { Retire(*shared, Install(*shared), /*back_off=*/true); });
  });
}

void Scheduler::Build(Job& job) {
  // The inputs are fixed before the horizon is read, so a later snapshot is newer than them all.
  const std::shared_ptr<const ReadView> view = job.plan ? nullptr : views_.Current();
  Horizon horizon = snapshots_.CurrentHorizon();
  job.edit = job.plan ? RunCompaction(context_, *job.plan, std::move(horizon), stopped_)
                      : RunFlush(context_, *view, std::move(horizon), stopped_);
}

absl::Status Scheduler::Install(Job& job) {
  absl::Status status = job.edit.ok() ? installer_.Install(*job.edit)
                                      : WithRepairAdvice(job.edit.status(), context_.directory);
  if (status.ok()) {
    job.plan ? CountCompaction(context_, *job.plan, *job.edit) : CountFlush(context_, *job.edit);
  } else if (!stopped_) {
    context_.ReportError(absl::IsDataLoss(status) ? Event::Kind::kDamage : Event::Kind::kJobFailed,
                         status);
  }
  return status;
}

void Scheduler::Retire(Job& job, const absl::Status& status, bool back_off) {
  job.edit = Edit();
  if (job.plan) job.plan->inputs.clear();

  const std::lock_guard lock(mutex_);
  if (job.plan) {
    std::erase(compacting_, job.plan->territory);
  } else {
    flushing_ = false;
    retired_flush_sequence_ = views_.Current()->flushed_sequence;
  }
  if (status.ok()) backoff(job.lane()).delay = absl::ZeroDuration();
  if (!status.ok() && back_off) BackOff(job.lane(), status);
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
  if (on_failure == OnFailure::kRetryOnce) {
    for (const Lane lane : lanes) backoff(lane).error = absl::OkStatus();
  }
  StartDueJobsLocked();
  while (true) {
    if (stopped_) return context_.ClosedError();
    WINNOW_RETURN_IF_ERROR(installer_.halted());
    if (done()) return absl::OkStatus();
    for (const Lane lane : lanes) WINNOW_RETURN_IF_ERROR(backoff(lane).error);
    executor_.Await(progress_, lock);
  }
}

absl::Status Scheduler::AwaitNoSealedMemtable(OnFailure on_failure) {
  std::unique_lock lock(mutex_);
  return Await(lock, {Lane::kFlush}, on_failure,
               [&] { return views_.Current()->sealed_memtables().empty(); });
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
  Build(job);
  absl::Status status = Install(job);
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
  if (status.ok()) job.plan = PlanManualCompaction(views_.Current()->tree->version(), range);
  if (job.plan) {
    compacting_.push_back(job.plan->territory);
    ++manual_running_;
    lock.unlock();
    Build(job);
    status = Install(job);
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
    progress_.notify_all();
    progress_.wait(lock, [&] { return manual_running_ == 0; });
  }
  executor_.Stop();
}

}  // namespace winnow
