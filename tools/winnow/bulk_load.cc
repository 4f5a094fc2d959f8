#include "tools/winnow/bulk_load.h"

#include <malloc.h>

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"
#include "tools/common/interrupt.h"
#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/progress.h"
#include "tools/common/units.h"
#include "util/out_of_memory.h"

namespace winnow::tools {
namespace {

// Rows are where a load is most likely to run out of memory. Catching that, instead of leaving it
// to end the process, lets the load say how far it got.
absl::Status ForEachRow(RowSource& source, const char* label,
                        absl::FunctionRef<absl::Status(const Row&)> use) {
  const LineReader* lines = source.lines();
  Progress progress(label, lines ? lines->input().size_bytes() : std::nullopt, "rows");
  Row row;
  for (uint64_t count = 1;; ++count) {
    WINNOW_ASSIGN_OR_RETURN(const bool more, CatchOutOfMemory([&] { return source.Next(&row); }));
    if (!more) return absl::OkStatus();
    WINNOW_RETURN_IF_ERROR(use(row));
    if (count % 1024 != 0) continue;
    progress.Update(lines ? lines->bytes_read() : 0, count);
    WINNOW_RETURN_IF_ERROR(CheckInterrupt());
  }
}

// Adds to `rows_written` as batches go in, also if it then fails.
absl::Status WriteRows(RowSource& source, DB& db, std::optional<absl::Duration> ttl,
                       uint64_t* rows_written) {
  constexpr size_t kBatchBytes = size_t{256} << 10;
  WriteBatch batch;
  const auto commit = [&] {
    absl::Status status = batch.count() == 0 ? absl::OkStatus() : db.Write(batch);
    if (status.ok()) *rows_written += batch.count();
    batch.Clear();
    return status;
  };
  absl::Status status = ForEachRow(source, "loading", [&](const Row& row) {
    absl::Status added = CatchOutOfMemory([&] {
      row.expiry ? batch.PutUntil(row.key, row.value, *row.expiry)
                 : batch.Put(row.key, row.value, ttl);
      return absl::OkStatus();
    });
    if (!added.ok()) batch.Clear();  // It may hold half of the row.
    return batch.size_bytes() < kBatchBytes ? added : commit();
  });
  status.Update(commit());
  return status;
}

absl::Status CheckAndStart(RowSource& source) {
  WINNOW_RETURN_IF_ERROR(source.Start());
  if (source.lines() && !source.lines()->input().size_bytes()) return absl::OkStatus();
  WINNOW_RETURN_IF_ERROR(
      ForEachRow(source, "checking", [](const Row&) { return absl::OkStatus(); }));
  return source.Start();
}

// Prints `status`, and then how far the load got.
ExitCode ReportStop(const absl::Status& status, uint64_t rows) {
  const ExitCode code = Report(status);
  PrintMessage(rows == 0   ? "nothing was loaded"
               : rows == 1 ? "the first row was loaded"
                           : Cat("the first ", CountOf(rows, "row"), " were loaded"));
  return code;
}

}  // namespace

absl::StatusOr<ExitCode> BulkLoad(RowSource& source, const StoreFlags& flags) {
  const absl::Time start = absl::Now();
  CatchInterrupts();
#ifdef M_MMAP_THRESHOLD
  // Left to itself, glibc keeps the large arrays that each flush and compaction has freed.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
  if (const absl::Status ready = CheckAndStart(source); !ready.ok()) return ReportStop(ready, 0);

  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<DB> db, flags.Open(Access::kCreate));
  uint64_t rows = 0;
  absl::Status status = WriteRows(source, *db, flags.ttl, &rows);
  source.Finish();
  status.Update(status.ok() ? SettleAndClose(*db) : db->Close());
  if (!status.ok()) return ReportStop(status, rows);

  const absl::Duration elapsed = absl::Now() - start;
  if (flags.json) {
    Json().Field("rows", rows).Field("seconds", absl::ToDoubleSeconds(elapsed)).Print();
  } else {
    Stdout().Line("loaded ", CountOf(rows, "row"), " in ", FormatElapsed(elapsed));
  }
  return ExitCode::kSuccess;
}

}  // namespace winnow::tools
