#include "tools/dbbench/crew.h"

#include <algorithm>
#include <condition_variable>
#include <latch>
#include <mutex>
#include <numeric>
#include <thread>

#include "absl/strings/str_format.h"
#include "tools/common/errors.h"
#include "tools/common/progress.h"
#include "tools/common/units.h"
#include "util/status.h"

namespace winnow::tools::bench {
namespace {

constexpr uint64_t kCountedFraction = 4;

// A fill puts all its keys, however long that takes.
bool RunsForDuration(const Step& step) {
  const Benchmark& benchmark = *step.benchmark;
  return step.duration_seconds > 0 && benchmark.action != Action::kDeleteRange &&
         (benchmark.kind != Benchmark::Kind::kFill || benchmark.sync);
}

// Each reader does --reads operations. Each writer does --writes, or else they share the keys out.
uint64_t ShareOf(const Step& step, int thread, uint64_t keys) {
  const Benchmark& benchmark = *step.benchmark;
  if (benchmark.kind == Benchmark::Kind::kScan) return step.reads.value_or(Worker::kWholeStore);
  if (benchmark.takes_writes() && step.writes) {
    return std::max(*step.writes, benchmark.reads() ? step.reads.value_or(0) : 0);
  }
  if (benchmark.reads()) return step.reads.value_or(keys);
  const auto threads = static_cast<uint64_t>(step.threads);
  uint64_t total = keys;
  if (benchmark.action == Action::kDeleteRange) total = step.range_tombstones;
  if (benchmark.sync && !RunsForDuration(step)) {
    total = std::min(keys, threads * std::max<uint64_t>(1, keys / 1000));
  }
  return (total + threads - 1 - static_cast<uint64_t>(thread)) / threads;
}

uint64_t PlanLength(const Step& step, uint64_t share) {
  const Benchmark& benchmark = *step.benchmark;
  if (benchmark.kind == Benchmark::Kind::kScan) return 0;
  if (benchmark.hot_keys > 0) return benchmark.hot_keys;
  return benchmark.reads() ? step.warmup + share + share / kCountedFraction : share;
}

Step BackgroundWriterFor(const Step& step) {
  return {.benchmark = FindBenchmark("overwrite"), .distribution = step.distribution};
}

std::optional<uint64_t> KnownTotal(const std::vector<uint64_t>& limits) {
  if (limits.front() >= Worker::kWholeStore) return std::nullopt;
  return std::accumulate(limits.begin(), limits.end(), uint64_t{0});
}

Stopwatch::time_point After(Stopwatch::time_point start, double seconds) {
  if (seconds == 0) return Stopwatch::time_point::max();
  return start + std::chrono::nanoseconds(static_cast<int64_t>(seconds * 1e9));
}

// Prints the rate of a pass at intervals.
class RateLog {
 public:
  RateLog(std::string_view label, Stopwatch::time_point start, double interval_seconds)
      : label_(label), start_(start), interval_seconds_(interval_seconds), last_(start) {}

  Stopwatch::time_point due() const { return After(last_, interval_seconds_); }

  void Update(uint64_t done) {
    const Stopwatch::time_point now = Stopwatch::now();
    if (now < due()) return;
    const double seconds = SecondsBetween(start_, now);
    PrintMessage(absl::StrFormat("%s at %.1f s: %d ops, %.0f ops/sec; in all %d ops, %.0f ops/sec",
                                 ToAbsl(label_), seconds, done - last_done_,
                                 Ratio(done - last_done_, SecondsBetween(last_, now)), done,
                                 Ratio(done, seconds)));
    last_ = now;
    last_done_ = done;
  }

 private:
  const std::string_view label_;
  const Stopwatch::time_point start_;
  const double interval_seconds_;
  Stopwatch::time_point last_;
  uint64_t last_done_ = 0;
};

}  // namespace

void Pass::Add(Pass part) {
  end = part.end;
  tally.operations += part.tally.operations;
  tally.lookups += part.tally.lookups;
  tally.found += part.tally.found;
  tally.bytes_read += part.tally.bytes_read;
  tally.bytes_written += part.tally.bytes_written;
  if (latencies != nullptr) part.latencies->Merge(*latencies);
  latencies = std::move(part.latencies);
}

uint64_t PlannedOperations(const Step& step, uint64_t keys) {
  if (!step.benchmark->has_plan()) return 0;
  uint64_t operations = step.benchmark->background_writer ? keys : 0;
  for (int thread = 0; thread < step.threads; ++thread) {
    operations += PlanLength(step, ShareOf(step, thread, keys));
  }
  return operations * static_cast<uint64_t>(step.round_count());
}

absl::StatusOr<Crew> Crew::Hire(const Step& step, const Contents& contents, uint64_t run_seed,
                                uint64_t step_seed) {
  Crew crew(step);
  const auto add = [&](const PlanRequest& request) -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(Plan plan, MakePlan(request, contents));
    crew.workers_.emplace_back(request.step, std::move(plan), contents);
    return absl::OkStatus();
  };
  for (int thread = 0; thread < step.threads; ++thread) {
    const uint64_t share = crew.shares_.emplace_back(ShareOf(step, thread, contents.keys.count()));
    WINNOW_RETURN_IF_ERROR(add({step, PlanLength(step, share), thread, run_seed, step_seed}));
  }
  if (step.benchmark->background_writer) {
    WINNOW_RETURN_IF_ERROR(
        add({BackgroundWriterFor(step), contents.keys.count(), 0, run_seed, ~step_seed}));
  }
  return crew;
}

