#include "db/backup/file_copy.h"

#include <string>

#include "db/format/file_names.h"
#include "db/recovery/recovery.h"
#include "db/values/value_scan.h"
#include "table/block_reader.h"
#include "table/table.h"
#include "table/table_check.h"
#include "util/status.h"

namespace winnow {
namespace {

absl::StatusOr<Table> OpenCopy(const Folder& folder, std::string_view name,
                               const ListedTable& listed, uint64_t store_id) {
  absl::StatusOr<Table> table = Table::Open(folder.files(), folder / name);
  WINNOW_RETURN_IF_ERROR(ListedFileError(table.status(), folder.PathOf(name)));
  WINNOW_RETURN_IF_ERROR(CheckListedTable(*table, listed, store_id));
  return table;
}

absl::Status CheckCopy(const Folder& folder, std::string_view name, const ListedTable& listed,
                       uint64_t store_id) {
  WINNOW_ASSIGN_OR_RETURN(const Table table, OpenCopy(folder, name, listed, store_id));
  WINNOW_ASSIGN_OR_RETURN(const TableCheck check, CheckTable(table));
  for (const TableDamage& damage : check.damage) {
    // A filter of a kind that this version does not know has still passed its checksum.
    if (!absl::IsUnimplemented(damage.error)) return damage.error;
  }
  return absl::OkStatus();
}

// Every byte of a value file is under a checksum, and there is nothing more to check.
absl::Status CheckCopy(const Folder& folder, std::string_view name, const ListedValueFile& listed,
                       uint64_t store_id) {
  return CheckChecksums(folder, name, listed, store_id);
}

template <typename Listed>
absl::Status CopyAndCheck(const ReadableFile& source, std::string_view source_path,
                          const Folder& folder, const Listed& listed, uint64_t store_id) {
  const std::string name = FileOf(listed).name.name();
  WINNOW_RETURN_IF_ERROR(CopyFile(folder.files(), source, folder / name));
  // The copy is checked, not the source, so that the bytes that pass are the bytes that are kept.
  absl::Status status = CheckCopy(folder, name, listed, store_id);
  if (!absl::IsDataLoss(status)) return status;
  return InFile(source_path, WithContext("gave a damaged copy", status));
}

}  // namespace

absl::Status CopyChecked(const ReadableFile& source, std::string_view source_path,
                         const Folder& folder, const ListedTable& listed, uint64_t store_id) {
  return CopyAndCheck(source, source_path, folder, listed, store_id);
}

absl::Status CopyChecked(const ReadableFile& source, std::string_view source_path,
                         const Folder& folder, const ListedValueFile& listed, uint64_t store_id) {
  return CopyAndCheck(source, source_path, folder, listed, store_id);
}

absl::Status CheckChecksums(const Folder& folder, std::string_view name,
                            const ListedValueFile& listed, uint64_t store_id) {
  const auto file = ValueFile::Open(folder.files(), folder / name, listed, store_id);
  WINNOW_RETURN_IF_ERROR(ListedFileError(file.status(), folder.PathOf(name)));
  WINNOW_ASSIGN_OR_RETURN(const auto damage, CheckValueFile(*file, listed.bytes));
  return damage.empty() ? absl::OkStatus() : damage.front();
}

absl::Status CheckChecksums(const Folder& folder, std::string_view name, const ListedTable& listed,
                            uint64_t store_id) {
  WINNOW_ASSIGN_OR_RETURN(const Table table, OpenCopy(folder, name, listed, store_id));
  for (const SectionDirectory::Item& item : table.sections().items) {
    const bool was_checked = IsKnownSection(item.section) && !IsFilterSection(item.section);
    if (!was_checked) WINNOW_RETURN_IF_ERROR(table.ReadSection(item.section).status());
  }
  WINNOW_RETURN_IF_ERROR(table.CheckSpareSymbols());
  BlockReader reader;
  for (size_t block = 0; block < table.index().block_count; ++block) {
    WINNOW_RETURN_IF_ERROR(reader.Read(table, block, BlockReader::Access::kForwardScan).status());
  }
  return absl::OkStatus();
}

}  // namespace winnow
