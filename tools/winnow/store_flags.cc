#include "tools/winnow/store_flags.h"

#include "absl/time/clock.h"
#include "table/compression.h"
#include "tools/common/enum_flags.h"
#include "tools/common/interrupt.h"
#include "tools/common/units.h"

namespace winnow::tools {

void StoreFlags::AddTo(Command& command) {
  command.Add("DIR", &directory, "The store's folder").Required();
  command.Flag("--json", &json, "Print the result as JSON");
}

void StoreFlags::AddHexTo(Command& command) {
  command.Flag("--hex", &hex, "Keys and values are in hex");
}

void StoreFlags::AddTuningTo(Command& command) {
  command.Size("--write-buffer", &write_buffer_bytes_, "Each of two memtables (default 64MiB)");
  command
      .Custom("--compression", OneOf<Compression>(kCompressionNames, &compression_),
              "snappy (default), lz4, zstd or none")
      .ValueName("KIND");
  command
      .Custom("--filter", OneOf<FilterKind>(kTableFilterNames, &filter_.kind),
              "auto (default), bloom, ribbon or none")
      .ValueName("KIND");
  AddFilterBudgetTo(command);
}

void StoreFlags::AddFilterBudgetTo(Command& command) {
  command.Add("--bits-per-key", &filter_.bits_per_key, "Filter memory (default 10)")
      .ValueName("BITS");
}

absl::StatusOr<std::unique_ptr<DB>> StoreFlags::Open(Access access) const {
  Options options;
  options.create_if_missing = access == Access::kCreate;
  options.read_only = access == Access::kRead;
  options.write_buffer_size = write_buffer_bytes_;
  options.compression = compression_;
  options.filter = filter_;
  options.rewind_time = rewind_time;
  options.on_event = [](const Event& event) {
    if (!event.status.ok()) PrintMessage(Cat("warning: ", event.message));
  };
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<DB> db, DB::Open(directory, options));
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

uint64_t TableBytes(const Stats& stats) {
  uint64_t bytes = 0;
  for (const LevelStats& level : stats.levels) bytes += level.bytes;
  return bytes;
}

uint64_t TableCount(const Stats& stats) {
  uint64_t tables = 0;
  for (const LevelStats& level : stats.levels) tables += level.tables;
  return tables;
}

}  // namespace winnow::tools
