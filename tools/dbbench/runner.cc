#include "tools/dbbench/runner.h"

#include <algorithm>
#include <span>
#include <vector>

#include "tools/dbbench/crew.h"
#include "tools/dbbench/growth.h"
#include "tools/dbbench/queue.h"
#include "util/status.h"

namespace winnow::tools::bench {
namespace {

using Kind = Benchmark::Kind;

std::array<double, kPercentiles.size()> LatencyMicros(const Histogram& latencies) {
  std::array<double, kPercentiles.size()> micros = {};
  for (size_t i = 0; i < micros.size(); ++i) {
    micros[i] = static_cast<double>(latencies.Percentile(kPercentiles[i].percent)) / 1000;
  }
  return micros;
}

class Runner {
 public:
  explicit Runner(const Job& job) : job_(job), settings_(job.settings), contents_(job.contents) {}

  absl::Status Run(ResultSink sink) {
    const bool changes_store = std::ranges::any_of(settings_.steps, [](const Step& step) {
      const Kind kind = step.benchmark->kind;
      return step.benchmark->writes() || kind == Kind::kFlush || kind == Kind::kCompact;
    });
    // Somebody else's store stays as it is, unless a benchmark is there to change it.
    mode_ = job_.folder.ours() || changes_store ? OpenMode::kReadWrite : OpenMode::kReadOnly;
    if (settings_.use_existing_db) WINNOW_RETURN_IF_ERROR(job_.folder.Load(contents_));
    if (settings_.data.for_growth) WINNOW_RETURN_IF_ERROR(LimitDescriptors());
    own_memory_bytes_ = AnonymousMemory();
    WINNOW_RETURN_IF_ERROR(settings_.use_existing_db ? Open(mode_) : StartAfresh());

    for (size_t number = 0; number < settings_.steps.size(); ++number) {
      Result result = {.step = &settings_.steps[number]};
      const uint64_t step_seed = Mix(Mix(settings_.seed) + number);
      WINNOW_RETURN_IF_ERROR(
          WithContext(Cat(job_.engine.name, ", ", result.step->label), RunStep(step_seed, result)));
      WINNOW_RETURN_IF_ERROR(sink(result));
    }
    engine_.reset();
    return settings_.folder.empty() ? absl::OkStatus() : job_.folder.Save(contents_);
  }

 private:
  absl::Status Open(OpenMode mode) {
    engine_.reset();
    WINNOW_ASSIGN_OR_RETURN(engine_, job_.engine.open(job_.folder.path(), settings_.store, mode));
    return engine_->Settle();
  }

  absl::Status StartAfresh() {
    engine_.reset();
    WINNOW_RETURN_IF_ERROR(job_.folder.Clear());
    std::ranges::fill(contents_.generations, kNoValue);
    fresh_ = true;
    WINNOW_RETURN_IF_ERROR(Open(OpenMode::kCreate));
    return job_.folder.MarkAsChanging(contents_);
  }

  // Empties the block cache and the page cache. The store is reopened twice, since the first time
  // may turn its log into a table.
  absl::Status MakeCold() {
    WINNOW_RETURN_IF_ERROR(Open(mode_));
    engine_.reset();
    WINNOW_RETURN_IF_ERROR(job_.folder.DropFromPageCache());
    WINNOW_RETURN_IF_ERROR(Open(mode_));
    // LevelDB loads a table's index and filter on first use. That is no part of a cold read.
    constexpr uint64_t kLookups = 128;
    const std::unique_ptr<Session> session = engine_->NewSession({});
    for (uint64_t i = 0; i < kLookups; ++i) {
      Found found;
      const uint64_t index = (2 * i + 1) * contents_.keys.count() / (2 * kLookups);
      WINNOW_RETURN_IF_ERROR(session->Get(contents_.keys.Key(index, KeyRole::kAbsent), found));
    }
    return absl::OkStatus();
  }

