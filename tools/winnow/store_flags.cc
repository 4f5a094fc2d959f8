#include "tools/winnow/store_flags.h"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>

#include "absl/time/clock.h"
#include "db/format/store_folder.h"
#include "table/compression.h"
#include "tools/common/interrupt.h"
#include "tools/common/units.h"

namespace winnow::tools {

namespace {

constexpr uint64_t kLeastMemoryBytes = uint64_t{1} << 20;

// What --memory leaves for the store, beside the program's code, its libraries and its rows.
uint64_t StoreBudget(uint64_t memory_bytes) {
  constexpr uint64_t kProgramBytes = uint64_t{20} << 20;
  if (memory_bytes == 0) return 0;
  return std::max(memory_bytes - std::min(kProgramBytes, memory_bytes / 2), kLeastMemoryBytes);
}

absl::StatusOr<std::unique_ptr<DB>> OpenOrJoin(const std::string& directory, Options options) {
  absl::StatusOr<std::unique_ptr<DB>> db = DB::Open(directory, options);
  if (CauseOf(db.status()) != Cause::kLocked || options.shared) return db;
  const absl::StatusOr<Folder> folder = Folder::Open(PosixFileSystem(), directory);
  options.shared = folder.ok() && HasSharingWriters(*folder);
  return options.shared ? DB::Open(directory, options) : std::move(db);
}

}  // namespace

absl::StatusOr<WriteOptions> WriteOptionsFor(const Set& set, std::optional<absl::Duration> ttl) {
  WINNOW_ASSIGN_OR_RETURN(const absl::Duration chosen, ttl ? *ttl : set.GetTtl());
  return chosen == absl::InfiniteDuration() ? WriteOptions() : WriteOptions{.ttl = chosen};
}

void StoreFlags::AddTo(Command& command) {
  command.Add("DIR", &directory, "The store's folder");
  command.Flag("--json", &json, "Print the result as JSON");
}

void StoreFlags::AddWithHexTo(Command& command) {
  AddTo(command);
  command.Flag("--hex", &hex, "Keys and values are in hex");
  AddSetTo(command);
}

void StoreFlags::AddSetTo(Command& command) {
  command.Add("--set NAME", &set, "One of the store's named sets");
}

void StoreFlags::AddRekeyTo(Command& command) {
  command.Flag("--rekey", &rekey, "Keys made in this way mean the same as the set's");
}

void StoreFlags::AddTtlTo(Command& command, const std::string& help) {
  const auto parse = [this](std::string_view text) {
    ttl = absl::InfiniteDuration();
    return text == "never" ? absl::OkStatus() : ParseArgument(text, &ttl);
  };
  command.Custom("--ttl TIME", parse, help + ":\n90s, 1h, 7d or never");
}

void StoreFlags::AddWriterFlagsTo(Command& command) {
  AddWaitTo(command);
  command.Flag("--shared", &options.shared, "Let other commands write the store meanwhile");
  AddMemoryTo(command);
  command.Size("--write-buffer", &options.write_buffer_size,
               "Each of two memtables (default 64MiB)");
  command.Custom("--compression KIND", OneOf<Compression>(kCompressionNames, &options.compression),
                 "lz4 (default), snappy, zstd or none");
  command.Custom("--filter KIND", OneOf<FilterKind>(kTableFilterNames, &options.filter.kind),
                 "auto (default), bloom, ribbon or none");
  command.Size("--large-value-bytes", &options.large_value_bytes,
               "From this size, values go to value files\n(default 4KiB; 0 is never)");
  AddFilterBudgetTo(command);
}

void StoreFlags::AddWaitTo(Command& command) {
  const auto parse = [this](std::string_view text) {
    wait = absl::ZeroDuration();
    return text == "0" || text == "0s" ? absl::OkStatus() : ParseArgument(text, &wait);
  };
  command.Custom("--wait TIME", parse, "Wait this long for another writer: 30s, 5m");
}

void StoreFlags::AddMemoryTo(Command& command) {
  const auto parse = [this](std::string_view text) -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(memory_bytes, ParseSize(text));
    if (memory_bytes == 0 || memory_bytes >= kLeastMemoryBytes) return absl::OkStatus();
    return BadInput(Quoted(text), " is less than 1MiB; give a size with its unit, such as 256MiB");
  };
  command.Custom("--memory SIZE", parse, "Use at most this much memory: 256MiB, 2GiB");
}

void StoreFlags::AddFilterBudgetTo(Command& command) {
  command.Add("--bits-per-key BITS", &options.filter.bits_per_key, "Filter memory (default 10)");
  command.Add("--range-bits-per-key BITS", &options.filter.range_bits_per_key,
              "Range filter memory (default 0, none)");
}

