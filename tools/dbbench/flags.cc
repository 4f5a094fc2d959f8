#include "tools/dbbench/flags.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "db/tree/memory_budget.h"
#include "tools/common/units.h"
#include "tools/dbbench/crew.h"
#include "tools/dbbench/engine.h"
#include "tools/dbbench/growth.h"
#include "tools/dbbench/key_set.h"
#include "tools/dbbench/meters.h"
#include "tools/dbbench/parsers.h"
#include "tools/dbbench/plan.h"
#include "tools/dbbench/step_flags.h"

namespace winnow::tools::bench {
namespace {

Command::Parser SizeIn(size_t least, size_t most, size_t* target) {
  return [=](std::string_view text) -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(*target, ParseSize(text));
    if (*target >= least && *target <= most) return absl::OkStatus();
    return BadInput(Quoted(text), " is not from ", FormatSize(least), " to ", FormatSize(most));
  };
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
    if (engine == "hashset" && (!step.benchmark->RunsOn(engine) || step.threads > 1 ||
                                (step.benchmark->writes() && settings.data.value_size > 0))) {
      return BadInput("hashset runs only seenset, on one thread and with --value_size=0");
    }
    const auto only_adds = [](const Step& other) { return other.benchmark->RunsOn("hashset"); };
    if (step.via != Via::kKeys &&
        (engine != "winnow" || settings.data.value_size > 0 || settings.use_existing_db ||
         !std::ranges::all_of(settings.steps, only_adds))) {
      return BadInput(
          "--via is for runs of only seenset, on winnow, in a new store and with "
          "--value_size=0");
    }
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
  if (store.bits_per_key != std::floor(store.bits_per_key)) {
    return BadInput("leveldb takes only a whole number for --bloom_bits");
  }
  return absl::OkStatus();
}

// Plans are made in advance, so a run that cannot fit is refused and not left to the kernel to
// kill.
absl::Status CheckFitsInMemory(const Settings& settings) {
  const DataSettings& data = settings.data;
  const size_t key_bytes = data.key_shape == KeyShape::kUrl      ? 55
                           : data.key_shape == KeyShape::kRandom ? sizeof(uint64_t)
                           : data.key_shape == KeyShape::kDigest ? KeySet::kDigestBytes
                                                                 : data.key_size;
  const uint64_t drawn_bytes = IsDrawn(data.key_shape) ? sizeof(uint64_t) * data.key_count : 0;
  for (const Step& step : settings.steps) {
    const size_t keys_each = step.benchmark->action == Action::kSeekRange ? 2 : 1;
    const uint64_t bytes = drawn_bytes + PlannedOperations(step, data.key_count) *
                                             (sizeof(Operation) + keys_each * key_bytes);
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
              "digits; url: about 55 bytes; random: 8 random\nbytes; sparse: random digits; "
              "digest: 32 random\nbytes (digits)");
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
  line.Custom("--bloom_bits BITS",
              OrDefault(NumberIn(0.0, 64.0, &store.bits_per_key), StoreSettings{}.bits_per_key,
                        &store.bits_per_key),
              "Real filter bits for each key; 0 is none, and\n-1 the default (10)");
  line.Custom("--range_bits_per_key BITS", NumberIn(0.0, 64.0, &store.range_bits_per_key),
              "Winnow's range filters; 0 is none (0)");
  line.Custom(
      "--large_value_bytes SIZE", SizeIn(0, kMaxValueBytes, &store.large_value_bytes),
      Cat("Values from this size go to value files, or to\nRocksDB's blob files; 0 is never (",
          store.large_value_bytes, ")"));
  line.Custom("--compression_type NAME", OneOf<Compression>(kCompressionNames, &store.compression),
              "none, snappy, lz4 or zstd (lz4, but snappy for\nleveldb)");
  line.Custom("--cache_size SIZE", SizeIn(0, size_t{1} << 40, &store.cache_size),
              "A peer's block cache, or Winnow's row cache\n(64MiB)");
  line.Custom("--write_buffer_size SIZE",
              SizeIn(16 << 10, size_t{4} << 30, &store.write_buffer_size), "One memtable (64MiB)");
  line.Custom("--memory_budget SIZE", SizeIn(0, size_t{1} << 50, &store.memory_budget),
              "One cap on Winnow's memory; 0 is none (0)");
  line.Flag("--map_files", &store.map_files,
            "Winnow maps its files; =0 makes every read and\nwrite a system call (1)");
}

}  // namespace

