#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {
namespace {

struct BackupFlags : StoreFlags {
  std::string repository;  // Or the folder of a plain copy.
  bool incremental = false;
  std::optional<size_t> keep;
  std::optional<uint64_t> id;
  bool list = false;
};

Json AsJson(const BackupInfo& backup) {
  Json json;
  json.Field("id", backup.id);
  if (!backup.status.ok()) return json.Field("damage", MessageOf(backup.status));
  json.Field("time", FormatUtc(backup.time)).Field("tables", backup.tables);
  return json.Field("bytes", backup.bytes);
}

std::string TimeOf(const BackupInfo& backup) {
  return FormatUtc(absl::FromUnixSeconds(absl::ToUnixSeconds(backup.time)));
}

absl::Status BackUpIncrementally(const DB& db, const BackupFlags& flags) {
  BackupReport report;
  WINNOW_RETURN_IF_ERROR(flags.WaitForLock([&]() -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(report, Backup(db, flags.repository));
    return absl::OkStatus();
  }));
  if (report.tables_replaced > 0) {
    PrintMessage(Cat("warning: ", flags.repository, " had lost or damaged ",
                     CountOf(report.tables_replaced, "file"), ", now copied again"));
  }
  std::vector<uint64_t> removed;
  if (flags.keep) {
    const absl::Status pruned = flags.WaitForLock([&]() -> absl::Status {
      WINNOW_ASSIGN_OR_RETURN(removed, PruneBackups(flags.repository, *flags.keep));
      return absl::OkStatus();
    });
    WINNOW_RETURN_IF_ERROR(
        WithContext(Cat("backup ", report.backup.id, " is made, but --keep failed"), pruned));
  }
  if (flags.json) {
    Json json = AsJson(report.backup);
    json.Field("tables_copied", report.tables_copied).Field("bytes_copied", report.bytes_copied);
    json.Field("backups_removed", removed.size()).Print();
    return absl::OkStatus();
  }
  Stdout().Line("backed up ", Printable(flags.directory), " to ", Printable(flags.repository),
                " as backup ", report.backup.id, ": copied ", FormatSize(report.bytes_copied),
                " of ", FormatSize(report.backup.bytes));
  if (!removed.empty()) Stdout().Line("removed ", CountOf(removed.size(), "older backup"));
  return absl::OkStatus();
}

absl::StatusOr<ExitCode> RunBackup(const BackupFlags& flags) {
  if (flags.keep && !flags.incremental) return BadInput("--keep needs --incremental");
  if (flags.keep == 0U) return BadInput("--keep must be at least 1");
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<DB> db, flags.Open(Access::kRead));
  if (flags.incremental) {
    WINNOW_RETURN_IF_ERROR(BackUpIncrementally(*db, flags));
    return ExitCode::kSuccess;
  }
  WINNOW_RETURN_IF_ERROR(CopyStore(*db, flags.repository));
  if (flags.json) {
    Json().Field("backup", flags.repository).Print();
  } else {
    Stdout().Line("backed up ", Printable(flags.directory), " to ", Printable(flags.repository));
  }
  return ExitCode::kSuccess;
}

absl::StatusOr<ExitCode> PrintBackups(const BackupFlags& flags) {
  static constexpr char kRow[] = "%6s  %-20s %8s %10s";
  WINNOW_ASSIGN_OR_RETURN(const std::vector<BackupInfo> backups, ListBackups(flags.repository));
  if (!flags.json) Stdout().Line(absl::StrFormat(kRow, "id", "time", "tables", "size"));
  ExitCode code = ExitCode::kSuccess;
  for (const BackupInfo& backup : backups) {
    if (!backup.status.ok()) code = ExitCode::kDamage;
    if (flags.json) {
      AsJson(backup).Print();
    } else if (backup.status.ok()) {
      Stdout().Line(absl::StrFormat(kRow, Cat(backup.id), TimeOf(backup),
                                    FormatCount(backup.tables), FormatSize(backup.bytes)));
    } else {
      Stdout().Line(absl::StrFormat("%6d  %s", backup.id, Printable(MessageOf(backup.status))));
    }
  }
  return code;
}

absl::StatusOr<ExitCode> RunRestore(const BackupFlags& flags) {
  if (flags.list && flags.id) return BadInput("--list shows every backup, and takes no --id");
  if (flags.list) return PrintBackups(flags);
  if (flags.directory.empty()) return BadInput("DIR is required; see `winnow restore --help`");
  WINNOW_RETURN_IF_ERROR(flags.CapProcessMemory());
  BackupInfo backup;
  WINNOW_RETURN_IF_ERROR(flags.WaitForLock([&]() -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(backup, Restore(flags.repository, flags.directory, flags.id));
    return absl::OkStatus();
  }));
  if (flags.json) {
    AsJson(backup).Print();
  } else {
    Stdout().Line("restored backup ", backup.id, " of ", TimeOf(backup), " to ",
                  Printable(flags.directory));
  }
  return ExitCode::kSuccess;
}

}  // namespace

void AddBackupCommands(Command& program) {
  Command backup = program.AddCommand("backup", "Copy a store, even while it is being written");
  BackupFlags& flags = BindAction(backup, RunBackup);
  flags.AddTo(backup);
  backup.Add("NEW_DIR", &flags.repository,
             "A folder that does not exist yet, or with\n--incremental, a repository");
  backup.Flag("--incremental", &flags.incremental, "Add to a repository only what it lacks");
  backup.Add("--keep N", &flags.keep, "Then remove all but the newest N backups");
  flags.AddWaitTo(backup);
  flags.AddMemoryTo(backup);
  backup.Examples({"winnow backup store /mnt/backups/store-monday",
                   "winnow backup store /mnt/repository --incremental --keep 7"});

  Command restore = program.AddCommand("restore", "Make a store from an incremental backup");
  BackupFlags& restore_flags = BindAction(restore, RunRestore);
  restore.Add("REPOSITORY", &restore_flags.repository, "What backup --incremental wrote to");
  restore_flags.AddTo(restore);
  restore.MakeOptional("DIR");
  restore.Add("--id N", &restore_flags.id, "Which backup; the default is the latest");
  restore.Flag("--list", &restore_flags.list, "Only list the backups");
  restore_flags.AddWaitTo(restore);
  restore_flags.AddMemoryTo(restore);
  restore.Examples({"winnow restore /mnt/repository --list", "winnow restore /mnt/repository store",
                    "winnow restore /mnt/repository store --id 12"});
}

}  // namespace winnow::tools
