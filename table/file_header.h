// The header that starts every table, log, manifest, value file and ring.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace winnow {

// New files get the latest version. Files of every version since the first are read, side by side.
inline constexpr uint32_t kFirstFormatVersion = 1;
inline constexpr uint32_t kFormatVersion = 3;
inline constexpr size_t kFileHeaderBytes = 48;
inline constexpr size_t kReservedPrefixOffset = 14;

enum class FileType : uint8_t { kTable, kLog, kManifest, kValues, kRing };

struct FileId {
  bool IsSameFile(const FileId& other) const {
    return store == other.store && number == other.number && identity == other.identity;
  }

  uint64_t store = 0;     // Random, and shared by all of a store's files.
  uint64_t number = 0;    // As in the file's name.
  uint64_t identity = 0;  // Random. It salts the file's checksums.
  // The number of the store's reserved prefix, or 0. Tables and logs have it so that Repair can do
  // without the manifest.
  uint16_t reserved_prefix = 0;
};

struct FileHeader {
  FileId id = {};
  uint32_t version = kFormatVersion;
};

// The eight bytes that start a file of this type.
std::string_view FileMagic(FileType type);

std::string EncodeFileHeader(FileType type, const FileId& id, uint32_t version = kFormatVersion);

// Parses the start of `bytes`. DataLoss if it is damaged; Unimplemented if a newer Winnow wrote it.
// The message does not name the file.
absl::StatusOr<FileHeader> ParseFileHeader(FileType type, std::string_view bytes);

// What a header says, even if it is damaged. Only a checksum that it salts can prove it right.
FileId UncheckedFileId(std::string_view bytes);

}  // namespace winnow
