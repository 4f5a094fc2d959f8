#include "tools/dbbench/flags.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "db/tree/memory_budget.h"
#include "tools/common/units.h"
#include "tools/dbbench/engine.h"
#include "tools/dbbench/growth.h"
#include "tools/dbbench/key_set.h"
#include "tools/dbbench/meters.h"
#include "tools/dbbench/plan.h"

namespace winnow::tools::bench {
namespace {

using Parser = Command::Parser;

// A number from `least` to `most`. `Target` may be an optional.
template <typename Number, typename Target>
Parser NumberIn(Number least, Number most, Target* target) {
  return [=](std::string_view text) {
    std::conditional_t<std::is_integral_v<Number>, int64_t, double> number = 0;
    WINNOW_RETURN_IF_ERROR(ParseArgument(text, &number));
    using Wide = decltype(number);
    if (!(number >= static_cast<Wide>(least) && number <= static_cast<Wide>(most))) {
      return BadInput(Quoted(text), " is not from ", least, " to ", most);
    }
    *target = static_cast<Number>(number);
    return absl::OkStatus();
  };
}

Parser SizeIn(size_t least, size_t most, size_t* target) {
  return [=](std::string_view text) -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(*target, ParseSize(text));
    if (*target >= least && *target <= most) return absl::OkStatus();
    return BadInput(Quoted(text), " is not from ", FormatSize(least), " to ", FormatSize(most));
  };
}

// A flag that can also be given to one benchmark, as in readmissing:threads=2.
struct StepFlag {
  std::string name;
  std::string help;
  std::string value_name = {};
  Parser parser = {};
  bool* switched = nullptr;  // For a flag that needs no value, in place of the last two.
};

std::vector<StepFlag> StepFlags(Step& step) {
  constexpr uint64_t kMost = KeySet::kMaxCount;
  return {
      {"threads", "Threads for each benchmark (1)", "N",
       NumberIn(1, Step::kMaxThreads, &step.threads)},
      {"reads", "Operations for each reading thread (--num)", "N",
       NumberIn<uint64_t>(1, kMost, &step.reads)},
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

std::vector<std::string> SplitList(const std::string& list, char separator) {
  std::vector<std::string> items = absl::StrSplit(list, separator, absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

template <typename Items>
std::string NamesOf(const Items& items) {
  std::string names;
  for (const auto& item : items) names += Cat(names.empty() ? "" : ", ", item.name);
  return names;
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
  const std::string value = equals == std::string::npos ? "" : text.substr(equals + 1);
  if (flag->switched == nullptr) return WithContext(name, flag->parser(value));
  *flag->switched = equals == std::string::npos || value == "1" || value == "true";
  if (*flag->switched || value == "0" || value == "false") return absl::OkStatus();
  return BadInput(name, ": ", Quoted(value), " is not 0 or 1");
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

absl::StatusOr<std::vector<const EngineType*>> ParseEngines(const std::string& list) {
  std::vector<const EngineType*> engines;
  for (const std::string& name : SplitList(list, ',')) {
    const auto engine = std::ranges::find(AllEngines(), name, &EngineType::name);
    if (engine == AllEngines().end()) {
      return BadInput("there is no engine ", Quoted(name), "; there are ", NamesOf(AllEngines()));
    }
    if (engine->open == nullptr) {
      return BadInput("this dbbench was built without ", name, "; install lib", name,
                      "-dev, and run cmake again");
    }
    if (std::ranges::count(engines, &*engine) > 0) {
      return BadInput("--engine names ", name, " twice");
    }
    engines.push_back(&*engine);
  }
  if (engines.empty()) return BadInput("--engine names no engine");
  return engines;
}

// An engine never runs with something other than what was asked for.
absl::Status CheckEngineCan(std::string_view engine, const Settings& settings) {
  for (const Step& step : settings.steps) {
    if (!step.benchmark->RunsOn(engine)) {
      const char* others = step.benchmark->RunsOn("rocksdb") ? " and rocksdb" : "";
      return BadInput(step.benchmark->name, " runs only on winnow", others, ", not on ", engine);
    }
  }
  if (engine != "winnow" && settings.store.memory_budget != 0) {
    return BadInput("--memory_budget is only for winnow, not for ", engine);
  }
  if (engine != "leveldb") return absl::OkStatus();
  const StoreSettings& store = settings.store;
  if (store.filter == FilterKind::kRibbon) {
    return BadInput("leveldb has no ribbon filter");
  }
  if (store.compression > Compression::kSnappy) {
    return BadInput("leveldb has no compression but snappy");
  }
  if (store.bits_per_key != std::floor(store.bits_per_key)) {
    return BadInput("leveldb takes only a whole number for --bloom_bits");
  }
  return absl::OkStatus();
}

// Plans are made in advance, so a run that cannot fit is refused and not left to the kernel to
// kill.
absl::Status CheckFitsInMemory(const Settings& settings) {
  const DataSettings& data = settings.data;
  const size_t key_bytes = data.key_shape == KeyShape::kUrl ? 55 : data.key_size;
  for (const Step& step : settings.steps) {
    const Benchmark& benchmark = *step.benchmark;
    uint64_t operations = benchmark.writes() && !benchmark.is_job() ? data.key_count : 0;
    if (benchmark.kind == Benchmark::Kind::kRead && benchmark.hot_keys == 0) {
      operations = (step.reads.value_or(data.key_count) * 5 / 4 + step.warmup) *
                   static_cast<uint64_t>(step.threads);
    }
    const uint64_t bytes = operations * (sizeof(Operation) + key_bytes);
    if (data.keys_file.empty() && bytes > PhysicalMemory()) {
      return absl::ResourceExhaustedError(
          Cat(step.label, " needs ", FormatSize(bytes), " for keys made in advance, more ",
              "than this machine's memory; lower --num or --reads"));
    }
  }
  return absl::OkStatus();
}

// The names of all benchmarks, broken into lines for --help.
std::string BenchmarksHelp() {
  std::string help = "What to run, in order, with commas between:\n";
  size_t line_start = help.size();
  for (const Benchmark& benchmark : AllBenchmarks()) {
    if (help.size() - line_start + benchmark.name.size() > 47) {
      help.back() = '\n';
      line_start = help.size();
    }
    help += Cat(benchmark.name, " ");
  }
  help.back() = '\n';
  return Cat(
      help,
      "NAME:FLAG=VALUE gives one of them its own value\nof a flag from --threads to --histogram");
}

void DeclareData(CommandLine& line, DataSettings& data) {
  line.Custom("--num N", NumberIn<uint64_t>(1, kMaxGrowthKeys, &data.key_count),
              "Keys (1000000, or all of --keys_file)");
  line.Custom("--key_shape NAME", OneOf<KeyShape>(kKeyShapeNames, &data.key_shape),
              "digits, or url: about 55 bytes (digits)");
  line.Custom("--key_size SIZE", SizeIn(1, kMaxKeyBytes - 1, &data.key_size),
              "Digits in a key (16)");
  line.Add("--keys_file FILE", &data.keys_file, "Use these keys, one to a line");
  line.Custom("--value_size SIZE", SizeIn(0, kMaxValueBytes, &data.value_size),
              "Bytes in a value (100)");
  line.Custom("--compression_ratio 0..1", NumberIn(0.0, 1.0, &data.compression_ratio),
              "What a value compresses to (0.5)");
}

void DeclareStore(CommandLine& line, StoreSettings& store) {
  line.Custom("--filter NAME", OneOf<FilterKind>(kTableFilterNames, &store.filter),
              "auto, bloom, ribbon or none (auto)");
  line.Custom("--bloom_bits BITS", NumberIn(0.0, 64.0, &store.bits_per_key),
              "Real filter bits for each key; 0 is none (10)");
  line.Custom("--compression_type NAME", OneOf<Compression>(kCompressionNames, &store.compression),
              "none, snappy, lz4 or zstd (snappy)");
  line.Custom("--cache_size SIZE", SizeIn(0, size_t{1} << 40, &store.cache_size),
              "The block cache (64MiB)");
  line.Custom("--write_buffer_size SIZE",
              SizeIn(16 << 10, size_t{4} << 30, &store.write_buffer_size), "One memtable (64MiB)");
  line.Custom("--memory_budget SIZE", SizeIn(0, size_t{1} << 50, &store.memory_budget),
              "One cap on Winnow's memory; 0 is none (0)");
}

}  // namespace

Flags::Flags(CommandLine& line) : line_(line) {
  line.Add("--benchmarks LIST", &benchmarks_, BenchmarksHelp());
  line.Add("--engine LIST", &engines_,
           "winnow, rocksdb, leveldb, lmdb, or a list of\nthem (winnow)");
  line.Add("--db DIR", &settings_.folder, "The store's folder (a temporary one)");
  line.Flag("--use_existing_db", &settings_.use_existing_db, "Keep what the store holds");
  DeclareData(line, settings_.data);
  for (const StepFlag& flag : StepFlags(step_defaults_)) {
    if (flag.switched != nullptr) {
      line.Flag(Cat("--", flag.name), flag.switched, flag.help);
    } else {
      line.Custom(Cat("--", flag.name, " ", flag.value_name), flag.parser, flag.help);
    }
  }
  DeclareStore(line, settings_.store);
  line.Add("--seed N", &settings_.seed, "Fixes every random choice (1)");
  line.Flag("--json", &settings_.json, "Print JSON, once all has run");
  line.Add("--report FILE.html", &settings_.report_path,
           "Also write a page of plots; sets --histogram");
}

absl::Status Flags::SetUpGrowth(Settings& settings) const {
  const auto grows = [](const Step& step) {
    return step.benchmark->kind == Benchmark::Kind::kGrowth;
  };
  if (std::ranges::none_of(settings.steps, grows)) {
    if (settings.data.key_count <= KeySet::kMaxCount) return absl::OkStatus();
    return BadInput("--num: only growth takes more than ", KeySet::kMaxCount, " keys");
  }
  if (settings.steps.size() > 1) return BadInput("growth does not go with other benchmarks");
  for (const char* flag :
       {"--key_shape", "--key_size", "--keys_file", "--value_size", "--use_existing_db"}) {
    if (line_.WasGiven(flag)) return BadInput("growth does not go with ", flag);
  }
  settings.data.key_shape = KeyShape::kUrl;
  settings.data.value_size = 0;
  settings.data.for_growth = true;
  Step step = settings.steps.front();
  settings.steps.clear();
  for (const uint64_t size : GrowthSizes(settings.data.key_count)) {
    step.label = Cat("growth to ", size);
    step.grows_from = std::exchange(step.grows_to, size);
    settings.steps.push_back(step);
  }
  return absl::OkStatus();
}

absl::StatusOr<Settings> Flags::ToSettings() const {
  Settings settings = settings_;
  settings.key_count_given = line_.WasGiven("--num");
  Step defaults = step_defaults_;
  defaults.histogram |= !settings.report_path.empty();
  WINNOW_ASSIGN_OR_RETURN(settings.steps, ParseSteps(benchmarks_, defaults));
  WINNOW_RETURN_IF_ERROR(SetUpGrowth(settings));
  settings.store.transactions = std::ranges::any_of(settings.steps, [](const Step& step) {
    return step.benchmark->write_action == Action::kTransact;
  });
  WINNOW_ASSIGN_OR_RETURN(settings.engines, ParseEngines(engines_));
  if (settings.store.bits_per_key == 0) settings.store.filter = FilterKind::kNone;

  if (settings.store.memory_budget != 0 && settings.store.memory_budget < kLeastMemoryBudget) {
    return BadInput("--memory_budget must be 0 or at least ", FormatSize(kLeastMemoryBudget));
  }
  if (settings.use_existing_db && settings.folder.empty()) {
    return BadInput("--use_existing_db needs --db");
  }
  if (!settings.data.keys_file.empty() &&
      (line_.WasGiven("--key_shape") || line_.WasGiven("--key_size"))) {
    return BadInput("--keys_file does not go with --key_shape or --key_size");
  }
  if (settings.data.key_shape == KeyShape::kUrl && line_.WasGiven("--key_size")) {
    return BadInput("--key_size does not go with --key_shape=url");
  }
  for (const EngineType* engine : settings.engines) {
    WINNOW_RETURN_IF_ERROR(CheckEngineCan(engine->name, settings));
  }
  WINNOW_RETURN_IF_ERROR(CheckFitsInMemory(settings));
  return settings;
}

}  // namespace winnow::tools::bench
