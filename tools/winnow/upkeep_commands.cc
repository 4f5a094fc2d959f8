#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {
namespace {

struct BackupFlags : StoreFlags {
  std::string destination;
};

absl::StatusOr<ExitCode> RunCompact(const StoreFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<DB> db, flags.Open(Access::kWrite));
  WINNOW_RETURN_IF_ERROR(db->Flush());  // So that "before" counts what was in the log.
  const Stats before = db->GetStats();
  WINNOW_RETURN_IF_ERROR(db->Compact());
  const Stats after = db->GetStats();
  WINNOW_RETURN_IF_ERROR(db->Close());
  if (flags.json) {
    Json json;
    json.Field("tables_before", TableCount(before));
    json.Field("bytes_before", TableBytes(before)).Field("tables_after", TableCount(after));
    Stdout().Line(json.Field("bytes_after", TableBytes(after)).Text());
  } else {
    const auto describe = [](const Stats& stats) {
      return Cat(CountOf(TableCount(stats), "table"), " (", FormatSize(TableBytes(stats)), ")");
    };
    Stdout().Line("compacted ", describe(before), " into ", describe(after));
  }
  return ExitCode::kSuccess;
}

absl::StatusOr<ExitCode> RunBackup(const BackupFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<DB> db, flags.Open(Access::kRead));
  WINNOW_RETURN_IF_ERROR(db->Checkpoint(flags.destination));
  if (flags.json) {
    Stdout().Line(Json().Field("backup", flags.destination).Text());
  } else {
    Stdout().Line("backed up ", Printable(flags.directory), " to ", Printable(flags.destination));
  }
  return ExitCode::kSuccess;
}

}  // namespace

void AddUpkeepCommands(Command& program) {
  Command compact = program.AddCommand("compact", "Rewrite every table, dropping dead entries");
  StoreFlags& compact_flags = BindAction(compact, RunCompact);
  compact_flags.AddTo(compact);
  compact_flags.AddTuningTo(compact);
  compact.Flag("--rewind-time", &compact_flags.rewind_time,
               "Set the store's time back to the clock");
  compact.Examples({"winnow compact store", "winnow compact store --compression zstd"});

  Command backup = program.AddCommand("backup", "Copy a store, even while it is being written");
  BackupFlags& backup_flags = BindAction(backup, RunBackup);
  backup_flags.AddTo(backup);
  backup.Add("NEW_DIR", &backup_flags.destination, "A folder that does not exist yet").Required();
  backup.Examples({"winnow backup store /mnt/backups/store-monday"});
}

}  // namespace winnow::tools
