// What the commands that work on a store share: their flags, and opening it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "tools/common/command_line.h"
#include "winnow/db.h"
#include "winnow/set.h"

namespace winnow::tools {

enum class Access {
  kRead,    // Beside any writer.
  kWrite,   // The store must exist.
  kCreate,  // It is made if it is missing.
};

struct OpenedSet {
  std::unique_ptr<DB> db;
  Set set;
};

// For a write of the store's own calls: `ttl` if it is given, and else that of the set.
absl::StatusOr<WriteOptions> WriteOptionsFor(const Set& set, std::optional<absl::Duration> ttl);

struct StoreFlags {
  // Declares DIR and --json.
  void AddTo(Command& command);
  // The same, --hex and --set.
  void AddWithHexTo(Command& command);
  // Declares the flags of a command that writes: the next three's, --shared, and those that
  // shape new tables.
  void AddWriterFlagsTo(Command& command);
  void AddWaitTo(Command& command);
  void AddMemoryTo(Command& command);
  void AddFilterBudgetTo(Command& command);
  void AddSetTo(Command& command);
  void AddRekeyTo(Command& command);
  void AddTtlTo(Command& command, const std::string& help);

  // It joins any writers that share the store. Warns if the store's time is far ahead of the clock.
  // Damage and failed jobs that the store meets later are printed as they happen.
  absl::StatusOr<std::unique_ptr<DB>> Open(Access access) const;
  // The store with the set of --set, or with the set "". Only kCreate makes a named one.
  absl::StatusOr<OpenedSet> OpenSet(Access access) const;
  // That set under some options, and --rekey. It takes keys as they are stored.
  absl::StatusOr<Set> OpenSetIn(DB& db, SetOptions chosen) const;
  // How the set's keys were made, if it exists. It does not wait for the store's writer, and
  // creates nothing.
  KeyRule RuleOfSet() const;
  // Runs `attempt`, and again while it finds a folder locked, until --wait is over or an interrupt
  // comes.
  absl::Status WaitForLock(absl::FunctionRef<absl::Status()> attempt) const;
  // For work that opens no store, and so has no budget to divide: past --memory, it runs out.
  absl::Status CapProcessMemory() const;

  std::string directory;
  std::optional<std::string> set;
  bool rekey = false;
  bool json = false;
  bool hex = false;
  std::optional<absl::Duration>
      ttl;  // For keys that have no expiry of their own. None is the set's.
  absl::Duration wait;
  uint64_t memory_bytes = 0;  // For the whole process. 0 is no limit.
  Options options;
};

// --prefix, --from and --to.
struct RangeFlags {
  void AddTo(Command& command);
  absl::StatusOr<IteratorOptions> Decode(bool hex) const;

  IteratorOptions typed;
};

// What the set stores for a key that was typed. One in hex is a stored key already.
std::string StoredKeyOf(const Set& set, const std::string& key, const StoreFlags& flags);

// DB::WriteIf on the set of --set, or on the store's own keys.
absl::StatusOr<bool> WriteBatchTo(OpenedSet& opened, const WriteBatch& batch,
                                  const StoreFlags& flags);

// Makes `run` the command's action. Returns its flags, which the action keeps alive.
template <typename Flags>
Flags& BindAction(Command& command, absl::StatusOr<ExitCode> (*run)(const Flags&)) {
  const auto flags = std::make_shared<Flags>();
  command.OnRun([flags, run] { return run(*flags); });
  return *flags;
}

// Moves what is in memory to tables and waits for the tree to settle, unless an interrupt comes
// first; then closes. Commands are short-lived, so work that is left would fall to every later one.
absl::Status SettleAndClose(DB& db);

// The same, but that a log which is small enough to replay in a moment is not worth a table.
absl::Status SettleIfLargeAndClose(DB& db);

}  // namespace winnow::tools
