#include "tools/sstdump/large_values.h"

#include <filesystem>
#include <utility>

#include "db/format/file_names.h"
#include "table/value_address.h"
#include "util/file_system.h"
#include "util/status.h"

namespace winnow::tools::sstdump {
namespace {

constexpr size_t kMostOpenFiles = 256;

// No manifest is at hand to give the file's identity, so its header does.
absl::StatusOr<ValueFile> OpenValueFile(const std::string& path) {
  WINNOW_ASSIGN_OR_RETURN(const auto file, PosixFileSystem()->OpenFile(path));
  char header[kFileHeaderBytes];
  WINNOW_RETURN_IF_ERROR(file->ReadAt(0, header));
  return ValueFile::OpenAs(*PosixFileSystem(), path, UncheckedFileId({header, sizeof header}));
}

}  // namespace

absl::StatusOr<WholeEntry> LargeValueReader::Read(const Table& table, const Entry& entry) {
  if (!IsLarge(entry.kind)) return WholeEntry{entry};
  std::string name = ValueFileName(ValueAddress::Of(entry).file);
  const std::string path = std::filesystem::path(table.path()).replace_filename(name);
  if (!files_.contains(path)) {
    if (files_.size() == kMostOpenFiles) files_.clear();
    absl::StatusOr<ValueFile> file = OpenValueFile(path);
    if (absl::IsNotFound(file.status())) {
      return DamageError(path, "is missing, and has values of ", table.path());
    }
    WINNOW_RETURN_IF_ERROR(file.status());
    files_.emplace(path, *std::move(file));
  }
  WINNOW_ASSIGN_OR_RETURN(const std::string_view value, reader_.Read(files_.at(path), entry));
  return WholeEntry{WithValue(entry, value), std::move(name)};
}

}  // namespace winnow::tools::sstdump
