#include "db/recovery/repair_tables.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "db/compaction/jobs.h"
#include "db/compaction/run_writer.h"
#include "db/format/log.h"
#include "db/recovery/tree_check.h"
#include "table/table_builder.h"
#include "table/table_check.h"
#include "table/table_cursor.h"
#include "table/table_salvage.h"
#include "util/status.h"

namespace winnow {
namespace {

// Reads a whole file, with zeros for the pages that the disk cannot read.
absl::StatusOr<std::string> ReadWhatIsReadable(FileSystem& files, const std::string& path) {
  constexpr size_t kDiskPageBytes = 4096;
  WINNOW_ASSIGN_OR_RETURN(const auto file, files.OpenFile(path));
  if (auto whole = ReadWholeFile(*file); !IsDamage(whole.status())) return whole;
  WINNOW_ASSIGN_OR_RETURN(const uint64_t size, file->Size());
  std::string bytes(size, '\0');
  for (size_t offset = 0; offset < size; offset += kDiskPageBytes) {
    const std::span<char> page(&bytes[offset], std::min(kDiskPageBytes, size - offset));
    const absl::Status status = file->ReadAt(offset, page);
    if (!IsDamage(status)) WINNOW_RETURN_IF_ERROR(status);
    if (!status.ok()) std::fill(page.begin(), page.end(), '\0');
  }
  return bytes;
}

// Runs that do not overlap within themselves, as few as can be, so that a merge has few buffers.
std::vector<TableRun> PackIntoRuns(TableRun tables) {
  std::sort(tables.begin(), tables.end(),
            [](const Table* a, const Table* b) { return a->range().begin < b->range().begin; });
  std::vector<TableRun> runs;
  for (const Table* table : tables) {
    const auto fits = std::find_if(runs.begin(), runs.end(), [&](const TableRun& run) {
      return run.back()->range().end <= table->range().begin;
    });
    (fits == runs.end() ? runs.emplace_back() : *fits).push_back(table);
  }
  return runs;
}

class TreeRebuilder {
 public:
  TreeRebuilder(StoreContext& context, const Survey& survey, const std::string& staging)
      : context_(context),
        survey_(survey),
        inventory_(survey.inventory),
        old_(inventory_.manifest),
        staging_(staging),
        tree_({{old_.store_id, 0, old_.flushed_sequence, old_.time},
               context.file_ids.next_number()}) {}

  absl::StatusOr<RebuiltTree> Run() {
    if (!inventory_.has_own_manifest) {
      tree_.lost.push_back(
          {.reason = "without the manifest, nothing shows whether a file is missing, or whether a "
                     "dead file that was about to be removed has brought deleted keys back"});
    }
    for (auto log = old_.logs.rbegin(); log != old_.logs.rend(); ++log) {
      WINNOW_RETURN_IF_ERROR(SaveLog(*log));
    }
    for (const ListedTable& table : old_.tables) {
      const bool damaged = IsDamaged(TablePath(context_.directory, table.number));
      WINNOW_RETURN_IF_ERROR(damaged ? SaveDamagedTable(table) : Add(table));
    }
    WINNOW_ASSIGN_OR_RETURN(const bool in_order, IsInOrder());
    if (!in_order) WINNOW_RETURN_IF_ERROR(MergeAll());
    for (const Table& table : tables_) {
      tree_.entries += table.properties().entries + table.range_tombstones().size();
    }
    tree_.manifest.next_file_number = context_.file_ids.next_number();
    return std::move(tree_);
  }

 private:
  bool IsDamaged(const std::string& path) const {
    return std::any_of(survey_.report.damage.begin(), survey_.report.damage.end(),
                       [&](const Damage& damage) { return damage.file == path; });
  }

  // The bytes of a listed file, even if it now has another's name. Empty if it is gone.
  absl::StatusOr<std::string> ReadListed(const NumberedFile& name, uint64_t identity) const {
    std::optional<NumberedFile> source;
    for (const FoundFile& file : inventory_.files) {
      const bool has_name = file.name.type == name.type && file.name.number == name.number;
      const bool may_be_it = file.header_is_intact ? file.id.identity == identity : has_name;
      if (may_be_it && (has_name || !source)) source = file.name;
    }
    if (!source) return std::string();
    return ReadWhatIsReadable(*context_.files, source->PathIn(context_.directory));
  }

  // Logs come from the newest to the oldest.
  absl::Status SaveLog(const ListedLog& log) {
    const NumberedFile name = {FileType::kLog, log.number};
    WINNOW_ASSIGN_OR_RETURN(std::string bytes, ReadListed(name, log.identity));
    if (log.closed_bytes && bytes.size() > *log.closed_bytes) bytes.resize(*log.closed_bytes);
    std::vector<LogRecord> records;
    uint64_t saved_bytes = kFileHeaderBytes;
    size_t room = 0;
    for (const LogRecord& record : FindLogRecords(bytes, log.identity)) {
      // A record whose numbers a later log took again is from a write that failed or was dropped.
      const Sequence least =
          records.empty() ? 1 : records.back().first_sequence + records.back().changes.count;
      if (record.first_sequence < least || record.first_sequence >= later_logs_start_) continue;
      records.push_back(record);
      saved_bytes += record.end - record.offset;
      room += Memtable::RoomFor(record.changes);
    }
    if (saved_bytes != log.closed_bytes.value_or(bytes.size())) {
      NoteLoss({}, {}, Cat("writes in ", name.name(), ", to any key, cannot be read"));
    }
    if (records.empty()) return absl::OkStatus();
    later_logs_start_ = records.front().first_sequence;

    WINNOW_ASSIGN_OR_RETURN(const std::shared_ptr<Memtable> memtable, Memtable::Create(0, room));
    for (const LogRecord& record : records) memtable->Apply(record.changes, record.first_sequence);
    const std::shared_ptr<const Memtable> memtables[] = {memtable};
    MergeInput input = MemtableInput(memtables, {}, {.time = old_.time});
    // Above every key, so that each delete is kept.
    input.older_ranges = {{"", std::string(kMaxKeyBytes + 1, '\xff')}};
    return AddRun(std::move(input), 0);
  }

