#include "db/tree/version.h"

#include <algorithm>
#include <utility>

#include "db/format/file_names.h"
#include "util/status.h"

namespace winnow {

absl::StatusOr<std::shared_ptr<const StoredTable>> StoredTable::Open(StoreContext& context,
                                                                     uint64_t number) {
  WINNOW_ASSIGN_OR_RETURN(Table opened,
                          Table::Open(*context.files, TablePath(context.directory, number)));
  auto table = std::make_shared<StoredTable>(std::move(opened), context.reaper);
  const absl::StatusOr<std::string> block = table->ReadSection(Section::kFilter);
  if (!block.ok()) {
    if (!table->NoteFilterDamage(context, block.status())) return block.status();
  } else if (!block->empty()) {
    const absl::StatusOr<TableFilterInfo> info = TableFilterInfo::Parse(*block);
    if (info.ok()) table->filter_info_ = *info;
    table->NoteFilterDamage(context, WithContext(table->path(), info.status()));
  }
  return table;
}

StoredTable::~StoredTable() {
  if (dead_) reaper_->Remove(path());
}

std::shared_ptr<const TableFilter> StoredTable::LoadFilter(StoreContext& context,
                                                           int columns) const {
  const absl::StatusOr<std::string> block = ReadSection(Section::kFilter);
  if (!block.ok()) {
    NoteFilterDamage(context, block.status());
    return nullptr;
  }
  absl::StatusOr<TableFilter> filter = TableFilter::Load(*block, columns);
  if (filter.ok()) return std::make_shared<const TableFilter>(*std::move(filter));
  NoteFilterDamage(context, WithContext(path(), filter.status()));
  return nullptr;
}

bool StoredTable::NoteFilterDamage(StoreContext& context, const absl::Status& status) const {
  if (!absl::IsDataLoss(status) && !absl::IsUnimplemented(status)) return false;
  filter_damaged_ = true;
  ++context.counters.damaged_filters;
  context.Report(Event::Kind::kDamage,
                 Cat(MessageOf(status), "; reads do without the filter until it is rebuilt"),
                 status);
  return true;
}

double TableRef::FalsePositiveRate() const {
  const TableFilterInfo* info = table->filter_info();
  return info == nullptr ? 1 : info->FalsePositiveRate(filter_columns());
}

std::span<const TableRef> SortedTables::Overlapping(const KeyRange& range) const {
  if (range.empty()) return {};
  const auto first = std::partition_point(tables.begin(), tables.end(), [&](const TableRef& table) {
    return table->range().end <= range.begin;
  });
  return {first, std::partition_point(first, tables.end(), [&](const TableRef& table) {
            return table->range().begin < range.end;
          })};
}

std::vector<SortedTables> Version::Runs() const {
  std::vector<SortedTables> runs;
  for (const TableRef& table : levels[0]) runs.push_back({0, {&table, 1}});
  for (size_t level = 1; level < kLevelCount; ++level) {
    if (!levels[level].empty()) runs.push_back(Run(level));
  }
  return runs;
}

std::vector<ListedTable> Version::ListTables() const {
  std::vector<ListedTable> listed;
  for (size_t level = 0; level < kLevelCount; ++level) {
    for (const TableRef& table : levels[level]) {
      listed.push_back(
          {level, table->id().number, table->id().identity, table->file_bytes(), table->range()});
    }
  }
  return listed;
}

uint64_t Version::KeyCount() const {
  uint64_t keys = 0;
  for (const std::vector<TableRef>& level : levels) {
    for (const TableRef& table : level) keys += table->properties().keys;
  }
  return keys;
}

uint64_t TotalBytes(std::span<const TableRef> tables) {
  uint64_t bytes = 0;
  for (const TableRef& table : tables) bytes += table->file_bytes();
  return bytes;
}

KeyRange TotalRange(std::span<const TableRef> tables) {
  KeyRange range;
  for (const TableRef& table : tables) range.Cover(table->range());
  return range;
}

double ShareInRange(const Table& table, const KeyRange& range) {
  if (!range.Overlaps(table.range())) return 0;
  const SortedKeys& limits = table.index().limits;
  if (limits.size() == 0) return 1;
  // An edge inside the table counts as the middle of its block.
  const auto blocks = static_cast<double>(limits.size());
  const auto position = [&](const std::string& key) {
    if (key <= table.range().begin) return 0.0;
    if (key >= table.range().end) return blocks;
    return std::min(static_cast<double>(limits.LowerBound(key)) + 0.5, blocks);
  };
  return (position(range.end) - position(range.begin)) / blocks;
}

}  // namespace winnow
