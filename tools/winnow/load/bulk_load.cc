#include "tools/winnow/load/bulk_load.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"
#include "tools/common/interrupt.h"
#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/progress.h"
#include "tools/common/units.h"
#include "tools/winnow/input/row_file.h"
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

struct RowCounts {
  uint64_t done = 0;
  uint64_t written = 0;  // Those of them that changed the store.
};

// Gathers rows, and writes them a batch at a time.
class BatchWriter {
 public:
  BatchWriter(OpenedSet& opened, BulkAction action, const StoreFlags& flags, RowCounts& counts)
      : opened_(opened), action_(action), flags_(flags), counts_(counts) {}

  absl::Status Add(const Row& row) {
    if (row.is_blank) return absl::OkStatus();
    constexpr size_t kBatchBytes = size_t{256} << 10;
    absl::Status added = CatchOutOfMemory([&] {
      // Only a write to the store's own keys need not look them up.
      if (action_ == BulkAction::kPut && !flags_.set) {
        row.expiry ? batch_.PutUntil(row.key, row.value, *row.expiry)
                   : batch_.Put(row.key, row.value);
      } else {
        waiting_.push_back({std::string(row.key), std::string(row.value), row.expiry});
        waiting_bytes_ += sizeof(WaitingRow) + row.key.size() + row.value.size();
      }
      return absl::OkStatus();
    });
    if (!added.ok()) batch_.Clear();  // It may hold half of the row.
    return batch_.size_bytes() + waiting_bytes_ < kBatchBytes ? added : Commit();
  }

  absl::Status Commit() {
    const size_t rows = batch_.count() + waiting_.size();
    const absl::StatusOr<size_t> written = CatchOutOfMemory([&] { return Write(); });
    if (written.ok()) {
      counts_.done += rows;
      counts_.written += *written;
    }
    batch_.Clear();
    waiting_.clear();
    waiting_bytes_ = 0;
    return written.status();
  }

 private:
  struct WaitingRow {
    std::string key;
    std::string value;
    std::optional<absl::Time> expiry;
  };

  absl::StatusOr<size_t> Write() {
    if (waiting_.empty()) {
      if (batch_.count() > 0)
        WINNOW_RETURN_IF_ERROR(WriteBatchTo(opened_, batch_, flags_).status());
      return batch_.count();
    }
    std::vector<std::string_view> keys;
    std::vector<Member> members;
    for (const WaitingRow& row : waiting_) {
      members.push_back({keys.emplace_back(row.key), row.value, row.expiry});
    }
    const IfPresent if_present =
        action_ == BulkAction::kPut ? IfPresent::kReplace : IfPresent::kKeep;
    WINNOW_ASSIGN_OR_RETURN(const auto changed,
                            action_ == BulkAction::kDelete
                                ? opened_.set.DiscardMany(keys)
                                : opened_.set.Put(members, if_present, {flags_.ttl}));
    return action_ == BulkAction::kPut ? changed.size()
                                       : static_cast<size_t>(std::ranges::count(changed, 1));
  }

  OpenedSet& opened_;
  const BulkAction action_;
  const StoreFlags& flags_;
  RowCounts& counts_;
  WriteBatch batch_;
  std::vector<WaitingRow> waiting_;
  size_t waiting_bytes_ = 0;
};

class FileRows final : public RowSource {
 public:
  explicit FileRows(std::unique_ptr<RowFile> file) : file_(std::move(file)) {}

  absl::Status Start() override { return file_->Start(); }
  absl::StatusOr<bool> Next(Row* row) override { return file_->Next(row); }
  Heading heading() const override { return file_->heading(); }
  void Finish() override {
    file_->PrintNotes();
    PrintSkippedRows(skipped_rows());
  }
  const LineReader* lines() const override { return &file_->lines(); }
  uint64_t skipped_rows() const override { return file_->skipped_rows(); }

 private:
  std::unique_ptr<RowFile> file_;
};

// Returns whether the rows can be one load. A pipe's cannot be read again after an error, so those
// that came before it are kept, and a set's long items need lookups.
absl::StatusOr<bool> CheckAndStart(RowSource& source, const StoreFlags& flags) {
  WINNOW_RETURN_IF_ERROR(source.Start());
  if (source.lines() && !source.lines()->input().size_bytes()) return false;
  bool has_long_item = false;
  WINNOW_RETURN_IF_ERROR(ForEachRow(source, "checking", [&](const Row& row) {
    has_long_item |= flags.set && row.key.size() >= kMaxKeyBytes;
    return absl::OkStatus();
  }));
  WINNOW_RETURN_IF_ERROR(source.Start());
  return !has_long_item;
}

