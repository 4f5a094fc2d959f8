#include "db/tree/table_loader.h"

#include <memory>
#include <string>
#include <vector>

#include "db/tree/filter_budget.h"

namespace winnow {

absl::StatusOr<TableRef> TableLoader::OpenListed(const ListedTable& listed) const {
  return Open(listed, /*is_listed=*/true);
}

absl::StatusOr<TableRef> TableLoader::OpenNew(const ListedTable& written) const {
  return Open(written, /*is_listed=*/false);
}

absl::StatusOr<TableRef> TableLoader::Open(const ListedTable& listed, bool is_listed) const {
  WINNOW_ASSIGN_OR_RETURN(Table opened,
                          Table::Open(folder_.files(), folder_ / TableName(listed.number)));
  TableRef table = {reaper_.Track(std::move(opened), is_listed), listed.level};
  WINNOW_RETURN_IF_ERROR(NoteFilterDamage(table, ReadFilterInfo(table)));
  return table;
}

absl::Status TableLoader::ReadFilterInfo(TableRef& table) const {
  WINNOW_ASSIGN_OR_RETURN(const std::string block, table->ReadSection(Section::kFilter));
  if (block.empty()) return absl::OkStatus();
  const absl::StatusOr<TableFilterInfo> info = TableFilterInfo::Parse(block);
  if (info.ok()) table.filter_info = std::make_shared<const TableFilterInfo>(*info);
  return WithContext(table->path(), info.status());
}

void TableLoader::LoadFilters(Version& version) const {
  const std::vector<int> chosen = ChooseFilterColumns(FilterDemands(version), options_);
  auto next = chosen.begin();
  for (std::vector<TableRef>& level : version.levels) {
    for (TableRef& table : level) {
      const int columns = *next++;
      if (columns == table.filter_columns()) continue;
      // If a wider filter cannot be read now, the narrower one serves until the next try.
      if (columns < table.filter_columns()) table.filter = nullptr;
      if (columns > 0) NoteFilterDamage(table, LoadFilter(table, columns)).IgnoreError();
    }
  }
}

absl::Status TableLoader::LoadFilter(TableRef& table, int columns) const {
  WINNOW_ASSIGN_OR_RETURN(const std::string block, table->ReadSection(Section::kFilter));
  absl::StatusOr<TableFilter> filter = TableFilter::Load(block, columns);
  if (!filter.ok()) return WithContext(table->path(), filter.status());
  table.filter = std::make_shared<const TableFilter>(*std::move(filter));
  return absl::OkStatus();
}

absl::Status TableLoader::NoteFilterDamage(TableRef& table, const absl::Status& status) const {
  if (!absl::IsDataLoss(status) && !absl::IsUnimplemented(status)) return status;
  table = {.table = table.table, .level = table.level, .filter_damaged = true};
  ++counters_.damaged_filters;
  events_.Report(Event::Kind::kDamage,
                 Cat(MessageOf(status), "; reads do without the filter until it is rebuilt"),
                 status);
  return absl::OkStatus();
}

}  // namespace winnow
