#include "db/compaction/run_writer.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "db/base/store_errors.h"
#include "db/compaction/compaction_plan.h"
#include "db/format/file_names.h"
#include "table/table_builder.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {
namespace {

// A table also ends after a key for every this many bytes that it may have, which bounds the
// memory for building its filter when entries are tiny.
constexpr uint64_t kLeastTableBytesPerKey = 16;
// So that choosing symbols takes a small part of a job's time and memory.
constexpr uint64_t kKeysPerSampledPlace = 2048;

struct TableLimits {
  uint64_t bytes = UINT64_MAX;
  uint64_t keys = UINT64_MAX;
};

TableLimits LimitsFor(const TableOutput& output, const RunSpec& spec) {
  if (spec.standing == Standing::kFlushed) return {};
  const uint64_t bytes = TableBytesFor(spec.run_bytes, output.tuning);
  return {bytes, std::min((bytes - 1) / kLeastTableBytesPerKey + 1, output.most_table_keys)};
}

TableOptions TableOptionsFor(const TableOutput& output, const RunSpec& spec,
                             const TableLimits& limits, CompactionStream& stream) {
  TableOptions options = output.options;
  if (CodesKeys(options.compression)) {
    options.coder =
        ChooseSymbols(stream, std::min(spec.input_keys, output.most_table_keys), output.tuning);
  }
  // Only where the buffer is small beside the store's other memory.
  if (output.tuning.table_bytes >= 2 * kHugePageBytes) options.write_bytes = kHugePageBytes;
  options.spare_ribbon_columns +=
      static_cast<int>(std::log2(std::max(spec.store_to_run_ratio, 1.0)));
  const uint64_t keys =
      std::min(spec.input_keys, limits.bytes / (spec.input_bytes / (spec.input_keys + 1) + 1));
  options.expected_keys = std::min({keys + keys / 4, spec.input_keys, limits.keys});
  if (options.filter.kind != FilterKind::kNone && options.filter.bits_per_key > 0) {
    options.older_table_has = spec.older_table_has;
  }
  return options;
}

class RunWriter {
 public:
  RunWriter(const TableOutput& output, CompactionStream& stream, const RunSpec& spec)
      : output_(output),
        stream_(stream),
        spec_(spec),
        limits_(LimitsFor(output, spec)),
        mover_(output.folder, output.file_ids, output.values,
               std::max(output.tuning.value_file_bytes, spec.value_file_bytes), spec.collection),
        later_tombstones_(stream.range_tombstones()) {}

  absl::Status Write() {
    options_ = TableOptionsFor(output_, spec_, limits_, stream_);
    while (const Entry* entry = stream_.Next()) {
      if (spec_.cancel != nullptr && spec_.cancel->load(std::memory_order_relaxed)) {
        return ClosedError(output_.folder.path());
      }
      std::optional<Entry> moved;
      if (mover_.Moves(*entry)) [[unlikely]] {
        WINNOW_ASSIGN_OR_RETURN(moved, mover_.Move(*entry));
        entry = &*moved;
      }
      if (builder_ && IsFull() && !SameKey(builder_->last_key(), entry->key)) {
        WINNOW_RETURN_IF_ERROR(EndTable(entry->key));
      }
      if (!builder_) WINNOW_RETURN_IF_ERROR(BeginTable());
      WINNOW_RETURN_IF_ERROR(builder_->Add(*entry));
    }
    WINNOW_RETURN_IF_ERROR(stream_.status());
    WINNOW_RETURN_IF_ERROR(mover_.Finish());
    if (!builder_ && !stream_.range_tombstones().empty()) WINNOW_RETURN_IF_ERROR(BeginTable());
    return builder_ ? EndTable(std::nullopt) : absl::OkStatus();
  }

  WrittenRun TakeFiles() { return {std::move(tables_), mover_.TakeFiles()}; }

 private:
  // The symbols do not count, or else they alone could fill a small table.
  bool IsFull() const {
    return builder_->file_bytes() - symbol_bytes_ >= limits_.bytes ||
           builder_->key_count() >= limits_.keys;
  }

  absl::Status BeginTable() {
    const FileId id = output_.file_ids.Next();
    // Room first, so that no file is made and then forgotten.
    if (tables_.size() == tables_.capacity()) tables_.reserve(2 * tables_.size() + 1);
    WINNOW_ASSIGN_OR_RETURN(auto file, output_.folder.CreateFile(TableName(id.number)));
    tables_.push_back({{spec_.standing}, id.number, id.identity});
    builder_.emplace(std::move(file), id, options_);
    symbol_bytes_ = builder_->file_bytes() - kFileHeaderBytes;
    return absl::OkStatus();
  }

  // The table takes the parts of range tombstones that come before `next_key`.
  void AddRangeTombstones(std::optional<std::string_view> next_key) {
    while (!later_tombstones_.empty() &&
           (!next_key || later_tombstones_.front().range.begin < *next_key)) {
      open_tombstones_.push_back(later_tombstones_.front());
      later_tombstones_ = later_tombstones_.subspan(1);
    }
    for (RangeTombstone& tombstone : open_tombstones_) {
      const std::string_view end = tombstone.range.end;
      const std::string cut(std::min(end, next_key.value_or(end)));
      builder_->AddRangeTombstone(
          {{std::exchange(tombstone.range.begin, cut), cut}, tombstone.sequence});
    }
    std::erase_if(open_tombstones_, [](const RangeTombstone& each) { return each.range.empty(); });
  }

  absl::Status EndTable(std::optional<std::string_view> next_key) {
    AddRangeTombstones(next_key);
    WINNOW_RETURN_IF_ERROR(builder_->Finish());
    tables_.back().file_bytes = builder_->file_bytes();
    tables_.back().range = builder_->range();
    builder_.reset();
    return absl::OkStatus();
  }

  const TableOutput& output_;
  CompactionStream& stream_;
  const RunSpec& spec_;
  const TableLimits limits_;
  TableOptions options_;
  ValueMover mover_;
  std::optional<TableBuilder> builder_;
  uint64_t symbol_bytes_ = 0;                    // At the start of that table.
  std::vector<RangeTombstone> open_tombstones_;  // What is left of those that a table has cut.
  std::span<const RangeTombstone> later_tombstones_;
  std::vector<ListedTable> tables_;
};

}  // namespace

std::shared_ptr<const SymbolCoder> ChooseSymbols(CompactionStream& stream, uint64_t table_keys,
                                                 const Tuning& tuning) {
  if (table_keys < tuning.least_keys_for_symbols) return nullptr;
  return SymbolCoder::Train(
      stream.SampleKeys(std::clamp<size_t>(table_keys / kKeysPerSampledPlace, 16, 192)));
}

absl::StatusOr<WrittenRun> WriteRun(const TableOutput& output, CompactionStream& stream,
                                    const RunSpec& spec) {
  RunWriter writer(output, stream, spec);
  absl::Status status = CatchOutOfMemory([&] { return writer.Write(); });
  WrittenRun written = writer.TakeFiles();
  if (status.ok()) return written;
  const auto remove = [&](const auto& files) {
    for (const auto& file : files) output.folder.Remove(FileOf(file).name.name()).IgnoreError();
  };
  remove(written.tables);
  remove(written.value_files);
  return status;
}

}  // namespace winnow
