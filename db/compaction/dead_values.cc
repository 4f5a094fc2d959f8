#include "db/compaction/dead_values.h"

#include <utility>

#include "db/values/value_scan.h"
#include "table/table_cursor.h"
#include "util/status.h"

namespace winnow {
namespace {

// What the tables need of each value file for the keys in `range`.
absl::StatusOr<ValueFileUses> UsesIn(const Version& version, const KeyRange& range) {
  ValueFileUses uses;
  for (const Run& run : version.runs) {
    TableCursor cursor(Overlapping(run.tables, range));
    for (cursor.Seek(range.begin); cursor.Valid() && cursor.entry().key < range.end; cursor.Next())
      AddUse(cursor.entry(), uses);
    WINNOW_RETURN_IF_ERROR(cursor.status());
  }
  return uses;
}

}  // namespace

absl::StatusOr<std::set<uint64_t>> FilesWithDeadValues(const ReadView& view,
                                                       const std::optional<KeyRange>& range) {
  std::set<uint64_t> files;
  for (const ValueFileRef& file : view.values->files()) {
    if (file.dead_bytes() > 0) files.insert(file.number());
  }
  if (!range || files.empty()) return files;

  WINNOW_ASSIGN_OR_RETURN(ValueFileUses live, UsesIn(view.tree->version(), *range));
  for (const uint64_t number : std::exchange(files, {})) {
    const ValueFile& file = *view.values->Find(number)->file;
    uint64_t bytes = 0;
    const auto count = [&](const ValueRecord& record, const ValueAddress& address) {
      if (range->begin <= record.entry.key && record.entry.key < range->end) bytes += address.bytes;
    };
    WINNOW_ASSIGN_OR_RETURN(const auto damage, ScanValueFile(file, file.size(), count));
    if (bytes > live[number] || !damage.empty()) files.insert(number);
  }
  return files;
}

}  // namespace winnow
