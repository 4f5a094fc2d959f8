#include "db/values/value_file.h"

#include "db/format/file_names.h"
#include "table/value_address.h"
#include "util/status.h"

namespace winnow {

absl::StatusOr<ValueFile> ValueFile::OpenAs(FileSystem& files, const Path& path, const FileId& id) {
  WINNOW_ASSIGN_OR_RETURN(auto file, files.OpenFile(path));
  WINNOW_ASSIGN_OR_RETURN(const uint64_t size, file->Size());
  return ValueFile(std::move(file), id, path.text(), size);
}

absl::StatusOr<ValueFile> ValueFile::Open(FileSystem& files, const Path& path,
                                          const ListedValueFile& listed, uint64_t store_id) {
  WINNOW_ASSIGN_OR_RETURN(ValueFile file,
                          OpenAs(files, path, {store_id, listed.number, listed.identity}));
  char bytes[kFileHeaderBytes];
  WINNOW_RETURN_IF_ERROR(file.ReadAt(0, bytes));
  const auto header = ParseFileHeader(FileType::kValues, {bytes, sizeof bytes});
  WINNOW_RETURN_IF_ERROR(InFile(file.path(), header.status()));
  if (!header->id.IsSameFile(file.id())) {
    return DamageError(file.path(), "is not the value file that the manifest lists");
  }
  WINNOW_RETURN_IF_ERROR(file.CheckSize(listed.bytes));
  return file;
}

absl::Status ValueFile::CheckSize(uint64_t bytes) const {
  if (size() >= bytes) return absl::OkStatus();
  return DamageError(path_, "is cut short: it has ", size(), " of its ", bytes, " bytes");
}

absl::StatusOr<ValueRecord> ValueFile::ReadRecord(const Entry& entry, Scratch& buffer) const {
  const ValueAddress address = ValueAddress::Of(entry);
  WINNOW_RETURN_IF_ERROR(CheckSize(address.end()));
  const std::span<char> bytes = buffer.Take(address.bytes);
  WINNOW_RETURN_IF_ERROR(ReadAt(address.offset, bytes));
  const std::optional<ValueRecord> record =
      ParseValueRecord({bytes.data(), bytes.size()}, id_.identity, address.offset);
  if (!record || record->entry.sequence != entry.sequence || record->entry.key != entry.key) {
    return DamagedValueError(address.offset);
  }
  return *record;
}

absl::Status ValueFile::DamagedValueError(uint64_t offset) const {
  return DamageError(path_, "the value at offset ", offset, " is damaged");
}

absl::StatusOr<std::string_view> ValueReader::Read(const ValueFile& file, const Entry& entry) {
  WINNOW_ASSIGN_OR_RETURN(const ValueRecord record, file.ReadRecord(entry, stored_));
  if (record.value.compression == Compression::kNone) return record.value.bytes;
  if (const std::optional<size_t> size = UncompressedSize(record.value)) {
    const std::span<char> value = uncompressed_.Take(*size);
    if (Uncompress(record.value, value)) return std::string_view(value.data(), value.size());
  }
  return file.DamagedValueError(ValueAddress::Of(entry).offset);
}

void ValueReader::Release() {
  constexpr size_t kKeptBytes = size_t{256} << 10;
  stored_.Trim(kKeptBytes);
  uncompressed_.Trim(kKeptBytes);
}

ValueFileLoader::Opened ValueFileLoader::Open(const ListedValueFile& listed, uint64_t store_id,
                                              bool is_listed) const {
  const NumberedFile name = {FileType::kValues, listed.number};
  WINNOW_ASSIGN_OR_RETURN(
      ValueFile file, ValueFile::Open(folder_.files(), folder_ / name.name(), listed, store_id));
  return reaper_.Track(std::move(file), name, is_listed);
}

}  // namespace winnow
