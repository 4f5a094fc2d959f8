#include <algorithm>
#include <array>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "tools/common/input.h"
#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {
namespace {

struct KeyFlags : StoreFlags {
  void AddWithKeyTo(Command& command) {
    AddWithHexTo(command);
    command.Add("KEY", &key, "The key; put -- before one that starts with -");
  }

  std::string key;
  std::optional<std::string> value;
  std::optional<std::string> value_file;
  bool if_absent = false;
  bool explain = false;
};

const char* NameOf(Explanation::Outcome outcome) {
  constexpr std::array kNames = {"out of range", "filtered out", "false positive", "too new",
                                 "found",        "deleted",      "expired",        "claimed"};
  return kNames.at(static_cast<size_t>(outcome));
}

const char* NameOf(Explanation::Source source) {
  return std::array{"none", "cache", "disk"}.at(static_cast<size_t>(source));
}

// A table with a row for each step, and a line that sums them up.
void PrintExplanation(const Explanation& explanation) {
  static constexpr char kRow[] = "%5s  %-16s %-22s %10s  %-15s %s";
  Stdout().Line(absl::StrFormat(kRow, "run", "where", "filter", "false pos.", "answer", "read"));
  uint64_t disk_reads = 0;
  for (const Explanation::Step& step : explanation.steps) {
    const bool has_rate = step.false_positive_rate > 0;
    Stdout().Line(absl::StrFormat(
        kRow, step.level < 0 ? "-" : Cat(step.level), step.name,
        step.filter.empty() ? "-" : step.filter,
        has_rate ? FormatPercent(step.false_positive_rate) : "-", NameOf(step.outcome),
        step.source == Explanation::Source::kNoRead ? "-" : NameOf(step.source)));
    if (step.source == Explanation::Source::kDisk) ++disk_reads;
  }
  Stdout().Line(
      "\n", explanation.found ? "found" : "absent", ", after ", CountOf(disk_reads, "block"),
      " read from disk",
      explanation.value_file.empty() ? "" : Cat(" (the value is in ", explanation.value_file, ")"));
}

void AddExplanation(const Explanation& explanation, Json* json) {
  std::vector<Json> steps;
  for (const Explanation::Step& step : explanation.steps) {
    Json& fields = steps.emplace_back();
    step.level < 0 ? fields.Null("level") : fields.Field("level", step.level);
    fields.Field("name", step.name)
        .Field("outcome", absl::StrReplaceAll(NameOf(step.outcome), {{" ", "_"}}))
        .Field("read", NameOf(step.source))
        .Field("filter", step.filter)
        .Field("false_positive_rate", step.false_positive_rate);
  }
  json->Field("steps", steps);
  if (!explanation.value_file.empty()) json->Field("value_file", explanation.value_file);
}

absl::StatusOr<std::string> ReadValueFile(const std::string& path) {
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<Input> input, OpenInput(path));
  std::string value;
  while (std::max(input->size_bytes().value_or(0), value.size()) <= kMaxValueBytes) {
    char bytes[size_t{64} << 10];
    WINNOW_ASSIGN_OR_RETURN(const size_t count, input->Read(bytes, sizeof(bytes)));
    if (count == 0) return value;
    value.append(bytes, count);
  }
  return BadInput(input->name(), ": a value can have at most ", FormatSize(kMaxValueBytes));
}

absl::StatusOr<std::string> ValueOf(const KeyFlags& flags) {
  if (flags.value && flags.value_file) return BadInput("give VALUE or --value-file, and not both");
  if (flags.value_file) return ReadValueFile(*flags.value_file);
  if (flags.value) return ArgumentBytes(*flags.value, flags.hex);
  return BadInput("VALUE is required; see `winnow put --help`");
}

// Returns whether it wrote.
absl::StatusOr<bool> PutKey(OpenedSet& opened, std::string_view key, std::string_view value,
                            const KeyFlags& flags) {
  if (flags.set) {
    const Member member = {key, value};
    WINNOW_ASSIGN_OR_RETURN(
        const auto is_new,
        opened.set.Put({&member, 1}, flags.if_absent ? IfPresent::kKeep : IfPresent::kReplace,
                       {flags.ttl}));
    return !flags.if_absent || is_new.front() != 0;
  }
  WINNOW_ASSIGN_OR_RETURN(const WriteOptions options, WriteOptionsFor(opened.set, flags.ttl));
  if (flags.if_absent) return opened.db->PutIfAbsent(key, value, options);
  WINNOW_RETURN_IF_ERROR(opened.db->Put(key, value, options));
  return true;
}