Flags::Flags(CommandLine& line) : line_(line) {
  line.Add("--benchmarks LIST", &benchmarks_, BenchmarksHelp());
  line.Add("--engine LIST", &engines_,
           "winnow, rocksdb, leveldb, lmdb, hashset, or a\nlist of them (winnow)");
  line.Add("--db DIR", &settings_.folder, "The store's folder (a temporary one)");
  line.Flag("--use_existing_db", &settings_.use_existing_db, "Keep what the store holds");
  DeclareData(line, settings_.data);
  DeclareStepFlags(line, step_defaults_);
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
  const uint64_t keys = settings.data.key_count;
  for (const uint64_t size : step.benchmark->growth == Benchmark::Growth::kInSteps
                                 ? GrowthSizes(keys)
                                 : std::vector{keys}) {
    step.label = Cat(step.benchmark->name, " to ", size);
    step.grows_from = std::exchange(step.grows_to, size);
    settings.steps.push_back(step);
  }
  return absl::OkStatus();
}

absl::Status Flags::CheckKeys(const Settings& settings) const {
  const DataSettings& data = settings.data;
  const bool sized = line_.WasGiven("--key_size");
  if (!data.keys_file.empty() && (line_.WasGiven("--key_shape") || sized)) {
    return BadInput("--keys_file does not go with --key_shape or --key_size");
  }
  if (sized && !HasDigits(data.key_shape)) {
    return BadInput("--key_size does not go with --key_shape=", NameOf(data.key_shape));
  }
  for (const Step& step : settings.steps) {
    if (step.benchmark->repeats_keys && step.batch_size > 1 && data.value_size > 0) {
      return BadInput("in batches, ", step.benchmark->name, " needs --value_size=0");
    }
    if (step.benchmark->action == Action::kSeekRange && !IsDrawn(data.key_shape)) {
      return BadInput(step.benchmark->name, " needs --key_shape=random or --key_shape=sparse");
    }
  }
  return absl::OkStatus();
}

// An engine that lacks these features may run beside one that has them, which is how they are
// shown.
absl::Status Flags::CheckFeaturesHaveAnEngine(const Settings& settings) const {
  const auto runs = [&settings](std::string_view name) {
    return std::ranges::count(settings.engines, name, &EngineType::name) > 0;
  };
  if (line_.WasGiven("--compression_type") && runs("leveldb") &&
      settings.store.compression > Compression::kSnappy) {
    return BadInput("leveldb has no compression but snappy");
  }
  for (const char* flag : {"--range_bits_per_key", "--map_files"}) {
    if (line_.WasGiven(flag) && !runs("winnow")) return BadInput(flag, " is only for winnow");
  }
  if (line_.WasGiven("--large_value_bytes") && !runs("winnow") && !runs("rocksdb")) {
    return BadInput("--large_value_bytes is only for winnow and rocksdb");
  }
  return absl::OkStatus();
}

absl::StatusOr<Settings> Flags::ToSettings() const {
  Settings settings = settings_;
  settings.key_count_given = line_.WasGiven("--num");
  Step defaults = step_defaults_;
  defaults.histogram |= !settings.report_path.empty();
  WINNOW_ASSIGN_OR_RETURN(settings.steps, ParseSteps(benchmarks_, defaults));
  WINNOW_RETURN_IF_ERROR(CheckStepFlagsApply(line_, settings.steps));
  WINNOW_RETURN_IF_ERROR(SetUpGrowth(settings));
  if (const size_t least = settings.store.large_value_bytes;
      least > 0 && settings.data.value_size >= least) {
    settings.store.large_values = {settings.data.value_size, settings.data.compression_ratio < 1};
  }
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
  WINNOW_RETURN_IF_ERROR(CheckKeys(settings));
  WINNOW_RETURN_IF_ERROR(CheckFeaturesHaveAnEngine(settings));
  for (const EngineType* engine : settings.engines) {
    WINNOW_RETURN_IF_ERROR(CheckEngineCan(engine->name, settings));
  }
  WINNOW_RETURN_IF_ERROR(CheckFitsInMemory(settings));
  return settings;
}

}  // namespace winnow::tools::bench
