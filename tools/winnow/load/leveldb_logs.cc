#include "tools/winnow/load/leveldb_logs.h"

#ifdef WINNOW_HAVE_LEVELDB

#include <isa-l/crc.h>
#include <leveldb/dumpfile.h>
#include <leveldb/env.h>

#include <bit>
#include <charconv>
#include <cstdint>

#include "absl/strings/str_format.h"
#include "util/coding.h"
#include "util/folder.h"

namespace winnow::tools {
namespace {

// A log is made of blocks, and no record crosses from one to the next. A record's header holds a
// checksum of its type and data (4 bytes), the length of its data (2) and its type (1, from 1 to
// 4).
constexpr size_t kLogBlockBytes = 32768;
constexpr size_t kLogHeaderBytes = 7;

size_t RecordBytes(std::string_view record) {
  return kLogHeaderBytes + LoadFixed<uint16_t>(record.data() + 4);
}

bool StartsWithRecord(std::string_view bytes) {
  return bytes.size() >= kLogHeaderBytes && bytes[6] >= 1 && bytes[6] <= 4 &&
         RecordBytes(bytes) <= bytes.size();
}

// Whether the checksum of `record`, a masked CRC-32C, is right for any length that fits.
bool ChecksumFitsSomeLength(std::string_view record) {
  if (record.size() < kLogHeaderBytes) return false;
  const uint32_t wanted = ~std::rotl(LoadFixed<uint32_t>(record.data()) - 0xa282ead8, 15);
  uint32_t crc = ~0U;
  for (uint8_t byte : record.substr(kLogHeaderBytes - 1)) {
    crc = crc32_iscsi(&byte, 1, crc);
    if (crc == wanted) return true;
  }
  return false;
}

// `rest` runs from a bad header to the end of its block. A crash would have left nothing whole.
bool HoldsIntactRecord(std::string_view rest) {
  if (ChecksumFitsSomeLength(rest)) return true;
  for (; !rest.empty(); rest.remove_prefix(1)) {
    if (StartsWithRecord(rest) && ChecksumFitsSomeLength(rest.substr(0, RecordBytes(rest)))) {
      return true;
    }
  }
  return false;
}

// LevelDB takes a length that runs past the end of the file for a crash, and a header of zeros for
// unused space. Either way it drops the rest of the block.
absl::Status CheckHeaders(const Folder& folder, const std::string& name,
                          std::vector<std::string>* warnings) {
  WINNOW_ASSIGN_OR_RETURN(const std::string log, folder.ReadFile(name));
  for (size_t start = 0; start < log.size(); start += kLogBlockBytes) {
    std::string_view rest = std::string_view{log}.substr(start, kLogBlockBytes);
    while (StartsWithRecord(rest)) rest.remove_prefix(RecordBytes(rest));
    if (rest.find_first_not_of('\0') == std::string_view::npos) continue;
    const std::string place = Cat(name, ": the record at offset ", rest.data() - log.data());
    if (HoldsIntactRecord(rest)) {
      return absl::DataLossError(Cat(place, " has a damaged header, which hides intact writes"));
    }
    warnings->push_back(Cat(place, " is incomplete, as after a crash, and is left out"));
  }
  return absl::OkStatus();
}

// LevelDB's only public view of a manifest is as text, which this receives one edit at a time.
class LogNumberFinder final : public leveldb::WritableFile {
 public:
  leveldb::Status Append(const leveldb::Slice& data) override {
    constexpr std::string_view kLabel = "\n  LogNumber: ";
    const std::string_view text(data.data(), data.size());
    if (const size_t at = text.find(kLabel); at != std::string_view::npos) {
      std::from_chars(text.data() + at + kLabel.size(), text.data() + text.size(), log_number);
    }
    return {};
  }
  leveldb::Status Close() override { return {}; }
  leveldb::Status Flush() override { return {}; }
  leveldb::Status Sync() override { return {}; }

  uint64_t log_number = 0;  // The first log that is not yet in tables, or 0 for none.
};

}  // namespace

absl::StatusOr<std::vector<std::string>> CheckLevelDbLogs(const std::string& directory) {
  WINNOW_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(PosixFileSystem(), directory));
  WINNOW_ASSIGN_OR_RETURN(std::string manifest, folder.ReadFile("CURRENT"));
  manifest = manifest.substr(0, manifest.find('\n'));
  std::vector<std::string> warnings;
  WINNOW_RETURN_IF_ERROR(CheckHeaders(folder, manifest, &warnings));

  LogNumberFinder finder;
  const leveldb::Status read = DumpFile(leveldb::Env::Default(), folder.PathOf(manifest), &finder);
  if (!read.ok()) return absl::UnavailableError(read.ToString());
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder.List());
  bool found = finder.log_number == 0;
  for (const std::string& name : names) {
    uint64_t number = 0;
    const char* extension = std::from_chars(name.data(), name.data() + name.size(), number).ptr;
    if (extension != std::string_view(".log") || number < finder.log_number) continue;
    found = found || number == finder.log_number;
    WINNOW_RETURN_IF_ERROR(CheckHeaders(folder, name, &warnings));
  }
  if (found) return warnings;
  return absl::DataLossError(absl::StrFormat(
      "%06d.log, which %s names, is missing with the newest writes; to import the rest, "
      "make an empty file of that name",
      finder.log_number, manifest));
}

}  // namespace winnow::tools

#endif
