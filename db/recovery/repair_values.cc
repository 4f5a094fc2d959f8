#include "db/recovery/repair_values.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "db/values/value_log.h"
#include "db/values/value_scan.h"
#include "table/table_check.h"
#include "util/status.h"

namespace winnow {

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

absl::StatusOr<std::vector<LogRecord>> ValueRescuer::Inline(std::span<const LogRecord> records,
                                                            uint64_t number,
                                                            std::list<std::string>& storage) {
  const auto own = files_.find(number);
  const ValueFile* file = own == files_.end() ? nullptr : own->second.opened.get();
  std::vector<LogRecord> saved;
  for (LogRecord record : records) {
    absl::StatusOr<Changes> changes = record.changes;
    if (record.changes.has_large_puts) {
      changes = file == nullptr ? DamageError(ValueFileName(number), "is missing")
                                : InlineValues(record.changes, record.first_sequence, *file,
                                               storage.emplace_back());
    }
    if (IsDamage(changes.status())) {
      ForEachChange(record.changes.encoded, 0,
                    [&](const Entry& change) { NoteLoss(change, changes.status()); });
      continue;
    }
    WINNOW_ASSIGN_OR_RETURN(record.changes, changes);
    saved.push_back(record);
  }
  return saved;
}

void ValueRescuer::NoteLoss(const Entry& change, const absl::Status& error) {
  const bool is_range = change.kind == EntryKind::kRangeDelete;
  lost_->push_back({std::string(change.key),
                    is_range ? std::string(change.value) : KeyAfter(change.key),
                    std::string(MessageOf(error))});
}

Collection ValueRescuer::UnsoundFilesOf(const Table& table) {
  Collection collection = {.on_damage = [this](const Entry& entry, const absl::Status& error) {
    NoteLoss(entry, error);
    return Collection::Loss::kDropEntry;
  }};
  for (const auto& [number, bytes] : table.properties().value_file_uses) {
    const File& file = files_[number];
    if (!file.is_sound) collection.files.emplace(number, file.opened);
  }
  return collection;
}

absl::Status ValueRescuer::SalvageEntries(std::span<const UnreadablePart> gaps,
                                          TableBuilder& builder) const {
  struct Found {
    std::string key;
    Entry entry;
    ValueAddress address;
  };
  std::vector<Found> found;
  const auto keep_if_lost = [&](const ValueRecord& record, const ValueAddress& address) {
    const Entry& entry = record.entry;
    const auto may_have_held = [&](const UnreadablePart& gap) {
      return gap.range.begin <= entry.key && entry.key < gap.range.end &&
             gap.smallest_sequence <= entry.sequence && entry.sequence <= gap.largest_sequence;
    };
    if (std::ranges::any_of(gaps, may_have_held)) {
      found.push_back({std::string(entry.key), entry, address});
    }
  };
  for (const auto& [number, file] : files_) {
    if (file.opened == nullptr) continue;
    WINNOW_RETURN_IF_ERROR(ScanValueFile(*file.opened, file.listed.bytes, keep_if_lost).status());
  }

  std::ranges::sort(found, [](const Found& a, const Found& b) {
    return std::tie(a.key, b.entry.sequence) < std::tie(b.key, a.entry.sequence);
  });
  for (Found& each : found) {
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
