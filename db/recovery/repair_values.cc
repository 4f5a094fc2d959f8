#include "db/recovery/repair_values.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "db/values/value_log.h"
#include "db/values/value_scan.h"
#include "table/block_reader.h"
#include "table/table_check.h"
#include "util/status.h"

namespace winnow {

namespace {

struct FoundValue {
  std::string key;
  Entry entry;
  ValueAddress address;
};

bool AnyTableHas(std::span<const TableRef> tables, const Entry& entry) {
  BlockReader blocks;
  return std::ranges::any_of(tables, [&](const TableRef& table) {
    Entry found;
    return table->range().begin <= entry.key && entry.key < table->range().end &&
           blocks.Find(*table.table, entry.key, entry.sequence, found).value_or(Match::kNone) ==
               Match::kFound &&
           found.sequence == entry.sequence;
  });
}

// A value that was deleted or overwritten looks just like a live one. So the records that fit the
// gaps count only if they add up to the very bytes that are missing, and so are all live.
absl::Status FindLostValues(const ValueFile& file, uint64_t file_bytes, const LostEntries& lost,
                            std::span<const TableRef> saved, std::vector<FoundValue>& found) {
  const size_t found_before = found.size();
  uint64_t bytes = 0;
  const auto keep_if_lost = [&](const ValueRecord& record, const ValueAddress& address) {
    const Entry& entry = record.entry;
    const auto holds = [&](const KeyRange& gap) {
      return gap.begin <= entry.key && entry.key < gap.end;
    };
    if (!lost.sequences.Contains(entry.sequence) || std::ranges::none_of(lost.gaps, holds) ||
        AnyTableHas(saved, entry)) {
      return;
    }
    found.push_back({std::string(entry.key), entry, address});
    bytes += address.bytes;
  };
  WINNOW_ASSIGN_OR_RETURN(const auto damage, ScanValueFile(file, file_bytes, keep_if_lost));
  if (!damage.empty() || bytes != lost.uses.at(file.id().number)) found.resize(found_before);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ValueRescuer> ValueRescuer::Create(const Folder& store, const Survey& survey,
                                                  std::vector<LostRange>& lost) {
  const Manifest& manifest = survey.inventory.manifest;
  ValueRescuer rescuer(lost);
  for (const ListedValueFile& listed : manifest.value_files) {
    const NumberedFile name = FileOf(listed).name;
    File& file = rescuer.files_[listed.number];
    file = {listed, nullptr, !survey.IsDamaged(store.PathOf(name.name()))};
    const std::optional<NumberedFile> source = survey.inventory.Find(name, listed.identity);
    if (!source) continue;
    WINNOW_ASSIGN_OR_RETURN(ValueFile opened,
                            ValueFile::OpenAs(store.files(), store / source->name(),
                                              {manifest.store_id, listed.number, listed.identity}));
    file.opened = std::make_shared<const ValueFile>(std::move(opened));
  }
  return rescuer;
}

absl::Status ValueRescuer::DropTornBatches(std::vector<LogRecord>& records, uint64_t number,
                                           uint64_t sound_bytes) {
  const ValueFile* file = files_[number].opened.get();
  for (const LogRecord& record : std::exchange(records, {})) {
    absl::Status status;
    if (record.changes.has_large_puts && record.end > sound_bytes) {
      status = file == nullptr ? DamageError(ValueFileName(number), "is missing")
                               : CheckValues(record.changes, record.first_sequence, *file);
    }
    if (!IsDamage(status)) {
      WINNOW_RETURN_IF_ERROR(status);
      records.push_back(record);
      continue;
    }
    ForEachChange(record.changes.encoded, 0,
                  [&](const Entry& change) { NoteLoss(change, status); });
  }
  return absl::OkStatus();
}

void ValueRescuer::NoteLoss(const Entry& change, const absl::Status& error) {
  const bool is_range = change.kind == EntryKind::kRangeDelete;
  lost_->push_back({std::string(change.key),
                    is_range ? std::string(change.value) : KeyAfter(change.key),
                    std::string(MessageOf(error))});
}

Collection ValueRescuer::DeletingLostKeys() {
  return {.on_damage = [this](const Entry& entry, const absl::Status& error) {
    NoteLoss(entry, error);
    return Collection::Loss::kDeleteKey;
  }};
}

Collection ValueRescuer::FileOfLog(uint64_t number) {
  Collection collection = DeletingLostKeys();
  collection.files.emplace(number, files_[number].opened);
  return collection;
}

Collection ValueRescuer::UnsoundFilesOf(const Table& table) {
  Collection collection = DeletingLostKeys();
  for (const auto& [number, bytes] : table.properties().value_file_uses) {
    const File& file = files_[number];
    if (!file.is_sound) collection.files.emplace(number, file.opened);
  }
  return collection;
}

absl::Status ValueRescuer::SalvageEntries(std::span<const LostEntries> lost,
                                          std::span<const TableRef> saved,
                                          TableBuilder& builder) const {
  std::vector<FoundValue> found;
  for (const LostEntries& entries : lost) {
    for (const auto& [number, bytes] : entries.uses) {
      const auto file = files_.find(number);
      if (bytes == 0 || file == files_.end() || file->second.opened == nullptr) continue;
      WINNOW_RETURN_IF_ERROR(
          FindLostValues(*file->second.opened, file->second.listed.bytes, entries, saved, found));
    }
  }
  std::ranges::sort(found, [](const FoundValue& a, const FoundValue& b) {
    return std::tie(a.key, b.entry.sequence) < std::tie(b.key, a.entry.sequence);
  });
  for (FoundValue& each : found) {
    if (builder.key_count() > 0 && builder.last_key() == each.key) continue;
    each.entry.key = each.key;
    WINNOW_RETURN_IF_ERROR(builder.Add(WithAddress(each.entry, each.address.Encode())));
  }
  return absl::OkStatus();
}

void ValueRescuer::AddNew(std::span<const ListedValueFile> files) {
  for (const ListedValueFile& listed : files) files_[listed.number] = {listed, nullptr, true};
}

std::vector<ListedValueFile> ValueRescuer::FilesOf(std::span<const TableRef> tables) const {
  std::set<uint64_t> numbers;
  for (const TableRef& table : tables) {
    for (const auto& use : table->properties().value_file_uses) numbers.insert(use.first);
  }
  std::vector<ListedValueFile> listed;
  listed.reserve(numbers.size());
  for (const uint64_t number : numbers) listed.push_back(files_.at(number).listed);
  return listed;
}

}  // namespace winnow
