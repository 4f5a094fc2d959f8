#include "tools/dbbench/step_flags.h"

#include <algorithm>
#include <optional>

#include "tools/dbbench/key_set.h"
#include "tools/dbbench/parsers.h"

namespace winnow::tools::bench {
namespace {

struct StepFlag {
  bool AppliesTo(const Benchmark& benchmark) const {
    return only_for == nullptr || (benchmark.*only_for)();
  }

  std::string name;
  std::string help;
  std::string value_name = {};
  Command::Parser parser = {};
  bool (Benchmark::*only_for)() const = nullptr;  // Null if no benchmark refuses it.
  bool* switched = nullptr;  // For a flag that needs no value, in place of a parser.
};

std::vector<StepFlag> StepFlags(Step& step) {
  constexpr uint64_t kMost = KeySet::kMaxCount;
  const auto count = [](std::optional<uint64_t>* target) {
    return OrDefault(NumberIn(uint64_t{1}, uint64_t{kMost}, target), {}, target);
  };
  return {
      {"threads", "Threads for each benchmark (1)", "N",
       NumberIn(1, Step::kMaxThreads, &step.threads)},
      {"reads", "Operations for each reading thread (-1: --num)", "N", count(&step.reads)},
      {"writes", "Operations for each writing thread (-1: they\nshare --num out)", "N",
       count(&step.writes), &Benchmark::takes_writes},
      {"rounds", "Write this many times over, and compare the\nstore's size with its live data",
       "N", NumberIn(1, Step::kMaxRounds, &step.rounds), &Benchmark::takes_rounds},
      {"seek_nexts", "Steps of the iterator after a seek (9)", "N",
       NumberIn<uint16_t>(0, UINT16_MAX - 1, &step.seek_nexts), &Benchmark::takes_seek_nexts},
      {"readwritepercent", "Reads in 100 of readrandomwriterandom (90)", "N",
       NumberIn(0, 100, &step.read_percent), &Benchmark::takes_read_percent},
      {"stats_interval_seconds", "Print the rate on stderr this often (0: never)", "N",
       NumberIn(0.0, 1e6, &step.stats_interval_seconds), &Benchmark::has_plan},
      {"duration", "Run for this long, not for a count; a fill\nstill puts all its keys", "SECONDS",
       NumberIn(0.0, 1e6, &step.duration_seconds)},
      {"warmup", "Untimed operations before a thread's reads (0)", "N",
       NumberIn<uint64_t>(0, kMost, &step.warmup)},
      {"batch_size", "Keys in a write (1; fillbatch 1000) or in a\nmultireadrandom (64)", "N",
       NumberIn<uint32_t>(1, 1'000'000, &step.batch_size)},
      {"distribution",
       "uniform, zipfian, latest, or each key in turn:\nshuffled or sorted (each benchmark's own)",
       "NAME", OneOf<Distribution>(kDistributionNames, &step.distribution)},
      {"miss_ratio", "The share of lookups that are of absent keys (0)", "0..1",
       NumberIn(0.0, 1.0, &step.miss_ratio)},
      {"repeat_ratio", "The share of seenset's keys that repeat an\nearlier one (0.6)", "0..1",
       NumberIn(0.0, 1.0, &step.repeat_ratio), &Benchmark::is_seen_set},
      {"via", "How seenset adds: keys, a named set, claims\n(one a call) or one claim (keys)",
       "NAME", OneOf<Via>(kViaNames, &step.via), &Benchmark::is_seen_set},
      {"range_tombstones", "How many ranges deleteranges deletes (1000)", "N",
       NumberIn<uint64_t>(0, kMost, &step.range_tombstones)},
      {"pops", "Timed pops of the queue (100000)", "N", NumberIn<uint64_t>(1, kMost, &step.pops)},
      {.name = "sync", .help = "Sync every write", .switched = &step.sync},
      {.name = "cold",
       .help = "Before reading, reopen the store and drop its\nfiles from the page cache",
       .switched = &step.cold},
      {.name = "histogram",
       .help = "Time each operation, and print percentiles",
       .switched = &step.histogram},
  };
}

absl::Status NotFor(std::string_view what, const StepFlag& flag) {
  std::vector<Benchmark> takers;
  for (const Benchmark& benchmark : AllBenchmarks()) {
    if (flag.AppliesTo(benchmark)) takers.push_back(benchmark);
  }
  return BadInput("--", flag.name, " does not apply to ", what, "; it is for ", NamesOf(takers));
}

// Takes "threads=2" or "cold".
absl::Status ApplyStepFlag(const std::string& text, Step& step) {
  const size_t equals = text.find('=');
  const std::string name = text.substr(0, equals);
  const std::vector<StepFlag> flags = StepFlags(step);
  const auto flag = std::ranges::find(flags, name, &StepFlag::name);
  if (flag == flags.end()) {
    return BadInput(Quoted(name), " is not one of a benchmark's flags: ", NamesOf(flags));
  }
  if (!flag->AppliesTo(*step.benchmark)) return NotFor(step.benchmark->name, *flag);
  const std::string value = equals == std::string::npos ? "" : text.substr(equals + 1);
  if (flag->switched == nullptr) return WithContext(name, flag->parser(value));
  *flag->switched = equals == std::string::npos || value == "1" || value == "true";
  if (*flag->switched || value == "0" || value == "false") return absl::OkStatus();
  return BadInput(name, ": ", Quoted(value), " is not 0 or 1");
}

}  // namespace

void DeclareStepFlags(CommandLine& line, Step& defaults) {
  for (const StepFlag& flag : StepFlags(defaults)) {
    if (flag.switched != nullptr) {
      line.Flag(Cat("--", flag.name), flag.switched, flag.help);
    } else {
      line.Custom(Cat("--", flag.name, " ", flag.value_name), flag.parser, flag.help);
    }
  }
}

absl::Status CheckStepFlagsApply(const CommandLine& line, std::span<const Step> steps) {
  Step unused;
  for (const StepFlag& flag : StepFlags(unused)) {
    const auto applies = [&flag](const Step& step) { return flag.AppliesTo(*step.benchmark); };
    if (line.WasGiven(Cat("--", flag.name)) && std::ranges::none_of(steps, applies)) {
      return NotFor("any of these benchmarks", flag);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Step>> ParseSteps(const std::string& list, const Step& defaults) {
  std::vector<Step> steps;
  for (const std::string& label : SplitList(list, ',')) {
    const std::vector<std::string> parts = SplitList(label, ':');
    Step& step = steps.emplace_back(defaults);
    step.label = label;
    step.benchmark = parts.empty() ? nullptr : FindBenchmark(parts.front());
    if (step.benchmark == nullptr) {
      return BadInput("there is no benchmark ", Quoted(label), "; there are ",
                      NamesOf(AllBenchmarks()));
    }
    for (size_t i = 1; i < parts.size(); ++i) {
      WINNOW_RETURN_IF_ERROR(WithContext(label, ApplyStepFlag(parts[i], step)));
    }
  }
  if (steps.empty()) return BadInput("--benchmarks names no benchmark");
  return steps;
}

}  // namespace winnow::tools::bench
