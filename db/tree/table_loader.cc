#include "db/tree/table_loader.h"

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "db/tree/filter_budget.h"

namespace winnow {
namespace {

// How much of the filters one call may replace.
constexpr uint64_t kFilterBytesPerReplacedByte = 32;
constexpr uint64_t kLeastReplacedBytes = 256 << 10;

struct TableMemory {
  uint64_t index_bytes = 0;
  uint64_t filter_bytes = 0;
};

TableMemory MemoryOf(const Version& version) {
  TableMemory memory;
  const auto add = [&](std::span<const TableRef> tables) {
    for (const TableRef& table : tables) {
      memory.index_bytes += table->memory_bytes() + table->properties().sample.size();
      memory.filter_bytes += table.filter_bytes() + table.range_filter_bytes();
    }
  };
  for (const Run& run : version.runs) add(run.tables);
  add(version.quarantine);
  return memory;
}

int LoadedColumns(const TableRef& table) {
  return table.filter_columns() + (table.has_hints() ? table.filter_info->hint_columns : 0);
}

}  // namespace

absl::StatusOr<TableRef> TableLoader::OpenListed(const ListedTable& listed) const {
  return Open(listed, /*is_listed=*/true);
}

absl::StatusOr<TableRef> TableLoader::OpenNew(const ListedTable& written) const {
  return Open(written, /*is_listed=*/false);
}

absl::StatusOr<TableRef> TableLoader::Open(const ListedTable& listed, bool is_listed) const {
  WINNOW_ASSIGN_OR_RETURN(Table opened,
                          Table::Open(folder_.files(), folder_ / TableName(listed.number)));
  if (mapping_) opened.Map(*mapping_);
  TableRef table = {reaper_.Track(std::move(opened), FileOf(listed).name, is_listed),
                    listed.place.standing};
  table.misses = std::make_shared<MissCount>();
  WINNOW_RETURN_IF_ERROR(NoteFilterDamage(table, Section::kFilter, ReadFilterInfo(table)));
  WINNOW_RETURN_IF_ERROR(
      NoteFilterDamage(table, Section::kRangeFilter, ReadRangeFilterInfo(table)));
  return table;
}

absl::Status TableLoader::ReadFilterInfo(TableRef& table) const {
  WINNOW_ASSIGN_OR_RETURN(const std::string block, table->ReadSection(Section::kFilter));
  if (block.empty()) return absl::OkStatus();
  const absl::StatusOr<TableFilterInfo> info = TableFilterInfo::Parse(block);
  if (info.ok()) table.filter_info = std::make_shared<const TableFilterInfo>(*info);
  return InFile(table->path(), info.status());
}

absl::Status TableLoader::ReadRangeFilterInfo(TableRef& table) const {
  if (budget_.filter_options().range_bits_per_key == 0) return absl::OkStatus();
  WINNOW_ASSIGN_OR_RETURN(const std::string block, table->ReadSection(Section::kRangeFilter));
  if (block.empty()) return absl::OkStatus();
  const absl::StatusOr<RangeFilterInfo> info = RangeFilterInfo::Parse(block);
  if (info.ok()) table.range_filter_info = *info;
  return InFile(table->path(), info.status());
}

FilterOptions TableLoader::FilterOptionsFor(const Version& version) const {
  return budget_.FilterOptionsBeside(MemoryOf(version).index_bytes);
}

bool TableLoader::LoadFilters(Version& version) const {
  const TableMemory memory = MemoryOf(version);
  const FilterOptions options = budget_.FilterOptionsBeside(memory.index_bytes);
  const std::vector<FilterDemand> demands = FilterDemands(version);
  const std::vector<int> chosen = ChooseFilterColumns(demands, options);
  const std::vector<bool> chosen_ranges = ChooseRangeFilters(demands, chosen, options);
  const std::vector<bool> chosen_hints = ChooseHints(demands, chosen, chosen_ranges, options);
  const std::vector<TableRef*> tables = version.MutableTables();
  const uint64_t most_replaced =
      std::max(memory.filter_bytes / kFilterBytesPerReplacedByte, kLeastReplacedBytes);
  uint64_t replaced = 0;
  bool is_unfinished = false;
  for (const bool narrowing : {true, false}) {
    for (size_t i = 0; i < tables.size(); ++i) {
      TableRef& table = *tables[i];
      const RibbonColumns wanted = {chosen[i],
                                    chosen_hints[i] ? table.filter_info->hint_columns : 0};
      const int before = LoadedColumns(table);
      if ((chosen[i] == table.filter_columns() && chosen_hints[i] == table.has_hints()) ||
          (wanted.total() < before) != narrowing) {
        continue;
      }
      if (before > 0 && replaced >= most_replaced) {
        is_unfinished = true;
        continue;
      }
      const uint64_t bytes = table.filter_bytes();
      const TableFilter* const old = table.filter.get();
      SetWidth(table, wanted);
      if (table.filter.get() != old || LoadedColumns(table) != before) replaced += bytes;
    }
  }
  for (size_t i = 0; i < tables.size(); ++i) {
    TableRef& table = *tables[i];
    if (!chosen_ranges[i]) {
      table.range_filter = nullptr;
    } else if (table.range_filter == nullptr) {
      NoteFilterDamage(table, Section::kRangeFilter, LoadRangeFilter(table)).IgnoreError();
    }
  }
  return is_unfinished;
}

void TableLoader::ChargeBudget(const Version& version) const noexcept {
  budget_.SetIndexBytes(MemoryOf(version).index_bytes);
}

// If a wider filter cannot be read now, the narrower one serves until the next try.
void TableLoader::SetWidth(TableRef& table, RibbonColumns columns) const {
  if (columns.total() < LoadedColumns(table)) table.filter = nullptr;
  if (columns.fingerprint == 0) return;
  NoteFilterDamage(table, Section::kFilter, LoadFilter(table, columns)).IgnoreError();
}

absl::Status TableLoader::LoadFilter(TableRef& table, RibbonColumns columns) const {
  WINNOW_ASSIGN_OR_RETURN(const std::string block, table->ReadSection(Section::kFilter));
  absl::StatusOr<TableFilter> filter = columns.hint > 0
                                           ? TableFilter::LoadWithHints(block, columns.fingerprint)
                                           : TableFilter::Load(block, columns.fingerprint);
  if (!filter.ok()) return InFile(table->path(), filter.status());
  table.filter = std::make_shared<const TableFilter>(*std::move(filter));
  return absl::OkStatus();
}

absl::Status TableLoader::LoadRangeFilter(TableRef& table) const {
  WINNOW_ASSIGN_OR_RETURN(const std::string block, table->ReadSection(Section::kRangeFilter));
  absl::StatusOr<RangeFilter> filter = RangeFilter::Load(block);
  if (!filter.ok()) return InFile(table->path(), filter.status());
  table.range_filter = std::make_shared<const RangeFilter>(*std::move(filter));
  return absl::OkStatus();
}

absl::Status TableLoader::NoteFilterDamage(TableRef& table, Section filter,
                                           const absl::Status& status) const {
  if (!absl::IsDataLoss(status) && !absl::IsUnimplemented(status)) return status;
  if (filter == Section::kRangeFilter) {
    table.range_filter_info = {};
  } else {
    table.filter = nullptr;
    table.filter_info = nullptr;
  }
  table.filter_damaged = true;
  ++counters_.damaged_filters;
  events_.Report(Event::Kind::kDamage,
                 Cat(MessageOf(status), "; reads do without the filter until it is rebuilt"),
                 status);
  return absl::OkStatus();
}

}  // namespace winnow