absl::Status Crew::WarmUp(Engine& engine) {
  if (step_.benchmark->kind != Benchmark::Kind::kRead || step_.cold) return absl::OkStatus();
  return Run(engine, {.limits = std::vector(shares_.size(), step_.warmup)}).status();
}

absl::StatusOr<Pass> Crew::RunTimed(Engine& engine) {
  PassOptions options = {.limits = shares_,
                         .interval_seconds = step_.stats_interval_seconds,
                         .latencies = step_.histogram};
  if (RunsForDuration(step_)) {
    std::ranges::fill(options.limits, Worker::kUnlimited);
    options.seconds = step_.duration_seconds;
  }
  return Run(engine, options);
}

absl::StatusOr<Pass> Crew::RunCounted(Engine& engine, const Pass& timed) {
  const uint64_t each = timed.tally.operations / shares_.size() / kCountedFraction;
  return Run(engine,
             {.limits = std::vector(shares_.size(), std::max<uint64_t>(1, each)), .count = true});
}

absl::StatusOr<Pass> Crew::Run(Engine& engine, const PassOptions& options) {
  std::mutex mutex;  // Guards the next three.
  Pass pass;
  absl::Status status;
  size_t running = shares_.size();
  std::condition_variable ended;
  std::latch ready(std::ssize(workers_));
  alignas(kCacheLineBytes) std::atomic<bool> stop = false;
  std::latch go(1);
  const auto work = [&](size_t thread) {
    const bool background = thread == shares_.size();
    auto latencies = options.latencies && !background ? std::make_unique<Histogram>() : nullptr;
    const auto session = engine.NewSession(
        {.sync = step_.sync || step_.benchmark->sync, .count = options.count, .via = step_.via});
    ready.count_down();
    go.wait();
    absl::StatusOr<Tally> tally = workers_[thread].Run(
        *session, background ? Worker::kUnlimited : options.limits[thread], stop, latencies.get());
    if (const absl::Status finished = session->Finish(); tally.ok() && !finished.ok())
      tally = finished;
    if (!tally.ok()) stop = true;
    const std::lock_guard lock(mutex);
    status.Update(tally.status());
    if (background) return;
    pass.Add({.tally = tally.value_or(Tally{}),
              .end = Stopwatch::now(),
              .latencies = std::move(latencies)});
    if (--running == 0) ended.notify_one();
  };

  {
    const uint64_t done_before = Done();
    std::vector<std::jthread> threads;
    threads.reserve(workers_.size());
    for (size_t thread = 0; thread < workers_.size(); ++thread) threads.emplace_back(work, thread);
    Progress progress(step_.label, KnownTotal(options.limits), "operations");
    ready.wait();
    pass.start = Stopwatch::now();
    go.count_down();
    const Stopwatch::time_point deadline = After(pass.start, options.seconds);
    RateLog rates(step_.label, pass.start, options.interval_seconds);
    for (std::unique_lock lock(mutex); running > 0 && Stopwatch::now() < deadline;) {
      ended.wait_until(lock, std::min({deadline, rates.due(), After(Stopwatch::now(), 0.1)}));
      const uint64_t done = Done() - done_before;
      // The lines would break a bar up.
      options.interval_seconds > 0 ? rates.Update(done) : progress.Update(done, done);
    }
    stop = true;
  }
  WINNOW_RETURN_IF_ERROR(status);
  return pass;
}

uint64_t Crew::Done() const {
  uint64_t done = 0;
  for (size_t thread = 0; thread < shares_.size(); ++thread) done += workers_[thread].done();
  return done;
}

void Crew::RecordWrites(Contents& contents) const {
  for (const Worker& worker : workers_) bench::RecordWrites(worker.plan(), worker.done(), contents);
}

uint64_t Crew::plan_bytes() const {
  uint64_t bytes = 0;
  for (const Worker& worker : workers_) bytes += worker.plan().bytes();
  return bytes;
}

}  // namespace winnow::tools::bench