  absl::Status RunStep(uint64_t seed, Result& result) {
    const Benchmark& benchmark = *result.step->benchmark;
    Figures& figures = result.figures;
    if (benchmark.kind == Kind::kStats) {
      result.text = engine_->Describe();
    } else if (benchmark.kind == Kind::kFlush || benchmark.kind == Kind::kCompact) {
      WINNOW_RETURN_IF_ERROR(TimeMaintenance(benchmark.kind, figures));
    } else if (benchmark.kind == Kind::kGrowth) {
      WINNOW_RETURN_IF_ERROR(TimeGrowth(*result.step, seed, figures));
    } else if (benchmark.kind == Kind::kQueue) {
      WINNOW_RETURN_IF_ERROR(Prepare(*result.step));
      WINNOW_RETURN_IF_ERROR(TimeQueue(*result.step, figures));
    } else {
      WINNOW_RETURN_IF_ERROR(Prepare(*result.step));
      WINNOW_RETURN_IF_ERROR(RunPlans(*result.step, seed, figures));
    }
    figures.checked = contents_.known;
    figures.filters = engine_->Filters();
    WINNOW_ASSIGN_OR_RETURN(figures.disk_bytes, job_.folder.DiskBytes());
    return absl::OkStatus();
  }

  // Each round has values and an order of its own. The last one fills in the run's order, which
  // tells later steps what the latest keys are.
  absl::Status RunPlans(const Step& step, uint64_t seed, Figures& figures) {
    std::vector<Crew> rounds;
    rounds.reserve(static_cast<size_t>(step.round_count()));
    for (auto left = static_cast<uint64_t>(step.round_count()); left-- > 0;) {
      if (!rounds.empty()) contents_.StartGeneration();
      const uint64_t salt = left == 0 ? 0 : Mix(left);
      WINNOW_ASSIGN_OR_RETURN(Crew crew,
                              Crew::Hire(step, contents_, settings_.seed ^ salt, seed ^ salt));
      rounds.push_back(std::move(crew));
    }
    WINNOW_RETURN_IF_ERROR(TimeOperations(step, rounds, figures));
    if (!step.benchmark->writes()) return absl::OkStatus();
    for (const Crew& crew : rounds) crew.RecordWrites(contents_);
    if (step.rounds && step.benchmark->takes_rounds() && contents_.known) {
      figures.live_bytes = contents_.LiveBytes();
    }
    return absl::OkStatus();
  }

  absl::Status Prepare(const Step& step) {
    const Benchmark& benchmark = *step.benchmark;
    if (benchmark.kind == Kind::kFill) {
      if (!settings_.use_existing_db && !fresh_) WINNOW_RETURN_IF_ERROR(StartAfresh());
      contents_.filled_in_order = benchmark.distribution == Distribution::kSorted;
    }
    if (benchmark.writes()) {
      fresh_ = false;
      contents_.StartGeneration();
      WINNOW_RETURN_IF_ERROR(job_.folder.MarkAsChanging(contents_));
    }
    return step.cold && benchmark.reads() ? MakeCold() : absl::OkStatus();
  }

  absl::Status TimeMaintenance(Kind kind, Figures& figures) {
    MemoryWatch memory(*engine_, own_memory_bytes_);
    const Stopwatch::time_point start = Stopwatch::now();
    WINNOW_RETURN_IF_ERROR(kind == Kind::kFlush ? engine_->Flush() : engine_->Compact());
    WINNOW_RETURN_IF_ERROR(engine_->Settle());
    figures.seconds = SecondsBetween(start, Stopwatch::now());
    figures.tally.operations = 1;
    figures.memory = memory.Stop();
    return absl::OkStatus();
  }

  // The present keys are read after the store has been opened again, which checks that too.
  absl::Status TimeGrowth(const Step& step, uint64_t seed, Figures& figures) {
    {
      MemoryWatch memory(*engine_, own_memory_bytes_);
      WINNOW_RETURN_IF_ERROR(Grow(step, job_.engine, *engine_, figures));
      figures.memory = memory.Stop();
    }
    engine_.reset();
    const Stopwatch::time_point start = Stopwatch::now();
    WINNOW_ASSIGN_OR_RETURN(engine_, job_.engine.open(job_.folder.path(), settings_.store, mode_));
    figures.growth->open_seconds = SecondsBetween(start, Stopwatch::now());
    WINNOW_RETURN_IF_ERROR(engine_->Settle());
    return CheckGrownKeys(step, seed, *engine_, figures);
  }