absl::StatusOr<std::unique_ptr<DB>> StoreFlags::Open(Access access) const {
  Options chosen = options;
  chosen.create_if_missing = access == Access::kCreate;
  chosen.read_only = access == Access::kRead;
  chosen.shared &= !chosen.read_only;
  chosen.on_event = [](const Event& event) {
    if (!event.status.ok()) PrintMessage(Cat("warning: ", event.message));
  };
  chosen.memory_budget = StoreBudget(memory_bytes);
  // The store's own wait does not end for an interrupt, so it is taken a little at a time.
  chosen.lock_timeout = std::min(wait, absl::Milliseconds(200));
#ifdef M_MMAP_THRESHOLD
  // Left to itself, glibc keeps the large arrays that each flush and compaction has freed.
  if (access != Access::kRead) mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
  std::unique_ptr<DB> db;
  WINNOW_RETURN_IF_ERROR(WaitForLock([&]() -> absl::Status {
    absl::StatusOr<std::unique_ptr<DB>> opened = OpenOrJoin(directory, chosen);
    const absl::Status& status = opened.status();
    if (CauseOf(status) == Cause::kLocked)
      return Reworded(status, Cat(MessageOf(status), " (--shared)"));
    WINNOW_ASSIGN_OR_RETURN(db, std::move(opened));
    return absl::OkStatus();
  }));
  const absl::Duration lead = db->GetStats().time.value_or(absl::InfinitePast()) - absl::Now();
  if (lead > absl::Hours(1)) {
    PrintMessage(Cat("warning: the store's time is ", FormatElapsed(lead),
                     " ahead of the clock, so keys expire early; if the clock is right, run "
                     "`winnow compact ",
                     directory, " --rewind-time`"));
  }
  return db;
}

absl::StatusOr<OpenedSet> StoreFlags::OpenSet(Access access) const {
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<DB> db, Open(access));
  WINNOW_ASSIGN_OR_RETURN(Set opened,
                          OpenSetIn(*db, {.create_if_missing = set && access == Access::kCreate}));
  return OpenedSet{std::move(db), std::move(opened)};
}

absl::StatusOr<Set> StoreFlags::OpenSetIn(DB& db, SetOptions chosen) const {
  chosen.rekey = rekey;
  chosen.takes_stored_keys = true;
  absl::StatusOr<Set> opened = Set::Open(db, set.value_or(""), chosen);
  if (CauseOf(opened.status()) != Cause::kOtherKeyRule) return opened;
  return Reworded(opened.status(),
                  Cat(MessageOf(opened.status()),
                      "; give --rekey if they mean the same, or else another --set"));
}

// Whatever keeps it from reading that will stop the command itself.
KeyRule StoreFlags::RuleOfSet() const {
  const auto db = DB::Open(
      directory, {.read_only = true, .block_cache_size = 0, .filter = {.bits_per_key = 0}});
  const absl::StatusOr<Set> opened = db.ok() ? Set::Open(**db, set.value_or("")) : db.status();
  return opened.ok() ? opened->key_rule() : KeyRule();
}

absl::Status StoreFlags::WaitForLock(absl::FunctionRef<absl::Status()> attempt) const {
  const absl::Time deadline = absl::Now() + wait;
  while (true) {
    absl::Status status = attempt();
    if (CauseOf(status) != Cause::kLocked) return status;
    if (absl::Now() >= deadline) {
      return Reworded(status, Cat(MessageOf(status), wait == absl::ZeroDuration()
                                                         ? "; --wait 30s waits for its turn"
                                                         : "; the time of --wait is over"));
    }
    WINNOW_RETURN_IF_ERROR(CheckInterrupt());
    absl::SleepFor(absl::Milliseconds(10));
  }
}

absl::Status StoreFlags::CapProcessMemory() const {
  if (memory_bytes == 0) return absl::OkStatus();
  rlimit limit = {};
  if (getrlimit(RLIMIT_DATA, &limit) != 0) return ErrnoError("--memory");
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, memory_bytes);
  return setrlimit(RLIMIT_DATA, &limit) == 0 ? absl::OkStatus() : ErrnoError("--memory");
}

void RangeFlags::AddTo(Command& command) {
  command.Add("--prefix P", &typed.prefix, "Only keys that start with this");
  command.Add("--from KEY", &typed.lower_bound, "Only this key and those after it");
  command.Add("--to KEY", &typed.upper_bound, "Only keys before this one");
}

absl::StatusOr<IteratorOptions> RangeFlags::Decode(bool hex) const {
  IteratorOptions range = typed;
  for (std::optional<std::string>* key : {&range.lower_bound, &range.upper_bound, &range.prefix}) {
    if (!key->has_value()) continue;
    WINNOW_ASSIGN_OR_RETURN(*key, ArgumentBytes(**key, hex));
  }
  if (range.lower_bound && range.upper_bound && *range.lower_bound > *range.upper_bound) {
    return BadInput("--from is after --to; they keep their order with --reverse");
  }
  return range;
}

std::string StoredKeyOf(const Set& set, const std::string& key, const StoreFlags& flags) {
  return flags.hex ? key : set.key_rule().KeyOf(key);
}

absl::StatusOr<bool> WriteBatchTo(OpenedSet& opened, const WriteBatch& batch,
                                  const StoreFlags& flags) {
  if (flags.set) return opened.set.WriteIf(batch, {flags.ttl});
  WINNOW_ASSIGN_OR_RETURN(const WriteOptions options, WriteOptionsFor(opened.set, flags.ttl));
  return opened.db->WriteIf(batch, options);
}

absl::Status SettleAndClose(DB& db) {
  if (!Interrupted()) {
    // All that was written is in the log, so from here on it is safe to die.
    ReleaseInterrupts();
    WINNOW_RETURN_IF_ERROR(db.Flush());
    WINNOW_RETURN_IF_ERROR(db.WaitForCompaction());
  }
  return db.Close();
}

absl::Status SettleIfLargeAndClose(DB& db) {
  constexpr uint64_t kLargeLogBytes = uint64_t{4} << 20;
  return db.GetStats().log_bytes_written >= kLargeLogBytes ? SettleAndClose(db) : db.Close();
}

}  // namespace winnow::tools
