#include "tools/dbbench/crew.h"

#include <algorithm>
#include <condition_variable>
#include <latch>
#include <mutex>
#include <numeric>
#include <thread>

#include "tools/common/progress.h"
#include "util/status.h"

namespace winnow::bench {
namespace {

constexpr uint64_t kCountedFraction = 4;

// A fill puts all its keys, however long that takes.
bool RunsForDuration(const Step& step) {
  const Benchmark& benchmark = *step.benchmark;
  return step.duration_seconds > 0 && benchmark.action != Action::kDeleteRange &&
         (benchmark.kind != Benchmark::Kind::kFill || benchmark.sync);
}

// Each reader does --reads operations, while writers share the keys out.
uint64_t ShareOf(const Step& step, int thread, uint64_t keys) {
  const Benchmark& benchmark = *step.benchmark;
  if (benchmark.kind == Benchmark::Kind::kScan) return step.reads.value_or(Worker::kWholeStore);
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

// Ends a pass when all its threads have arrived, or its time is up.
class Finish {
 public:
  explicit Finish(size_t threads) : running_(threads) {}

  void Arrive() {
    const std::lock_guard lock(mutex_);
    if (--running_ == 0) all_arrived_.notify_one();
  }

  // Calls `tick` ten times a second while it waits.
  void Await(Stopwatch::time_point start, double seconds, absl::FunctionRef<void()> tick) {
    const auto allowed = std::chrono::nanoseconds(static_cast<int64_t>(seconds * 1e9));
    const auto deadline = seconds > 0 ? start + allowed : Stopwatch::time_point::max();
    std::unique_lock lock(mutex_);
    while (running_ > 0 && Stopwatch::now() < deadline) {
      const auto next_tick = Stopwatch::now() + std::chrono::milliseconds(100);
      all_arrived_.wait_until(lock, std::min(deadline, next_tick));
      tick();
    }
    stop = true;
  }

  alignas(kCacheLineBytes) std::atomic<bool> stop = false;

 private:
  alignas(kCacheLineBytes) std::mutex mutex_;
  std::condition_variable all_arrived_;
  size_t running_;
};

// What one thread hands back.
struct Outcome {
  absl::StatusOr<Tally> tally = Tally{};
  Stopwatch::time_point end = {};
  std::unique_ptr<Histogram> latencies = {};
};

void AddOutcome(Outcome& outcome, Pass& pass) {
  pass.tally.operations += outcome.tally->operations;
  pass.tally.lookups += outcome.tally->lookups;
  pass.tally.found += outcome.tally->found;
  pass.tally.bytes_read += outcome.tally->bytes_read;
  pass.tally.bytes_written += outcome.tally->bytes_written;
  pass.end = std::max(pass.end, outcome.end);
  if (pass.latencies == nullptr) {
    pass.latencies = std::move(outcome.latencies);
  } else {
    pass.latencies->Merge(*outcome.latencies);
  }
}

}  // namespace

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
  if (!RunsForDuration(step_)) {
    return Run(engine, {.limits = shares_, .latencies = step_.histogram});
  }
  return Run(engine, {.limits = std::vector(shares_.size(), Worker::kUnlimited),
                      .seconds = step_.duration_seconds,
                      .latencies = step_.histogram});
}

absl::StatusOr<Pass> Crew::RunCounted(Engine& engine, const Pass& timed) {
  const uint64_t each = timed.tally.operations / shares_.size() / kCountedFraction;
  return Run(engine,
             {.limits = std::vector(shares_.size(), std::max<uint64_t>(1, each)), .count = true});
}

absl::StatusOr<Pass> Crew::Run(Engine& engine, const PassOptions& options) {
  std::vector<Outcome> outcomes(workers_.size());
  std::latch ready(std::ssize(workers_));
  Finish finish(shares_.size());
  std::latch go(1);
  const auto work = [&](size_t thread) {
    const bool background = thread == shares_.size();
    Outcome& outcome = outcomes[thread];
    if (options.latencies && !background) outcome.latencies = std::make_unique<Histogram>();
    const auto session =
        engine.NewSession({.sync = step_.sync || step_.benchmark->sync, .count = options.count});
    ready.count_down();
    go.wait();
    outcome.tally =
        workers_[thread].Run(*session, background ? Worker::kUnlimited : options.limits[thread],
                             finish.stop, outcome.latencies.get());
    outcome.end = Stopwatch::now();
    if (!outcome.tally.ok()) finish.stop = true;
    if (!background) finish.Arrive();
  };

  Pass pass;
  {
    const uint64_t done_before = Done();
    std::vector<std::jthread> threads;
    threads.reserve(workers_.size());
    for (size_t thread = 0; thread < workers_.size(); ++thread) threads.emplace_back(work, thread);
    tools::Progress progress(step_.label, KnownTotal(options.limits), "operations");
    ready.wait();
    pass.start = Stopwatch::now();
    go.count_down();
    finish.Await(pass.start, options.seconds,
                 [&] { progress.Update(Done() - done_before, Done() - done_before); });
  }
  for (const Outcome& outcome : outcomes) WINNOW_RETURN_IF_ERROR(outcome.tally.status());
  for (size_t thread = 0; thread < shares_.size(); ++thread) AddOutcome(outcomes[thread], pass);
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

}  // namespace winnow::bench
