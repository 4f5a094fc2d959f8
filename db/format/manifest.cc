#include "db/format/manifest.h"

#include <algorithm>
#include <set>
#include <span>

#include "db/format/file_names.h"
#include "db/format/ring.h"
#include "table/file_header.h"
#include "util/coding.h"
#include "util/hash.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr uint64_t kFlushedCode = 0;
constexpr uint64_t kQuarantinedCode = 1;
constexpr uint64_t kFirstMergedCode = 2;

uint64_t CodeOf(Place place) {
  if (place.standing == Standing::kMerged) return kFirstMergedCode + place.run;
  return place.standing == Standing::kFlushed ? kFlushedCode : kQuarantinedCode;
}

Place PlaceOf(uint64_t code) {
  if (code >= kFirstMergedCode) return Place::InMergedRun(code - kFirstMergedCode);
  return {code == kFlushedCode ? Standing::kFlushed : Standing::kQuarantined};
}

// Versions 1 and 2 give each table a level: 0 if it is flushed, 7 if it is quarantined, and between
// those one for each merged run. Level 1 has all the runs that are left over. There, a table that
// begins before the end of the one before it starts a new run.
bool PlaceByLevels(std::span<const uint64_t> levels, std::span<ListedTable> tables) {
  constexpr uint64_t kQuarantineLevel = 7;
  uint64_t run = 0;
  for (size_t i = 0; i < tables.size(); ++i) {
    if (i > 0 && levels[i - 1] > 0) {
      run += levels[i] != levels[i - 1] ||
             (levels[i] == 1 && tables[i].range.begin < tables[i - 1].range.end);
    }
    tables[i].place = levels[i] == 0                  ? Place()
                      : levels[i] == kQuarantineLevel ? Place{Standing::kQuarantined}
                                                      : Place::InMergedRun(run);
  }
  return std::ranges::is_sorted(levels) && (levels.empty() || levels.back() <= kQuarantineLevel);
}

}  // namespace

bool Manifest::ListsLog(uint64_t number) const {
  return std::ranges::binary_search(logs, number, {}, &ListedLog::number);
}

std::vector<ListedFile> Manifest::DataFiles() const {
  std::vector<ListedFile> files;
  files.reserve(tables.size() + value_files.size());
  for (const ListedTable& table : tables) files.push_back(FileOf(table));
  for (const ListedValueFile& file : value_files) files.push_back(FileOf(file));
  return files;
}

std::set<std::string> Manifest::FileNames() const {
  std::set<std::string> names;
  for (const ListedLog& log : logs) {
    names.insert(LogName(log.number));
    if (log.ring_bytes > 0) names.insert(RingName(log.number));
  }
  for (const ListedFile& file : DataFiles()) names.insert(file.name.name());
  return names;
}

std::string EncodeManifest(const Manifest& manifest) {
  std::string out =
      EncodeFileHeader(FileType::kManifest,
                       {.store = manifest.store_id, .reserved_prefix = manifest.reserved_prefix});
  AppendVarint(out, manifest.next_file_number);
  AppendVarint(out, manifest.flushed_sequence);
  AppendFixed(out, manifest.time);
  AppendVarint(out, manifest.logs.size());
  for (const ListedLog& log : manifest.logs) {
    AppendVarint(out, log.number);
    AppendFixed(out, log.identity);
    AppendVarint(out, log.closed_bytes.value_or(0));
    if (!log.closed_bytes) AppendFixed(out, log.boot);
    AppendVarint(out, log.ring_bytes);
  }
  AppendVarint(out, manifest.tables.size());
  for (const ListedTable& table : manifest.tables) {
    AppendVarint(out, CodeOf(table.place));
    AppendVarint(out, table.number);
    AppendFixed(out, table.identity);
    AppendVarint(out, table.file_bytes);
    AppendSized(out, table.range.begin);
    AppendSized(out, table.range.end);
  }
  for (const ListedValueFile& file : manifest.value_files) {
    AppendVarint(out, file.number);
    AppendFixed(out, file.identity);
    AppendVarint(out, file.bytes);
  }
  AppendFixed(out, Checksum(out));
  return out;
}