absl::Status LoadAtOnce(RowSource& source, OpenedSet& opened, const StoreFlags& flags,
                        RowCounts& counts) {
  uint64_t rows = 0;
  const auto put_rows = [&](Loader& loader) {
    return ForEachRow(source, "loading", [&](const Row& row) {
      if (row.is_blank) return absl::OkStatus();
      ++rows;
      return row.expiry ? loader.PutUntil(row.key, row.value, *row.expiry)
                        : loader.Put(row.key, row.value);
    });
  };
  WINNOW_ASSIGN_OR_RETURN(const WriteOptions options, WriteOptionsFor(opened.set, flags.ttl));
  WINNOW_RETURN_IF_ERROR(flags.set ? opened.set.Load(put_rows, {flags.ttl})
                                   : opened.db->Load(put_rows, options.ttl));
  counts = {rows, rows};
  return absl::OkStatus();
}

absl::Status WriteInBatches(RowSource& source, OpenedSet& opened, BulkAction action,
                            const StoreFlags& flags, RowCounts& counts) {
  BatchWriter writer(opened, action, flags, counts);
  absl::Status status = ForEachRow(source, action == BulkAction::kDelete ? "deleting" : "loading",
                                   [&](const Row& row) { return writer.Add(row); });
  status.Update(writer.Commit());
  return status;
}

// Prints `status`, and then how far the load got.
ExitCode ReportStop(const absl::Status& status, BulkAction action, uint64_t rows) {
  const ExitCode code = Report(status);
  const char* const done = action == BulkAction::kDelete ? "deleted" : "loaded";
  PrintMessage(rows == 0   ? Cat("nothing was ", done)
               : rows == 1 ? Cat("the first row was ", done)
                           : Cat("the first ", CountOf(rows, "row"), " were ", done));
  return code;
}

void PrintResult(RowCounts counts, BulkAction action, uint64_t skipped_rows, absl::Duration elapsed,
                 bool as_json) {
  const uint64_t written = counts.written;
  const uint64_t unchanged = counts.done - written;
  const bool deletes = action == BulkAction::kDelete;
  if (as_json) {
    Json json;
    json.Field(deletes ? "deleted" : "rows", written);
    json.Field("seconds", absl::ToDoubleSeconds(elapsed));
    if (action != BulkAction::kPut) json.Field(deletes ? "absent" : "present", unchanged);
    if (skipped_rows > 0) json.Field("skipped", skipped_rows);
    return json.Print();
  }
  Stdout().Line(deletes ? "deleted " : "loaded ", CountOf(written, deletes ? "key" : "row"), " in ",
                FormatElapsed(elapsed),
                unchanged == 0
                    ? ""
                    : Cat("; ", FormatCount(unchanged), unchanged == 1 ? " was " : " were ",
                          deletes ? "not there" : "there already"));
}

}  // namespace

absl::StatusOr<ExitCode> BulkLoad(RowSource& source, BulkAction action, const StoreFlags& flags) {
  const absl::Time start = absl::Now();
  const bool deletes = action == BulkAction::kDelete;
  CatchInterrupts();
  const absl::StatusOr<bool> can_be_one_load = CheckAndStart(source, flags);
  if (!can_be_one_load.ok()) return ReportStop(can_be_one_load.status(), action, 0);

  WINNOW_ASSIGN_OR_RETURN(OpenedSet opened,
                          flags.OpenSet(deletes ? Access::kWrite : Access::kCreate));
  // The store's own keys may well come from many tables, so only a set that is used as one has a
  // rule.
  const KeyRule rule = source.heading().rule;
  if (rule.columns && (opened.set.key_rule().columns || (flags.set && !deletes))) {
    WINNOW_ASSIGN_OR_RETURN(opened.set, flags.OpenSetIn(*opened.db, {.key_rule = rule}));
  }
  RowCounts counts;
  absl::Status status = *can_be_one_load && action == BulkAction::kPut
                            ? LoadAtOnce(source, opened, flags, counts)
                            : WriteInBatches(source, opened, action, flags, counts);
  source.Finish();
  status.Update(status.ok() ? SettleAndClose(*opened.db) : opened.db->Close());
  if (!status.ok()) return ReportStop(status, action, counts.done);
  PrintResult(counts, action, source.skipped_rows(), absl::Now() - start, flags.json);
  return ExitCode::kSuccess;
}

absl::StatusOr<ExitCode> BulkLoadFile(const std::string& path, RowReadOptions options,
                                      BulkAction action, const StoreFlags& flags) {
  options.hex = flags.hex;
  const bool deletes_rows = action == BulkAction::kDelete && options.format != Format::kKeys;
  const KeyRule rule = flags.RuleOfSet();
  options.remembered = deletes_rows || !options.key_columns.empty()
                           ? rule
                           : KeyRule{.normalize = rule.normalize, .hash = rule.hash};
  options.echo = deletes_rows && options.key_columns.empty() && options.remembered.columns;
  options.has_long_keys = flags.set || action == BulkAction::kDelete;
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<RowFile> file, RowFile::Open(path, options));
  FileRows rows(std::move(file));
  return BulkLoad(rows, action, flags);
}

}  // namespace winnow::tools
