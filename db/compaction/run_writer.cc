#include "db/compaction/run_writer.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "db/base/store_errors.h"
#include "db/format/file_names.h"
#include "table/table_builder.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {
namespace {

// A table also ends after a key for every this many bytes that it may have, which bounds the
// memory for building its filter when entries are tiny.
constexpr uint64_t kLeastTableBytesPerKey = 16;

TableOptions TableOptionsFor(const TableOutput& output, const RunSpec& spec) {
  TableOptions options = output.options;
  options.spare_ribbon_columns +=
      static_cast<int>(std::log2(std::max(spec.store_to_run_ratio, 1.0)));
  options.expected_keys = spec.expected_keys_per_table;
  if (spec.tree != nullptr && options.filter.kind != FilterKind::kNone &&
      options.filter.bits_per_key > 0) {
    options.older_table_has = [tree = spec.tree, below = spec.level == 0 ? 0 : spec.level + 1](
                                  std::string_view key) { return tree->SeemsToHold(key, below); };
  }
  return options;
}

class RunWriter {
 public:
  RunWriter(const TableOutput& output, CompactionStream& stream, const RunSpec& spec)
      : output_(output), stream_(stream), spec_(spec), options_(TableOptionsFor(output, spec)) {}

  absl::Status Write() {
    while (const Entry* entry = stream_.Next()) {
      if (spec_.cancel != nullptr && spec_.cancel->load(std::memory_order_relaxed)) {
        return ClosedError(output_.folder.path());
      }
      if (builder_ && IsFull() && !SameKey(builder_->last_key(), entry->key)) {
        WINNOW_RETURN_IF_ERROR(EndTable(entry->key));
      }
      if (!builder_) WINNOW_RETURN_IF_ERROR(BeginTable());
      WINNOW_RETURN_IF_ERROR(builder_->Add(*entry));
    }
    WINNOW_RETURN_IF_ERROR(stream_.status());
    if (!builder_ && !stream_.range_tombstones().empty()) WINNOW_RETURN_IF_ERROR(BeginTable());
    return builder_ ? EndTable(std::nullopt) : absl::OkStatus();
  }

  std::vector<ListedTable> TakeTables() { return std::move(tables_); }

 private:
  bool IsFull() const {
    return spec_.level > 0 &&
           std::max(builder_->file_bytes(), builder_->key_count() * kLeastTableBytesPerKey) >=
               output_.table_bytes;
  }

  absl::Status BeginTable() {
    const FileId id = output_.file_ids.Next();
    // Room first, so that no file is made and then forgotten.
    if (tables_.size() == tables_.capacity()) tables_.reserve(2 * tables_.size() + 1);
    WINNOW_ASSIGN_OR_RETURN(auto file, output_.folder.CreateFile(TableName(id.number)));
    tables_.push_back({spec_.level, id.number, id.identity});
    builder_.emplace(std::move(file), id, options_);
    return absl::OkStatus();
  }

  // The table takes the parts of range tombstones from where the last one ended to `next_key`.
  absl::Status EndTable(std::optional<std::string_view> next_key) {
    for (const RangeTombstone& tombstone : stream_.range_tombstones()) {
      if (next_key && tombstone.range.begin >= *next_key) break;
      if (tombstone.range.end <= table_begin_) continue;
      const std::string_view end = tombstone.range.end;
      builder_->AddRangeTombstone({{std::max(tombstone.range.begin, table_begin_),
                                    std::string(std::min(end, next_key.value_or(end)))},
                                   tombstone.sequence});
    }
    if (next_key) table_begin_ = *next_key;
    WINNOW_RETURN_IF_ERROR(builder_->Finish());
    tables_.back().file_bytes = builder_->file_bytes();
    tables_.back().range = builder_->range();
    builder_.reset();
    return absl::OkStatus();
  }

  const TableOutput& output_;
  CompactionStream& stream_;
  const RunSpec& spec_;
  const TableOptions options_;
  std::optional<TableBuilder> builder_;
  std::string table_begin_;
  std::vector<ListedTable> tables_;
};

}  // namespace

absl::StatusOr<std::vector<ListedTable>> WriteRun(const TableOutput& output,
                                                  CompactionStream& stream, const RunSpec& spec) {
  RunWriter writer(output, stream, spec);
  absl::Status status = CatchOutOfMemory([&] { return writer.Write(); });
  if (status.ok()) return writer.TakeTables();
  for (const ListedTable& table : writer.TakeTables()) {
    output.folder.Remove(TableName(table.number)).IgnoreError();
  }
  return status;
}

}  // namespace winnow