  absl::Status SaveDamagedTable(const ListedTable& listed) {
    const NumberedFile name = {FileType::kTable, listed.number};
    WINNOW_ASSIGN_OR_RETURN(const std::string bytes, ReadListed(name, listed.identity));
    const FileId id = context_.file_ids.Next();
    WINNOW_ASSIGN_OR_RETURN(auto file, context_.files->CreateFile(TablePath(staging_, id.number)));
    TableBuilder builder(
        std::move(file), id,
        {context_.tuning.block_bytes, context_.options.compression, context_.options.filter});
    const auto keep = [&](const Entry& entry) { return builder.Add(entry); };
    WINNOW_ASSIGN_OR_RETURN(const TableSalvage salvage, SalvageTable(bytes, listed.identity, keep));
    for (const KeyGap& gap : salvage.gaps) {
      const std::string& end = listed.range.end;
      NoteLoss(std::max(gap.begin, listed.range.begin), std::min(gap.end.value_or(end), end),
               Cat(name.name(), bytes.empty() ? " is gone" : " cannot be read in full"));
    }
    if (builder.key_count() == 0 && salvage.range_tombstones.empty()) return absl::OkStatus();
    for (const RangeTombstone& tombstone : salvage.range_tombstones) {
      builder.AddRangeTombstone(tombstone);
    }
    WINNOW_RETURN_IF_ERROR(builder.Finish());
    return Add({listed.level, id.number});
  }

  // With no manifest, all keys have been reported already.
  void NoteLoss(std::string begin, std::optional<std::string> end, std::string reason) {
    if (!inventory_.has_own_manifest || (end && *end <= begin)) return;
    tree_.lost.push_back({std::move(begin), std::move(end), std::move(reason)});
  }

  absl::StatusOr<bool> IsInOrder() const {
    Manifest manifest = tree_.manifest;
    manifest.next_file_number = context_.file_ids.next_number();
    if (!inventory_.has_own_manifest || !CheckManifest(manifest).ok()) return false;
    RunList list;
    for (size_t i = 0; i < tables_.size(); ++i) list.Add(tables_[i], manifest.tables[i].level);
    WINNOW_ASSIGN_OR_RETURN(const std::vector<Damage> misplaced, CheckRunOrder(list.runs()));
    return misplaced.empty();
  }

  // Tables keep every entry's sequence, so a merge orders any set of them, and drops duplicates.
  absl::Status MergeAll() {
    const std::deque<Table> inputs = std::exchange(tables_, {});
    tree_.manifest.tables.clear();
    MergeInput input = {.horizon = {.time = old_.time}};
    TableRun all;
    for (const Table& table : inputs) {
      all.push_back(&table);
      input.range_tombstones.insert(input.range_tombstones.end(), table.range_tombstones().begin(),
                                    table.range_tombstones().end());
    }
    const std::vector<TableRun> runs = PackIntoRuns(std::move(all));
    for (const TableRun& run : runs) input.cursors.push_back(std::make_unique<TableCursor>(run));
    return AddRun(std::move(input), kLastLevel);
  }

  absl::Status AddRun(MergeInput input, size_t level) {
    CompactionStream stream(std::move(input));
    WINNOW_ASSIGN_OR_RETURN(const auto written, WriteRun(context_, stream, {staging_, level}));
    for (const ListedTable& table : written) WINNOW_RETURN_IF_ERROR(Add(table));
    return absl::OkStatus();
  }

  // Needs only the level and the number.
  absl::Status Add(const ListedTable& listed) {
    const std::string& folder =
        listed.number < tree_.first_new_number ? context_.directory : staging_;
    WINNOW_ASSIGN_OR_RETURN(Table table,
                            Table::Open(*context_.files, TablePath(folder, listed.number)));
    Manifest& manifest = tree_.manifest;
    manifest.tables.push_back(
        {listed.level, listed.number, table.id().identity, table.file_bytes(), table.range()});
    manifest.flushed_sequence =
        std::max(manifest.flushed_sequence, table.properties().largest_sequence);
    tables_.push_back(std::move(table));
    return absl::OkStatus();
  }

  StoreContext& context_;
  const Survey& survey_;
  const Inventory& inventory_;
  const Manifest& old_;
  const std::string& staging_;
  RebuiltTree tree_;
  std::deque<Table> tables_;  // As the new manifest lists them.
  Sequence later_logs_start_ = kMaxSequence;
};

}  // namespace

absl::StatusOr<RebuiltTree> RebuildTree(StoreContext& context, const Survey& survey,
                                        const std::string& staging) {
  return TreeRebuilder(context, survey, staging).Run();
}

}  // namespace winnow
