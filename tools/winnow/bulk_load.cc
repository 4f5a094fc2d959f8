#include "tools/winnow/bulk_load.h"

#include <malloc.h>

#include <new>

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"
#include "tools/common/interrupt.h"
#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/process.h"
#include "tools/common/progress.h"
#include "tools/common/units.h"

namespace winnow::tools {
namespace {

// Rows are where a load is most likely to run out of memory. Catching that, instead of leaving it
// to end the process, lets the load say how far it got.
template <typename Action>
auto CatchOutOfMemory(const Action& action) -> decltype(action()) {
  try {
    return action();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError(ToAbsl(kOutOfMemory));
  }
}

class BatchWriter {
 public:
  BatchWriter(DB* db, std::optional<absl::Duration> ttl) : db_(db), ttl_(ttl) {}

  absl::Status Add(const Row& row) {
    constexpr size_t kBatchBytes = size_t{256} << 10;
    const absl::Status added = CatchOutOfMemory([&] {
      row.expiry ? batch_.PutUntil(row.key, row.value, *row.expiry)
                 : batch_.Put(row.key, row.value, ttl_);
      return absl::OkStatus();
    });
    if (!added.ok()) batch_.Clear();  // It may hold half of the row.
    WINNOW_RETURN_IF_ERROR(added);
    return batch_.size_bytes() < kBatchBytes ? absl::OkStatus() : Commit();
  }

  absl::Status Commit() {
    absl::Status status = batch_.count() == 0 ? absl::OkStatus() : db_->Write(batch_);
    if (status.ok()) rows_written_ += batch_.count();
    batch_.Clear();
    return status;
  }

  uint64_t rows_written() const { return rows_written_; }

 private:
  DB* db_;
  std::optional<absl::Duration> ttl_;
  WriteBatch batch_;
  uint64_t rows_written_ = 0;
};

absl::Status ForEachRow(RowSource& source, const char* label,
                        absl::FunctionRef<absl::Status(const Row&)> use) {
  Progress progress(label, source.total_bytes(), "rows");
  Row row;
  for (uint64_t count = 1;; ++count) {
    WINNOW_ASSIGN_OR_RETURN(const bool more, CatchOutOfMemory([&] { return source.Next(&row); }));
    if (!more) return absl::OkStatus();
    WINNOW_RETURN_IF_ERROR(use(row));
    if (count % 1024 != 0) continue;
    progress.Update(source.bytes_done(), count);
    WINNOW_RETURN_IF_ERROR(CheckInterrupt());
  }
}

absl::Status CheckAndStart(RowSource& source) {
  WINNOW_RETURN_IF_ERROR(source.Start());
  if (!source.is_repeatable()) return absl::OkStatus();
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

absl::StatusOr<ExitCode> BulkLoad(RowSource& source, const StoreFlags& flags,
                                  std::optional<absl::Duration> ttl) {
  const absl::Time start = absl::Now();
  CatchInterrupts();
#ifdef M_MMAP_THRESHOLD
  // Left to itself, glibc keeps the large arrays that each flush and compaction has freed.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
  if (const absl::Status ready = CheckAndStart(source); !ready.ok()) return ReportStop(ready, 0);

  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<DB> db, flags.Open(Access::kCreate));
  BatchWriter writer(db.get(), ttl);
  absl::Status status =
      ForEachRow(source, "loading", [&](const Row& row) { return writer.Add(row); });
  status.Update(writer.Commit());
  source.Finish();
  status.Update(status.ok() ? SettleAndClose(*db) : db->Close());
  if (!status.ok()) return ReportStop(status, writer.rows_written());

  const absl::Duration elapsed = absl::Now() - start;
  if (flags.json) {
    Json json;
    json.Field("rows", writer.rows_written());
    Stdout().Line(json.Field("seconds", absl::ToDoubleSeconds(elapsed)).Text());
  } else {
    Stdout().Line("loaded ", CountOf(writer.rows_written(), "row"), " in ", FormatElapsed(elapsed));
  }
  return ExitCode::kSuccess;
}

}  // namespace winnow::tools