absl::StatusOr<ExitCode> RunPut(const KeyFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const std::string key, ArgumentBytes(flags.key, flags.hex));
  WINNOW_ASSIGN_OR_RETURN(const std::string value, ValueOf(flags));
  WINNOW_ASSIGN_OR_RETURN(OpenedSet opened, flags.OpenSet(Access::kCreate));
  WINNOW_ASSIGN_OR_RETURN(const bool written,
                          PutKey(opened, StoredKeyOf(opened.set, key, flags), value, flags));
  WINNOW_RETURN_IF_ERROR(SettleIfLargeAndClose(*opened.db));
  if (flags.json) Json().Field("written", written).Print();
  if (written) return ExitCode::kSuccess;
  if (!flags.json) PrintMessage(Cat(Quoted(flags.key), " is already there, and keeps its value"));
  return ExitCode::kAbsent;
}

absl::StatusOr<ExitCode> RunGet(const KeyFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const std::string key, ArgumentBytes(flags.key, flags.hex));
  WINNOW_ASSIGN_OR_RETURN(const OpenedSet opened, flags.OpenSet(Access::kRead));
  const std::string stored = StoredKeyOf(opened.set, key, flags);
  // One moment for both, and Explain first, since Get would bring the block into the cache.
  const Snapshot snapshot = opened.db->GetSnapshot();
  Explanation explanation;
  if (flags.explain) {
    WINNOW_ASSIGN_OR_RETURN(explanation, opened.set.Explain(stored, {.snapshot = &snapshot}));
  }
  WINNOW_ASSIGN_OR_RETURN(const std::optional<std::string> value,
                          opened.set.Get(stored, {.snapshot = &snapshot}));
  if (flags.json) {
    Json json;
    json.Bytes("key", key, flags.hex).Field("found", value.has_value());
    if (value) json.Bytes("value", *value, flags.hex);
    if (flags.explain) AddExplanation(explanation, &json);
    json.Print();
  } else if (flags.explain) {
    PrintExplanation(explanation);
    if (value) Stdout().Line("value: ", ShowBytes(*value, flags.hex));
  } else if (!value) {
    PrintMessage(Cat(Quoted(flags.key), " was not found"));
  } else if (flags.hex || Stdout().is_terminal()) {
    Stdout().Line(ShowBytes(*value, flags.hex));
  } else {
    Stdout().Write(*value);
  }
  return value ? ExitCode::kSuccess : ExitCode::kAbsent;
}

}  // namespace

void AddKeyCommands(Command& program) {
  Command put = program.AddCommand("put", "Store one value, making the store if needed");
  KeyFlags& put_flags = BindAction(put, RunPut);
  put_flags.AddWithKeyTo(put);
  put.Add("VALUE", &put_flags.value, "The value");
  put.MakeOptional("VALUE");
  put.Add("--value-file FILE", &put_flags.value_file,
          "Its bytes, as they are, are the value; - is\nstandard input");
  put_flags.AddTtlTo(put, "Expire after this long");
  put.Flag("--if-absent", &put_flags.if_absent, "If the key is there, leave it and exit with 1");
  put_flags.AddWriterFlagsTo(put);
  put.Examples({"winnow put store greeting hello", "winnow put store logo --value-file logo.png",
                "winnow put store lock:nightly $$ --ttl 1h --if-absent && ./nightly.sh"});

  Command get = program.AddCommand("get", "Print one value; exit with 1 if it is absent");
  KeyFlags& get_flags = BindAction(get, RunGet);
  get_flags.AddWithKeyTo(get);
  get.Flag("--explain", &get_flags.explain, "Show what each memtable and table answered");
  get.Examples({"winnow get store greeting", "winnow get store logo > logo.png",
                "winnow get store greeting --explain"});
}

}  // namespace winnow::tools
