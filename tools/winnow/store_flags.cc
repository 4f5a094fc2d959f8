#include "tools/winnow/store_flags.h"

#include "absl/time/clock.h"
#include "table/compression.h"
#include "tools/common/interrupt.h"
#include "tools/common/units.h"

namespace winnow::tools {

void StoreFlags::AddTo(Command& command) {
  command.Add("DIR", &directory, "The store's folder");
  command.Flag("--json", &json, "Print the result as JSON");
}

void StoreFlags::AddWithHexTo(Command& command) {
  AddTo(command);
  command.Flag("--hex", &hex, "Keys and values are in hex");
}

void StoreFlags::AddTuningTo(Command& command) {
  command.Size("--write-buffer", &options.write_buffer_size,
               "Each of two memtables (default 64MiB)");
  command.Custom("--compression KIND", OneOf<Compression>(kCompressionNames, &options.compression),
                 "snappy (default), lz4, zstd or none");
  command.Custom("--filter KIND", OneOf<FilterKind>(kTableFilterNames, &options.filter.kind),
                 "auto (default), bloom, ribbon or none");
  AddFilterBudgetTo(command);
}

void StoreFlags::AddFilterBudgetTo(Command& command) {
  command.Add("--bits-per-key BITS", &options.filter.bits_per_key, "Filter memory (default 10)");
}

absl::StatusOr<std::unique_ptr<DB>> StoreFlags::Open(Access access) const {
  Options chosen = options;
  chosen.create_if_missing = access == Access::kCreate;
  chosen.read_only = access == Access::kRead;
  chosen.on_event = [](const Event& event) {
    if (!event.status.ok()) PrintMessage(Cat("warning: ", event.message));
  };
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<DB> db, DB::Open(directory, chosen));
  const absl::Duration lead = db->GetStats().time.value_or(absl::InfinitePast()) - absl::Now();
  if (lead > absl::Hours(1)) {
    PrintMessage(Cat("warning: the store's time is ", FormatElapsed(lead),
                     " ahead of the clock, so keys expire early; if the clock is right, run "
                     "`winnow compact ",
                     directory, " --rewind-time`"));
  }
  return db;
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

LevelStats AllLevels(const Stats& stats) {
  LevelStats all = {.keys = stats.table_keys,
                    .filter_memory_bytes = stats.filter_memory_bytes,
                    .bits_per_key = stats.filter_bits_per_key};
  for (const LevelStats& level : stats.levels) {
    all.tables += level.tables;
    all.bytes += level.bytes;
  }
  return all;
}

}  // namespace winnow::tools
