#include "db/recovery/repair_tables.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "db/compaction/jobs.h"
#include "db/compaction/run_writer.h"
#include "db/format/log.h"
#include "db/format/log_padding.h"
#include "db/recovery/recovery.h"
#include "db/recovery/repair_values.h"
#include "db/recovery/tree_check.h"
#include "table/table_builder.h"
#include "table/table_check.h"
#include "table/table_salvage.h"
#include "util/status.h"

namespace winnow {
namespace {

// Reads a whole file, with zeros for the pages that the disk cannot read.
absl::StatusOr<std::string> ReadWhatIsReadable(const Folder& folder, std::string_view name) {
  constexpr size_t kDiskPageBytes = 4096;
  WINNOW_ASSIGN_OR_RETURN(const auto file, folder.OpenFile(name));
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

// Orders tables into as few sorted runs as can be, so that a merge of them has few buffers.
std::vector<TableRef> PackIntoRuns(std::vector<TableRef> left) {
  std::sort(left.begin(), left.end(), [](const TableRef& a, const TableRef& b) {
    return a->range().begin < b->range().begin;
  });
  std::vector<TableRef> packed;
  while (!left.empty()) {
    std::string_view run_end;
    for (TableRef& table : std::exchange(left, {})) {
      const bool fits = run_end <= table->range().begin;
      if (fits) run_end = table->range().end;
      (fits ? packed : left).push_back(std::move(table));
    }
  }
  return packed;
}

MergeInput KeepingDeletes(MergeInput input) {
  input.older = {[](std::string_view) { return true; }, [](const KeyRange&) { return true; }};
  return input;
}

class TreeRebuilder {
 public:
  TreeRebuilder(const Folder& store, const Survey& survey, const TableOutput& staging)
      : store_(store),
        survey_(survey),
        inventory_(survey.inventory),
        old_(inventory_.manifest),
        staging_(staging),
        tree_({{old_.store_id, 0, old_.flushed_sequence, old_.time},
               staging.file_ids.next_number()}) {}

  absl::StatusOr<RebuiltTree> Run() {
    WINNOW_ASSIGN_OR_RETURN(values_, ValueRescuer::Create(store_, survey_, tree_.lost));
    if (!inventory_.has_own_manifest) {
      tree_.lost.push_back(
          {.reason = "without the manifest, nothing shows whether a file is missing, or whether a "
                     "dead file that was about to be removed has brought deleted keys back"});
    }
    for (auto log = old_.logs.rbegin(); log != old_.logs.rend(); ++log) {
      WINNOW_RETURN_IF_ERROR(SaveLog(*log));
    }
    for (const ListedTable& table : old_.tables) {
      const bool damaged = survey_.IsDamaged(store_.PathOf(TableName(table.number)));
      WINNOW_RETURN_IF_ERROR(damaged ? SaveDamagedTable(table) : Add(table));
    }
    const size_t placed_tables = tables_.size();
    WINNOW_RETURN_IF_ERROR(FillGapsFromValueFiles());
    WINNOW_ASSIGN_OR_RETURN(const bool in_order,
                            tables_.size() > placed_tables ? false : IsInOrder());
    if (!in_order) WINNOW_RETURN_IF_ERROR(MergeAll());
    for (const TableRef& table : tables_) {
      tree_.entries += table->properties().entries + table->range_tombstones().size();
    }
    WINNOW_RETURN_IF_ERROR(TellCollections());
    tree_.manifest.value_files = values_->FilesOf(tables_);
    tree_.manifest.reserved_prefix = old_.reserved_prefix;
    tree_.manifest.next_file_number = staging_.file_ids.next_number();
    return std::move(tree_);
  }

 private:
  // The bytes of a listed file, even if it now has another's name. Empty if it is gone.
  absl::StatusOr<std::string> ReadListed(const NumberedFile& name, uint64_t identity) const {
    const std::optional<NumberedFile> source = inventory_.Find(name, identity);
    if (!source) return std::string();
    return ReadWhatIsReadable(store_, source->name());
  }

  absl::Status CompleteFromRing(const ListedLog& log, std::string& bytes) {
    const NumberedFile name = {FileType::kRing, log.number};
    const auto file = store_.OpenFile(name.name());
    absl::StatusOr<RingTail> tail =
        file.ok() ? RingTail::Read(**file, name.name(), log.identity, log.ring_bytes, bytes.size())
                  : file.status();
    if (IsDamage(tail.status()) || absl::IsNotFound(tail.status())) {
      NoteLoss({}, {}, Cat("writes in ", name.name(), ", to any key, may be lost"));
      WINNOW_ASSIGN_OR_RETURN(const std::string ring, ReadListed(name, RingIdentity(log.identity)));
      tail = RingTail::LapOf(ring, bytes.size());
    }
    if (tail.ok()) tail->Complete(bytes, 0);
    return tail.status();
  }

  // Logs come from the newest to the oldest.
  absl::Status SaveLog(const ListedLog& log) {
    const NumberedFile name = {FileType::kLog, log.number};
    WINNOW_ASSIGN_OR_RETURN(std::string bytes, ReadListed(name, log.identity));
    if (log.ring_bytes > 0) WINNOW_RETURN_IF_ERROR(CompleteFromRing(log, bytes));
    std::vector<LogRecord> records;
    uint64_t saved_bytes = kFileHeaderBytes;
    const std::vector<LogRecord> intact = FindLogRecords(bytes, log.identity);
    for (const LogRecord& record : intact) {
      // A record whose numbers a later log took again is from a write that failed or was dropped.
      const Sequence least = records.empty() ? 1 : records.back().last_sequence() + 1;
      if (record.first_sequence < least || record.first_sequence >= later_logs_start_) continue;
      records.push_back(record);
      saved_bytes += record.end - record.offset;
    }
    // Past a recorded length, a failed write may have left part of a record, or one whole.
    const bool ends_in_padding =
        saved_bytes <= bytes.size() &&
        IsPadding(std::string_view{bytes}.substr(saved_bytes), log.identity, saved_bytes);
    if (saved_bytes < log.closed_bytes.value_or(ends_in_padding ? 0 : bytes.size()) ||
        intact.size() > records.size() + 1 ||
        (!records.empty() && saved_bytes != records.back().end) ||
        (!log.closed_bytes && later_logs_start_ != kMaxSequence &&
         later_logs_start_ !=
             (records.empty() ? old_.flushed_sequence : records.back().last_sequence()) + 1)) {
      NoteLoss({}, {}, Cat("writes in ", name.name(), ", to any key, cannot be read"));
    }
    if (records.empty()) return absl::OkStatus();
    later_logs_start_ = records.front().first_sequence;

    const uint64_t sound_bytes = log.IsOfThisBoot(store_.files())
                                     ? UINT64_MAX
                                     : log.closed_bytes.value_or(records.back().synced_bytes);
    WINNOW_RETURN_IF_ERROR(values_->DropTornBatches(records, log.number, sound_bytes));
    WINNOW_ASSIGN_OR_RETURN(const std::shared_ptr<const Memtable> memtable, Replay(records));
    return AddRun(KeepingDeletes(MemtableInput({&memtable, 1}, {.time = old_.time})),
                  {.collection = values_->FileOfLog(log.number)});
  }

  absl::Status SaveDamagedTable(const ListedTable& listed) {
    const NumberedFile name = {FileType::kTable, listed.number};
    WINNOW_ASSIGN_OR_RETURN(const std::string bytes, ReadListed(name, listed.identity));
    const FileId id = staging_.file_ids.Next();
    WINNOW_ASSIGN_OR_RETURN(auto file, staging_.folder.CreateFile(TableName(id.number)));
    TableBuilder builder(std::move(file), id, staging_.options);
    ValueFileUses saved_uses;
    const auto keep = [&](const Entry& entry) {
      AddUse(entry, saved_uses);
      return builder.Add(entry);
    };
    WINNOW_ASSIGN_OR_RETURN(const TableSalvage salvage,
                            SalvageTable(bytes, listed.identity, listed.range, keep));
    if (!salvage.gaps.empty()) NoteLostEntries(listed, salvage.gaps, saved_uses);
    for (const KeyRange& gap : salvage.gaps) {
      NoteLoss(gap.begin, gap.end,
               Cat(name.name(), bytes.empty() ? " is gone" : " cannot be read in full"));
    }
    if (builder.key_count() == 0 && salvage.range_tombstones.empty()) return absl::OkStatus();
    for (const RangeTombstone& tombstone : salvage.range_tombstones) {
      builder.AddRangeTombstone(tombstone);
    }
    WINNOW_RETURN_IF_ERROR(builder.Finish());
    return Add({listed.place, id.number});
  }

  // The table's properties may still tell what it needed of each value file. If it had two versions
  // of a key, though, that could be the older one's value.
  void NoteLostEntries(const ListedTable& listed, const std::vector<KeyRange>& gaps,
                       ValueFileUses& saved_uses) {
    const auto table = Table::Open(store_.files(), store_ / TableName(listed.number));
    if (!table.ok() || table->id().identity != listed.identity) return;
    const TableProperties& properties = table->properties();
    if (properties.large_bytes == 0 || properties.entries != properties.keys) return;
    lost_.push_back({gaps, {properties.smallest_sequence, properties.largest_sequence}});
    for (const auto& [number, bytes] : properties.value_file_uses)
      lost_.back().uses[number] = bytes - saved_uses[number];
  }

  // A value file's records have their keys, so a large value may outlive its block.
  absl::Status FillGapsFromValueFiles() {
    if (lost_.empty()) return absl::OkStatus();
    const FileId id = staging_.file_ids.Next();
    WINNOW_ASSIGN_OR_RETURN(auto file, staging_.folder.CreateFile(TableName(id.number)));
    TableBuilder builder(std::move(file), id, staging_.options);
    WINNOW_RETURN_IF_ERROR(values_->SalvageEntries(lost_, tables_, builder));
    if (builder.key_count() == 0) return absl::OkStatus();
    WINNOW_RETURN_IF_ERROR(builder.Finish());
    return Add({{}, id.number});
  }

  // A claimed entry is absent without its commit, wherever it lies.
  void NoteLostCommits(const ReservedPrefix& reserved) {
    const std::string prefix = KeyMap(reserved, KeySpace::Commits()).Stored("");
    const auto may_have_commits = [&](const LostRange& lost) {
      return lost.end && *lost.end > prefix && lost.begin.substr(0, prefix.size()) <= prefix;
    };
    if (std::ranges::none_of(tree_.lost, may_have_commits)) return;
    for (const TableRef& table : tables_) {
      if (table->properties().claims.empty()) continue;
      NoteLoss(table->range().begin, table->range().end, "the commit of a claim may be gone");
    }
  }

  // What collections have counted may no longer be so. Losses are reported by the store's own keys.
  absl::Status TellCollections() {
    const ReservedPrefix reserved(old_.reserved_prefix);
    NoteLostCommits(reserved);
    const KeyMap own(reserved, {});
    for (LostRange& lost : tree_.lost) {
      if (lost.end && KeyRange{lost.begin, *lost.end}.Overlaps(reserved.range()))
        lost.reason += ", and named sets may lack items";
      std::string buffer;
      lost.begin = std::string(own.KeyOf(lost.begin, buffer));
      if (lost.end) lost.end = std::string(own.KeyOf(*lost.end, buffer));
    }
    const auto has_reserved_keys = [&](const TableRef& table) {
      return table->range().Overlaps(reserved.range());
    };
    if (std::ranges::none_of(tables_, has_reserved_keys)) return absl::OkStatus();

    const FileId id = staging_.file_ids.Next();
    WINNOW_ASSIGN_OR_RETURN(auto file, staging_.folder.CreateFile(TableName(id.number)));
    TableBuilder builder(std::move(file), id, staging_.options);
    WINNOW_RETURN_IF_ERROR(
        builder.Add({KeyMap(reserved, KeySpace::Records()).Stored(kLastRepairRecord),
                     OrderedNumber(id.number), tree_.manifest.flushed_sequence + 1}));
    WINNOW_RETURN_IF_ERROR(builder.Finish());
    WINNOW_RETURN_IF_ERROR(Add({{}, id.number}));
    std::vector<ListedTable>& tables = tree_.manifest.tables;
    std::rotate(tables.begin(), tables.end() - 1, tables.end());  // It is the newest.
    return absl::OkStatus();
  }

  // With no manifest, all keys have been reported already.
  void NoteLoss(std::string begin, std::optional<std::string> end, std::string reason) {
    if (!inventory_.has_own_manifest) return;
    tree_.lost.push_back({std::move(begin), std::move(end), std::move(reason)});
  }

  absl::StatusOr<bool> IsInOrder() const {
    Manifest manifest = tree_.manifest;
    manifest.next_file_number = staging_.file_ids.next_number();
    if (!inventory_.has_own_manifest || !CheckManifest(manifest).ok()) return false;
    if (!tables_.empty() && tables_.back().is_quarantined()) return false;
    WINNOW_ASSIGN_OR_RETURN(const std::vector<Damage> misplaced, CheckTableOrder(tables_));
    return misplaced.empty();
  }

  // Tables keep every entry's sequence, so a merge orders any set of them, and drops duplicates.
  absl::Status MergeAll() {
    const std::vector<TableRef> inputs = PackIntoRuns(std::exchange(tables_, {}));
    tree_.manifest.tables.clear();
    return AddRun(MergeInput::Of(inputs, {.time = old_.time}, GatherRangeTombstones(inputs)),
                  {Standing::kMerged, TotalBytes(inputs)});
  }

  // The tables go in `place`, if that is given, and else in the one that they are written for.
  absl::Status AddRun(MergeInput input, const RunSpec& spec, std::optional<Place> place = {}) {
    CompactionStream stream(std::move(input));
    WINNOW_ASSIGN_OR_RETURN(const WrittenRun written, WriteRun(staging_, stream, spec));
    values_->AddNew(written.value_files);
    for (const ListedTable& table : written.tables) {
      WINNOW_RETURN_IF_ERROR(Add({place.value_or(table.place), table.number}));
    }
    return absl::OkStatus();
  }

  // Needs only the place and the number.
  absl::Status Add(const ListedTable& listed) {
    const Folder& folder = listed.number < tree_.first_new_number ? store_ : staging_.folder;
    TableRef table = {.standing = listed.place.standing};
    WINNOW_ASSIGN_OR_RETURN(table.table,
                            Table::OpenShared(folder.files(), folder / TableName(listed.number)));
    Manifest& manifest = tree_.manifest;
    manifest.flushed_sequence =
        std::max(manifest.flushed_sequence, table->properties().largest_sequence);
    if (Collection unsound = values_->UnsoundFilesOf(*table.table); !unsound.files.empty()) {
      return AddRun(KeepingDeletes(MergeInput::Of({&table, 1}, {.time = old_.time}, {})),
                    {.collection = std::move(unsound)}, listed.place);
    }
    manifest.tables.push_back(ListingOf(*table.table, listed.place));
    manifest.tables.back().number = listed.number;
    tables_.push_back(std::move(table));
    return absl::OkStatus();
  }

  const Folder& store_;
  const Survey& survey_;
  const Inventory& inventory_;
  const Manifest& old_;
  const TableOutput& staging_;
  RebuiltTree tree_;
  std::vector<TableRef> tables_;  // As the new manifest lists them.
  Sequence later_logs_start_ = kMaxSequence;
  std::optional<ValueRescuer> values_;
  std::vector<LostEntries> lost_;
};

}  // namespace

absl::StatusOr<RebuiltTree> RebuildTree(const Folder& store, const Survey& survey,
                                        const TableOutput& staging) {
  return TreeRebuilder(store, survey, staging).Run();
}

}  // namespace winnow
