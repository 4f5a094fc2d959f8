#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/units.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {
namespace {

absl::StatusOr<ExitCode> RunCompact(const StoreFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<DB> db, flags.Open(Access::kWrite));
  WINNOW_RETURN_IF_ERROR(db->Flush());  // So that "before" counts what was in the log.
  const Stats before = db->GetStats();
  WINNOW_RETURN_IF_ERROR(db->Compact());
  const Stats after = db->GetStats();
  WINNOW_RETURN_IF_ERROR(db->Close());
  if (flags.json) {
    Json json;
    json.Field("tables_before", before.tables);
    json.Field("bytes_before", before.table_bytes).Field("tables_after", after.tables);
    json.Field("bytes_after", after.table_bytes).Print();
  } else {
    const auto describe = [](const Stats& all) {
      return Cat(CountOf(all.tables, "table"), " (", FormatSize(all.table_bytes), ")");
    };
    Stdout().Line("compacted ", describe(before), " into ", describe(after));
  }
  return ExitCode::kSuccess;
}

}  // namespace

void AddCompactCommand(Command& program) {
  Command compact = program.AddCommand("compact", "Rewrite every table, dropping dead entries");
  StoreFlags& compact_flags = BindAction(compact, RunCompact);
  compact_flags.AddTo(compact);
  compact_flags.AddWriterFlagsTo(compact);
  compact.Flag("--rewind-time", &compact_flags.options.rewind_time,
               "Set the store's time back to the clock");
  compact.Examples({"winnow compact store", "winnow compact store --compression zstd"});
}

}  // namespace winnow::tools