  absl::Status TimeQueue(const Step& step, Figures& figures) {
    if (!queue_) queue_.emplace(contents_);
    MemoryWatch memory(*engine_, own_memory_bytes_);
    WINNOW_RETURN_IF_ERROR(queue_->WarmUp(step, *engine_));
    const std::optional<uint64_t> written_before = BytesWritten();
    WINNOW_ASSIGN_OR_RETURN(const Pass pass, queue_->RunTimed(step, *engine_));
    WINNOW_RETURN_IF_ERROR(engine_->Settle());
    figures.seconds = SecondsBetween(pass.start, Stopwatch::now());
    figures.memory = memory.Stop();
    NotePass(pass, written_before, figures);
    return queue_->Drain(*engine_);
  }

  // Every step ends settled, so that none pays for the one before. A step that only writes is
  // timed to that end. Only such a step has several rounds, and it does not settle between them.
  absl::Status TimeOperations(const Step& step, std::span<Crew> rounds, Figures& figures) {
    const bool only_writes = step.benchmark->only_writes();
    uint64_t plan_bytes = 0;
    for (const Crew& round : rounds) plan_bytes += round.plan_bytes();
    MemoryWatch memory(*engine_, own_memory_bytes_ + plan_bytes, [&] {
      if (!step.rounds) return;
      figures.peak_disk_bytes =
          std::max(figures.peak_disk_bytes, job_.folder.DiskBytes().value_or(0));
    });
    Crew& crew = rounds.front();
    WINNOW_RETURN_IF_ERROR(crew.WarmUp(*engine_));
    const std::optional<ReadCounts> counts_before = engine_->Counts();
    const std::optional<uint64_t> written_before = BytesWritten();

    WINNOW_ASSIGN_OR_RETURN(Pass pass, crew.RunTimed(*engine_));
    for (Crew& round : rounds.subspan(1)) {
      WINNOW_ASSIGN_OR_RETURN(Pass next, round.RunTimed(*engine_));
      pass.Add(std::move(next));
    }
    if (!only_writes && counts_before) {
      WINNOW_ASSIGN_OR_RETURN(figures.reads, CountReads(crew, pass, *counts_before));
    }
    WINNOW_RETURN_IF_ERROR(engine_->Settle());
    figures.seconds = SecondsBetween(pass.start, only_writes ? Stopwatch::now() : pass.end);

    figures.threads = step.threads;
    figures.memory = memory.Stop();
    NotePass(pass, only_writes ? written_before : std::nullopt, figures);
    return absl::OkStatus();
  }

  void NotePass(const Pass& pass, std::optional<uint64_t> written_before, Figures& figures) const {
    figures.tally = pass.tally;
    if (pass.latencies) figures.latency_micros = LatencyMicros(*pass.latencies);
    if (written_before && pass.tally.bytes_written > 0 && !job_.engine.writes_by_mapping) {
      figures.write_amplification =
          Ratio(BytesWritten().value_or(0) - *written_before, pass.tally.bytes_written);
    }
  }

  absl::StatusOr<CountedReads> CountReads(Crew& crew, const Pass& timed, const ReadCounts& before) {
    uint64_t operations = timed.tally.operations;
    if (job_.engine.counts_slow_reads) {
      WINNOW_ASSIGN_OR_RETURN(const Pass counted, crew.RunCounted(*engine_, timed));
      operations = counted.tally.operations;
    }
    const ReadCounts now = engine_->Counts().value_or(before);
    const auto rate = [&](uint64_t ReadCounts::*count) {
      return Ratio(1000 * (now.*count - before.*count), operations);
    };
    return CountedReads{
        .operations = operations,
        .reached_table = now != before,
        .false_reads = rate(&ReadCounts::false_reads),
        .block_reads = rate(&ReadCounts::block_reads),
        .blocks_touched = rate(&ReadCounts::block_reads) + rate(&ReadCounts::cache_hits),
        .reads_saved = rate(&ReadCounts::filter_negatives)};
  }

  const Job& job_;
  const Settings& settings_;
  Contents& contents_;
  OpenMode mode_ = OpenMode::kReadWrite;
  uint64_t own_memory_bytes_ = 0;
  bool fresh_ = false;  // Nothing has been written since the store was created.
  std::unique_ptr<Engine> engine_;
  std::optional<WorkQueue> queue_;
};

}  // namespace

absl::Status RunJob(const Job& job, ResultSink sink) { return Runner(job).Run(sink); }

}  // namespace winnow::tools::bench
