#include "db/recovery/capture.h"

#include <algorithm>
#include <map>
#include <utility>

#include "db/compaction/accountant.h"
#include "db/compaction/jobs.h"
#include "db/format/file_names.h"
#include "db/tree/neighbours.h"
#include "table/table_check.h"
#include "util/status.h"

namespace winnow {

// A load's tables are in the view a moment before readers move on to its sequence. It is durable by
// then, and nothing lies between, so the capture has it.
Capture::Capture(const TableOutput& output, const ReadView& view, const Moment& moment)
    : output_(output),
      view_(view),
      moment_{.sequence = std::max(moment.sequence, view.flushed_sequence), .time = moment.time} {
  const std::vector<ListedTable> listed = view.tree->version().ListTables();
  for (size_t run = 0; run < view.tree->runs().size(); ++run) {
    for (const TableRef& table : view.tree->runs()[run])
      parts_.push_back({listed[parts_.size()], table, run});
  }
  for (const ValueFileRef& file : view.values->files()) {
    if (!file.is_logged) store_value_files_.push_back(file);
  }
}

absl::Status Capture::WriteMemtables() {
  MergeInput input = MemtableInput(view_.memtables, {.time = moment_.time});
  input.older = {[&](std::string_view key) { return view_.tree->MayHold(key, 0); },
                 [&](const KeyRange& range) { return view_.tree->Overlaps(range, 0); }};
  input.last_sequence = moment_.sequence;
  // A log's value file is still growing, so it cannot be shared.
  RunSpec spec;
  for (const ValueFileRef& file : view_.values->files()) {
    if (file.is_logged) spec.collection.files.emplace(file.number(), file.file);
  }
  CompactionStream stream(std::move(input));
  WINNOW_ASSIGN_OR_RETURN(WrittenRun written, WriteRun(output_, stream, spec));
  flushed_ = std::move(written.tables);
  new_value_files_ = std::move(written.value_files);
  return absl::OkStatus();
}

absl::Status Capture::LeaveOutDeadBytes() {
  const auto unless_damage = [](const absl::Status& status) {
    return absl::IsDataLoss(status) ? absl::OkStatus() : status;
  };
  const SpaceAccount account = Accountant(ClaimRules().fate_of)
                                   .Review(view_, {.time = moment_.time}, Accountant::Depth::kAll);
  for (size_t i = 0; i < account.tables.size(); ++i) {
    if (account.tables[i].dead_share + account.tables[i].dying_share <= 0.5) continue;
    WINNOW_RETURN_IF_ERROR(unless_damage(Purge(parts_[i], {})));
  }

  ValueFileUses uses;
  for (const Part& part : parts_) {
    if (part.table.table == nullptr) continue;
    for (const auto& [number, bytes] : part.table->properties().value_file_uses)
      uses[number] += bytes;
  }
  std::erase_if(store_value_files_,
                [&](const ValueFileRef& file) { return !uses.contains(file.number()); });
  std::set<uint64_t> files;
  for (const ValueFileRef& file : store_value_files_) {
    if (kFileHeaderBytes + 2 * uses[file.number()] < file->size()) files.insert(file.number());
  }
  return unless_damage(Collect(files));
}

absl::Status Capture::Collect(const std::set<uint64_t>& files) {
  Collection collection;
  for (const uint64_t number : files)
    collection.files.emplace(number, view_.values->Find(number)->file);
  const auto is_collected = [&](const auto& use) { return files.contains(use.first); };
  for (Part& part : parts_) {
    if (part.table.table == nullptr ||
        std::ranges::none_of(part.table->properties().value_file_uses, is_collected))
      continue;
    if (part.table.is_quarantined()) return DamageError(part.table->path(), "is quarantined");
    WINNOW_RETURN_IF_ERROR(Purge(part, collection));
  }
  std::erase_if(store_value_files_,
                [&](const ValueFileRef& file) { return files.contains(file.number()); });
  return absl::OkStatus();
}

absl::Status Capture::Purge(Part& part, const Collection& collection) {
  Neighbours neighbours(view_.tree, part.run + 1);
  MergeInput input =
      MergeInput::Of({&part.table, 1}, {.time = moment_.time}, view_.tree->range_tombstones());
  neighbours.Inform(input);
  input.is_changed_above = [&](std::string_view key, SequenceRange changes) {
    changes.newest = moment_.sequence;
    return MemtablesChange(view_, key, changes) || neighbours.ChangeAbove(key, changes);
  };
  CompactionStream stream(std::move(input));
  WINNOW_ASSIGN_OR_RETURN(const WrittenRun written,
                          WriteRun(output_, stream, {.collection = collection}));
  new_value_files_.insert(new_value_files_.end(), written.value_files.begin(),
                          written.value_files.end());

  const Folder& folder = output_.folder;
  if (std::exchange(part.is_new, true))
    WINNOW_RETURN_IF_ERROR(folder.Remove(TableName(part.listed.number)));
  part.table = {};
  if (written.tables.empty()) return absl::OkStatus();
  WINNOW_ASSIGN_OR_RETURN(
      part.table.table,
      Table::OpenShared(folder.files(), folder / TableName(written.tables.front().number)));
  part.listed = ListingOf(*part.table.table, part.listed.place);
  return absl::OkStatus();
}

std::vector<TableRef> Capture::store_tables() const {
  std::vector<TableRef> tables;
  for (const Part& part : parts_) {
    if (!part.is_new) tables.push_back(part.table);
  }
  return tables;
}

Manifest Capture::manifest() const {
  Manifest manifest = {.store_id = output_.file_ids.store_id(),
                       .next_file_number = output_.file_ids.next_number(),
                       .flushed_sequence = moment_.sequence,
                       .time = moment_.time,
                       .tables = flushed_,
                       .reserved_prefix = view_.reserved.number()};
  for (const Part& part : parts_) {
    if (part.table.table != nullptr) manifest.tables.push_back(part.listed);
  }
  for (const ValueFileRef& file : store_value_files_)
    manifest.value_files.push_back(file.listing());
  manifest.value_files.insert(manifest.value_files.end(), new_value_files_.begin(),
                              new_value_files_.end());
  return manifest;
}

}  // namespace winnow
