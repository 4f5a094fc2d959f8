#include "db/compaction/scheduler.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "db/base/store_errors.h"
#include "db/compaction/dead_values.h"
#include "util/out_of_memory.h"

namespace winnow {
namespace {

constexpr absl::Duration kFirstRetryDelay = absl::Milliseconds(20);
constexpr absl::Duration kLongestRetryDelay = absl::Seconds(4);
// A failed read may be a passing fault, so a table is not quarantined for the first few.
constexpr int kFailuresBeforeQuarantine = 3;
constexpr absl::Duration kTimeBetweenLooksAtPeers = absl::Milliseconds(10);

}  // namespace

void Scheduler::StartDueJobs() noexcept {
  const std::lock_guard lock(mutex_);
  StartDueJobsLocked();
}

void Scheduler::WatchPeers() noexcept {
  if (is_watching_.exchange(true)) return;
  const auto look = [this] {
    is_watching_ = false;
    absl::Status status = CatchOutOfMemory([&] { return readers_.CatchUp(); });
    const std::lock_guard lock(mutex_);
    follow_error_ = std::move(status);
    Proceed();
    return std::optional<absl::Duration>();
  };
  const absl::Status posted = CatchOutOfMemory([&] {
    executor_.Post(Lane::kLog, kTimeBetweenLooksAtPeers, look);
    return absl::OkStatus();
  });
  if (posted.ok()) return;
  is_watching_ = false;
  could_not_start_ = true;
}

void Scheduler::NoteRest() {
  const std::lock_guard lock(mutex_);
  shapes_.NoteRest(CountActivity());
}

ShapeChooser::Activity Scheduler::CountActivity() const {
  ShapeChooser::Activity activity = {counters_.changes};
  readers_.views.ForEachSlot([&](const ReaderSlot& slot) {
    activity.lookups += slot.keys_read;
    activity.iterators += slot.iterators;
  });
  return activity;
}

void Scheduler::Proceed() noexcept {
  StartDueJobsLocked();
  progress_.notify_all();
}

void Scheduler::StartDueJobsLocked() noexcept {
  could_not_start_ = true;
  waits_for_peer_ = false;
  CatchOutOfMemory([&] {
    PostDueJobs();
    could_not_start_ = false;
  });
  ReleaseIdleLanes();
  if (waits_for_peer_) WatchPeers();
}

bool Scheduler::TakeLane(Lane lane) {
  Peers* const peers = readers_.peers.get();
  if (peers == nullptr) return true;
  SharedLock& lock = lane == Lane::kFlush ? peers->flushing() : peers->merging();
  // A Compact keeps the lock however long it takes, so there is no use in giving way meanwhile.
  const bool may_start =
      lock.TakeOver() && (manual_running_ || !lock.is_requested()) && peers->has_latest_manifest();
  waits_for_peer_ |= !may_start;
  return may_start;
}

void Scheduler::ReleaseIdleLanes() noexcept {
  if (readers_.peers == nullptr) return;
  if (!flushing_) readers_.peers->flushing().Release();
  if (compacting_.empty() && !manual_running_) readers_.peers->merging().Release();
}

// A task takes the lock before it ends, so a job may be noted after it is posted.
void Scheduler::PostDueJobs() {
  if (stopped_ || !installer_.halted().ok()) return;
  const std::shared_ptr<const ReadView> view = readers_.views.Current();
  if (!flushing_ && backoff(Lane::kFlush).error.ok() && !view->sealed_memtables().empty() &&
      TakeLane(Lane::kFlush)) {
    Post({});
    flushing_ = true;
  }
  if (tuning_.automatic_compaction) PostDueCompactions(*view);
}

void Scheduler::PostDueCompactions(const ReadView& view) {
  const Version& version = view.tree->version();
  shapes_.Observe(CountActivity(), *reclaimer_.account());
  // Writers do not wait for the runs that a Compact has taken.
  const auto is_not_taken = [&](const Run& run) {
    return std::ranges::find(manual_runs_, run.id) == manual_runs_.end();
  };
  const auto not_taken = static_cast<size_t>(std::ranges::count_if(version.runs, is_not_taken));
  // Nor do they wait for merges that have no room.
  backlog_runs_.store(merge_lacks_space_ || reserve_.is_exhausted()
                          ? 0
                          : std::min(shapes_.BacklogRuns(version), not_taken),
                      std::memory_order_relaxed);

  const Backoff& lane = backoff(Lane::kCompaction);
  while (lane.error.ok() &&
         std::ssize(compacting_) < (reserve_.is_tight() ? 1 : most_compactions_)) {
    std::optional<CompactionPlan> plan = PickNext(view);
    if (!plan || !TakeLane(Lane::kCompaction)) return;
    std::vector<RunId> run_ids = plan->run_ids;
    compacting_.reserve(compacting_.size() + 1);
    Post({std::move(plan), lane.failures_in_a_row < kFailuresBeforeQuarantine
                               ? Job::Quarantines::kIfDamaged
                               : Job::Quarantines::kIfDamagedOrUnreadable});
    compacting_.push_back(std::move(run_ids));
  }
}

std::optional<CompactionPlan> Scheduler::PickNext(const ReadView& view) {
  const Version& version = view.tree->version();
  const std::vector<RunId> busy = BusyRuns();
  // A merge frees space along its way, but needs more of it than a purge.
  std::optional<CompactionPlan> purge = reclaimer_.Pick(view, busy);
  if (reserve_.is_exhausted() || (purge && (merge_lacks_space_ || reserve_.is_tight())))
    return purge;
  std::optional<CompactionPlan> plan =
      PickCompaction(version, tuning_, *reclaimer_.account(), busy,
                     merge_lacks_space_ || reserve_.is_tight() ? Shape::kCramped : shapes_.shape());
  if (!plan) return purge ? std::move(purge) : SpendSeeks(version, busy);
  if (!reserve_.is_tight()) GatherSmallValueFiles(*view.values, tuning_, *plan);
  return plan;
}

// Such merges therefore cost at most a fixed multiple of the time that seeks have lost.
std::optional<CompactionPlan> Scheduler::SpendSeeks(const Version& version,
                                                    std::span<const RunId> busy) {
  uint64_t seeks = 0;
  readers_.views.ForEachSlot([&](const ReaderSlot& slot) { seeks += slot.surplus_seeks; });
  if (seeks < tuning_.least_surplus_seeks + idle_seeks_) return std::nullopt;
  if (version.runs.size() < 2) spent_seeks_ = idle_seeks_ = seeks;
  auto plan = PickMergeForSeeks(version, tuning_, busy,
                                (seeks - spent_seeks_) * tuning_.bytes_per_surplus_seek);
  if (plan) spent_seeks_ += (RunBytes(plan->inputs) - 1) / tuning_.bytes_per_surplus_seek + 1;
  return plan;
}

std::vector<RunId> Scheduler::BusyRuns() const {
  std::vector<RunId> busy = manual_runs_;
  for (const std::vector<RunId>& runs : compacting_)
    busy.insert(busy.end(), runs.begin(), runs.end());
  return busy;
}

void Scheduler::Post(Job job) {
  const auto posted = std::make_shared<PostedJob>(PostedJob{std::move(job), ++last_serial_});
  executor_.Post(LaneOf(posted->job), absl::ZeroDuration(),
                 [this, posted] { return TakeStep(*posted); });
}

std::optional<absl::Duration> Scheduler::TakeStep(PostedJob& posted) noexcept {
  if (posted.next_step == PostedJob::Step::kBuild) {
    const std::optional<CompactionPlan>& plan = posted.job.plan;
    const uint64_t bytes = plan && !plan->is_purge ? RunBytes(plan->inputs) : 0;
    merging_bytes_ += bytes;
    jobs_.Build(posted.job);
    merging_bytes_ -= bytes;
    posted.next_step = PostedJob::Step::kInstall;
    return absl::ZeroDuration();
  }
  std::unique_lock lock(mutex_, std::defer_lock);
  std::optional<absl::Duration> delay;
  if (posted.next_step == PostedJob::Step::kInstall) {
    const absl::Status status = Finish(posted.job, lock);
    if (!status.ok() && !IsSuperseded(status)) delay = BackOff(posted, status);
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
  CatchOutOfMemory([&] {
    if (!status.ok() || !job.plan || !job.plan->is_sweep) return;
    reclaimer_.NoteSwept(job.plan->InputTables());
    for (const Run& run : job.edit->tables.added) reclaimer_.NoteSwept(run.tables);
  });
  const bool is_merge = job.plan && !job.plan->is_purge;
  job.edit = Edit();
  job.protection = nullptr;
  if (job.plan) job.plan = {.run_ids = std::move(job.plan->run_ids)};
  reaper_.RemoveDeadFiles();
  if (job.is_reviewed) CatchOutOfMemory([&] { reclaimer_.Review(Accountant::Depth::kTables); });
  readers_.bell->Ring();
  lock.lock();
  if (is_merge) merge_lacks_space_ = IsDiskFull(status);
  if (job.plan) {
    std::erase(compacting_, job.plan->run_ids);
  } else {
    flushing_ = false;
    flush_lacks_space_ = IsDiskFull(status);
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
    if (waits_for_peer_) WINNOW_RETURN_IF_ERROR(std::exchange(follow_error_, {}));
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
  return Await(lock, {Lane::kFlush}, [&] {
    // A load raises the view's sequence too.
    return retired_flush_sequence_ >= sequence ||
           (!flushing_ && readers_.views.Current()->flushed_sequence >= sequence);
  });
}

absl::Status Scheduler::AwaitBacklogBelow(size_t runs) {
  std::unique_lock lock(mutex_);
  return Await(lock, {Lane::kCompaction}, [&] { return backlog_runs() < runs; });
}

absl::Status Scheduler::AwaitIdle() {
  std::unique_lock lock(mutex_);
  return Await(lock, {Lane::kFlush, Lane::kCompaction}, [&] {
    return !flushing_ && compacting_.empty() && !manual_running_ && !could_not_start_ &&
           !waits_for_peer_ && backoff(Lane::kFlush).error.ok() &&
           backoff(Lane::kCompaction).error.ok();
  });
}

absl::Status Scheduler::AwaitRoom(absl::FunctionRef<bool()> has_room) {
  reclaimer_.Review(Accountant::Depth::kAll);
  std::unique_lock lock(mutex_);
  return Await(lock, {Lane::kFlush, Lane::kCompaction}, [&] {
    return has_room() || (!flushing_ && compacting_.empty() && !waits_for_peer_);
  });
}

absl::Status Scheduler::AwaitSpace(uint64_t bytes) {
  const double goal = std::max(ExcessBytes() - static_cast<double>(bytes), 0.0);
  std::unique_lock lock(mutex_);
  return Await(lock, {}, [&] { return compacting_.empty() || ExcessBytes() <= goal; });
}

absl::Status Scheduler::FlushNow() {
  Job job = {.is_reviewed = false};
  jobs_.Build(job);
  std::unique_lock lock(mutex_, std::defer_lock);
  absl::Status status = Finish(job, lock);
  Proceed();
  return status;
}

absl::Status Scheduler::CompactNow(const std::optional<KeyRange>& range) {
  std::unique_lock lock(mutex_);
  WINNOW_RETURN_IF_ERROR(Await(lock, {}, [&] { return !manual_running_; }));
  manual_running_ = true;
  const absl::Cleanup proceed = [&] {
    manual_running_ = false;
    manual_runs_.clear();
    Proceed();
  };
  WINNOW_RETURN_IF_ERROR(Await(lock, {}, [&] {
    if (readers_.peers == nullptr || readers_.peers->merging().TakeOver()) return true;
    readers_.peers->merging().Request();
    WatchPeers();
    return false;
  }));
  const Sequence last_sequence = readers_.views.Current()->flushed_sequence;
  KeyRange rest = range ? *range : TotalRange(readers_.views.Current()->tree->version().Tables());
  while (!rest.empty()) {
    const auto make_plan = [&](const ReadView& view) -> std::optional<CompactionPlan> {
      const Version& version = view.tree->version();
      if (!range && !version.quarantine.empty()) return PlanMergeOfAll(version);
      return PlanManualSlice(version, rest, last_sequence, tuning_);
    };
    WINNOW_ASSIGN_OR_RETURN(const std::optional<KeyRange> done, CompactSlice(lock, make_plan));
    if (!done) break;
    rest.begin = std::max(rest.begin, done->end);
  }
  return CollectValueFiles(lock, range);
}

absl::Status Scheduler::CollectValueFiles(std::unique_lock<std::mutex>& lock,
                                          const std::optional<KeyRange>& range) {
  lock.unlock();
  const absl::StatusOr<std::set<uint64_t>> files =
      CatchOutOfMemory([&] { return FilesWithDeadValues(*readers_.views.Current(), range); });
  lock.lock();
  WINNOW_RETURN_IF_ERROR(files.status());
  const auto make_plan = [&](const ReadView& view) {
    return PlanCollection(view, tuning_, *files);
  };
  for (bool is_done = files->empty(); !is_done;) {
    WINNOW_ASSIGN_OR_RETURN(const std::optional<KeyRange> done, CompactSlice(lock, make_plan));
    is_done = !done;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<KeyRange>> Scheduler::CompactSlice(
    std::unique_lock<std::mutex>& lock,
    absl::FunctionRef<std::optional<CompactionPlan>(const ReadView&)> make_plan) {
  Job job;
  // Asking for the runs keeps new jobs off them, while those that have them finish.
  WINNOW_RETURN_IF_ERROR(Await(lock, {}, [&] {
    job.plan = make_plan(*readers_.views.Current());
    manual_runs_ = job.plan ? job.plan->run_ids : std::vector<RunId>();
    const bool must_wait = std::ranges::any_of(compacting_, [&](const std::vector<RunId>& runs) {
      return std::ranges::find_first_of(runs, manual_runs_) != runs.end();
    });
    if (must_wait) job.plan.reset();
    return !must_wait;
  }));
  if (!job.plan) return std::nullopt;
  std::optional<KeyRange> range = job.plan->range;
  Proceed();
  lock.unlock();
  jobs_.Build(job);
  const absl::Status status = Finish(job, lock);
  if (IsSuperseded(status)) return KeyRange();
  WINNOW_RETURN_IF_ERROR(status);
  return range;
}

void Scheduler::Stop() {
  {
    std::unique_lock lock(mutex_);
    stopped_ = true;
    jobs_.Cancel();
    progress_.notify_all();
    progress_.wait(lock, [&] { return !manual_running_; });
  }
  executor_.Stop();
}

}  // namespace winnow