absl::StatusOr<Manifest> ParseManifest(std::string_view bytes) {
  WINNOW_ASSIGN_OR_RETURN(const FileHeader header, ParseFileHeader(FileType::kManifest, bytes));
  const std::string_view checked = bytes.substr(0, bytes.size() - sizeof(uint64_t));
  if (checked.size() < kFileHeaderBytes ||
      LoadFixed<uint64_t>(bytes.data() + checked.size()) != Checksum(checked)) {
    return absl::DataLossError("checksum mismatch: it is damaged or cut short");
  }
  Decoder in(checked.substr(kFileHeaderBytes));
  Manifest manifest = {header.id.store, in.Varint(), in.Varint(), in.Fixed<Micros>()};
  manifest.reserved_prefix = header.id.reserved_prefix;
  for (uint64_t left = in.Varint(); left > 0 && in.ok(); --left) {
    manifest.logs.push_back({in.Varint(), in.Fixed<uint64_t>()});
    if (const uint64_t closed = in.Varint(); closed != 0) {
      manifest.logs.back().closed_bytes = closed;
    } else if (header.version >= 3) {
      manifest.logs.back().boot = in.Fixed<uint64_t>();
    }
    if (header.version >= 3) manifest.logs.back().ring_bytes = in.Varint();
  }
  std::vector<uint64_t> codes;
  for (uint64_t left = in.Varint(); left > 0 && in.ok(); --left) {
    manifest.tables.push_back({PlaceOf(codes.emplace_back(in.Varint())),
                               in.Varint(),
                               in.Fixed<uint64_t>(),
                               in.Varint(),
                               {std::string(in.Sized()), std::string(in.Sized())}});
  }
  while (!in.empty()) {
    manifest.value_files.push_back({in.Varint(), in.Fixed<uint64_t>(), in.Varint()});
  }
  if (!in.finished() || (header.version < 3 && !PlaceByLevels(codes, manifest.tables))) {
    return absl::DataLossError("has malformed contents");
  }
  WINNOW_RETURN_IF_ERROR(CheckManifest(manifest));
  return manifest;
}

absl::Status CheckManifest(const Manifest& manifest) {
  if (manifest.flushed_sequence > kMaxSequence || manifest.time < 0) {
    return absl::DataLossError("has an impossible sequence or time");
  }
  std::set<uint64_t> numbers;
  const auto is_new = [&](uint64_t number) {
    return number < manifest.next_file_number && numbers.insert(number).second;
  };
  bool any_is_open = false;
  for (const ListedLog& log : manifest.logs) {
    if (!is_new(log.number) || log.number != *numbers.rbegin() ||
        (log.closed_bytes && any_is_open) ||
        (log.ring_bytes != 0 && !IsRingCapacity(log.ring_bytes))) {
      return absl::DataLossError(Cat("lists log ", log.number, " out of place"));
    }
    any_is_open = !log.closed_bytes;
  }
  const ListedTable* previous = nullptr;
  for (const ListedTable& table : manifest.tables) {
    const bool in_order =
        previous == nullptr || previous->place < table.place ||
        (previous->place == table.place &&
         (table.place.standing != Standing::kMerged || previous->range.end <= table.range.begin));
    if (!is_new(table.number) || table.range.empty() || !in_order) {
      return absl::DataLossError(Cat("lists table ", table.number, " out of place"));
    }
    previous = &table;
  }

  uint64_t least_number = 0;
  for (const ListedValueFile& file : manifest.value_files) {
    if (!(manifest.ListsLog(file.number) || is_new(file.number)) || file.number < least_number ||
        file.bytes < kFileHeaderBytes) {
      return absl::DataLossError(Cat("lists value file ", file.number, " out of place"));
    }
    least_number = file.number + 1;
  }
  return absl::OkStatus();
}

absl::StatusOr<Manifest> LoadManifest(const Folder& folder) {
  WINNOW_ASSIGN_OR_RETURN(const std::string bytes, folder.ReadFile(kManifestName));
  absl::StatusOr<Manifest> manifest = ParseManifest(bytes);
  if (!manifest.ok()) return InFile(folder.PathOf(kManifestName), manifest.status());
  return manifest;
}

absl::StatusOr<uint64_t> ReadManifestChecksum(const Folder& folder) {
  WINNOW_ASSIGN_OR_RETURN(const auto file, folder.OpenFile(kManifestName));
  WINNOW_ASSIGN_OR_RETURN(const uint64_t size, file->Size());
  char bytes[sizeof(uint64_t)];
  WINNOW_RETURN_IF_ERROR(file->ReadAt(std::max(size, sizeof bytes) - sizeof bytes, bytes));
  return LoadFixed<uint64_t>(bytes);
}

StoreOutcome StoreManifest(const Folder& folder, const Manifest& manifest) {
  if (const absl::Status broken = CheckManifest(manifest); !broken.ok()) {
    return {absl::InternalError(Cat(folder.path(), ": the new manifest ", MessageOf(broken)))};
  }
  FileSystem& files = folder.files();
  const Path staged = folder / kNewManifestName;
  const std::string bytes = EncodeManifest(manifest);
  absl::Status status = WriteSyncedFile(files, staged, bytes);
  if (absl::IsAlreadyExists(status)) {
    status = files.Remove(staged);
    if (status.ok()) status = WriteSyncedFile(files, staged, bytes);
  }
  if (!status.ok()) return {status};

  const Path current = folder / kManifestName;  // Nothing allocates after this.
  // The new files' names must be durable before the manifest that lists them can be.
  status = folder.Sync();
  if (!status.ok()) return {status, true};
  status = files.Rename(staged, current);
  if (!status.ok()) return {status, !absl::IsResourceExhausted(status)};
  status = folder.Sync();
  return {status, !status.ok()};
}

}  // namespace winnow
