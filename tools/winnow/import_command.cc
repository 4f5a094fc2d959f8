#include <filesystem>

#include "tools/winnow/commands.h"
#include "tools/winnow/leveldb_rows.h"

namespace winnow::tools {
namespace {

struct ImportFlags : StoreFlags {
  std::string source;
};

bool IsWithin(const std::string& inner, const std::string& outer) {
  std::error_code error;
  std::filesystem::path path = std::filesystem::absolute(inner, error);
  for (path = std::filesystem::weakly_canonical(path, error); path.has_relative_path();
       path = path.parent_path()) {
    if (std::filesystem::equivalent(path, outer, error)) return true;
  }
  return false;
}

absl::StatusOr<ExitCode> RunImport(const ImportFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<RowSource> rows, OpenLevelDbRows(flags.source));
  if (IsWithin(flags.directory, flags.source)) {
    return absl::InvalidArgumentError(
        Cat("the new store must be outside ", flags.source, ", which is never changed"));
  }
  return BulkLoad(*rows, flags, std::nullopt);
}

}  // namespace

void AddImportCommand(Command& program) {
  Command command =
      program.AddCommand("import-leveldb", "Load a LevelDB store, leaving it as it is");
  ImportFlags& flags = BindAction(command, RunImport);
  command.Add("LEVELDB_DIR", &flags.source, "It is read from a copy in $TMPDIR").Required();
  flags.AddTo(command);
  flags.AddTuningTo(command);
  command.Examples({"winnow import-leveldb old-leveldb store"});
}

}  // namespace winnow::tools
