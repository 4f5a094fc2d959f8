#include "db/recovery/recovery.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "db/format/file_names.h"
#include "db/format/log.h"
#include "util/status.h"

namespace winnow {
namespace {

// Kept between a reader's attempts, so that each has less to do than the last.
using OpenTables = std::map<uint64_t, std::shared_ptr<const StoredTable>>;

constexpr int kMostReadOnlyAttempts = 1000;

absl::Status OpenListedTables(StoreContext& context, const Manifest& manifest, OpenTables& open,
                              Version& version) {
  for (const ListedTable& listed : manifest.tables) {
    std::shared_ptr<const StoredTable>& table = open[listed.number];
    if (table == nullptr) {
      auto opened = StoredTable::Open(context, listed.number);
      if (!opened.ok()) {
        return ListedFileError(opened.status(), TablePath(context.directory, listed.number));
      }
      table = *std::move(opened);
    }
    WINNOW_RETURN_IF_ERROR(CheckListedTable(*table, listed, manifest.store_id));
    version.levels[listed.level].push_back({table});
  }
  return absl::OkStatus();
}

absl::Status ReplayLog(std::string_view bytes, const std::string& path, const FileId& id,
                       std::optional<uint64_t> closed_bytes, Recovered& recovered) {
  WINNOW_ASSIGN_OR_RETURN(const LogContents contents, ParseLog(bytes, id, closed_bytes));
  size_t room = 0;
  for (const LogRecord& record : contents.records) room += Memtable::RoomFor(record.changes);
  WINNOW_ASSIGN_OR_RETURN(std::shared_ptr<Memtable> memtable, Memtable::Create(0, room));
  for (const LogRecord& record : contents.records) {
    if (record.first_sequence != recovered.last_sequence + 1) {
      return absl::DataLossError(
          Cat("the record at offset ", record.offset, " does not follow the one before it"));
    }
    memtable->Apply(record.changes, record.first_sequence);
    recovered.last_sequence += record.changes.count;
  }
  std::vector<LoggedMemtable>& memtables = recovered.state.memtables;
  memtables.insert(memtables.begin(), {std::move(memtable), id.number});
  if (contents.dropped_bytes > 0) {
    recovered.dropped_tail = {path, bytes.size() - contents.dropped_bytes, contents.dropped_bytes,
                              contents.dropped_records};
  }
  return absl::OkStatus();
}

absl::StatusOr<Recovered> LoadListedFiles(StoreContext& context, const Manifest& manifest,
                                          OpenTables& open) {
  // Logs are the first files that a live writer removes, so they are opened first.
  std::vector<std::unique_ptr<ReadableFile>> logs;
  for (const ListedLog& log : manifest.logs) {
    const std::string path = LogPath(context.directory, log.number);
    auto file = context.files->OpenFile(path);
    if (!file.ok()) return ListedFileError(file.status(), path);
    logs.push_back(*std::move(file));
  }
  Recovered recovered = {.last_sequence = manifest.flushed_sequence};
  recovered.state = {.flushed_sequence = manifest.flushed_sequence, .logs = manifest.logs};
  WINNOW_RETURN_IF_ERROR(OpenListedTables(context, manifest, open, recovered.state.version));
  for (size_t i = 0; i < logs.size(); ++i) {
    const ListedLog& log = manifest.logs[i];
    const std::string path = LogPath(context.directory, log.number);
    WINNOW_ASSIGN_OR_RETURN(const std::string bytes, ReadWholeFile(*logs[i]));
    const FileId id = {manifest.store_id, log.number, log.identity};
    WINNOW_RETURN_IF_ERROR(
        WithContext(path, ReplayLog(bytes, path, id, log.closed_bytes, recovered)));
  }
  return recovered;
}

// Whether an unlisted file is this store's own: it has the store's header, or a crash left it with
// only part of one, or with zeros.
bool IsOwnFile(const ReadableFile& file, const NumberedFile& name, uint64_t store_id) {
  std::string header(std::min(file.Size().value_or(kFileHeaderBytes), kFileHeaderBytes), '\0');
  if (!file.ReadAt(0, header).ok()) return false;
  constexpr size_t kBytesBeforeIdentity = 32;
  const std::string expected = EncodeFileHeader(name.type, {store_id, name.number});
  header.resize(std::min(header.size(), kBytesBeforeIdentity));
  header.erase(header.find_last_not_of('\0') + 1);
  return expected.starts_with(header);
}

// Finds what a crash left behind, and raises `next_number` above every name in the folder.
absl::Status FindLeftovers(StoreContext& context, const Manifest& manifest, uint64_t& next_number,
                           std::vector<std::string>& leftovers) {
  std::set<std::string> listed;
  for (const ListedLog& log : manifest.logs) listed.insert(LogPath(context.directory, log.number));
  for (const ListedTable& table : manifest.tables) {
    listed.insert(TablePath(context.directory, table.number));
  }
  WINNOW_ASSIGN_OR_RETURN(const auto names, context.files->List(context.directory));
  for (const std::string& name : names) {
    const std::optional<NumberedFile> file = NumberedFile::Parse(name);
    if (!file) continue;
    next_number = std::max(next_number, file->number + 1);
    const std::string path = file->PathIn(context.directory);
    if (listed.contains(path)) continue;
    const auto opened = context.files->OpenFile(path);
    if (!opened.ok() || !IsOwnFile(**opened, *file, manifest.store_id)) continue;
    // A log takes no record until a manifest lists it, so no crash leaves one like this.
    if (file->type == FileType::kLog && file->number >= manifest.next_file_number &&
        (*opened)->Size().value_or(0) > kFileHeaderBytes) {
      return absl::DataLossError(Cat(PathIn(context.directory, kManifestName),
                                     ": is out of date: ", name, " was written after it"));
    }
    leftovers.push_back(path);
  }
  return absl::OkStatus();
}

absl::StatusOr<Recovered> WithEmptyMemtable(StoreContext& context, Recovered recovered) {
  const size_t bytes = context.options.read_only ? 0 : context.options.write_buffer_size;
  WINNOW_ASSIGN_OR_RETURN(recovered.memtable, Memtable::Create(bytes, 0));
  std::vector<LoggedMemtable>& memtables = recovered.state.memtables;
  memtables.insert(memtables.begin(), {recovered.memtable, context.file_ids.next_number()});
  return recovered;
}

}  // namespace

absl::StatusOr<Recovered> NewStoreState(StoreContext& context) {
  return WithEmptyMemtable(context, {});
}

absl::StatusOr<Recovered> Recover(StoreContext& context) {
  WINNOW_ASSIGN_OR_RETURN(Manifest manifest, LoadManifest(*context.files, context.directory));
  OpenTables open;
  absl::StatusOr<Recovered> recovered = LoadListedFiles(context, manifest, open);
  for (int attempts = 1; !recovered.ok() && context.options.read_only; ++attempts) {
    WINNOW_ASSIGN_OR_RETURN(Manifest newer, LoadManifest(*context.files, context.directory));
    if (newer == manifest) break;
    if (attempts == kMostReadOnlyAttempts) {
      return absl::UnavailableError(Cat(context.directory, ": changes too fast to be opened"));
    }
    manifest = std::move(newer);
    recovered = LoadListedFiles(context, manifest, open);
  }
  WINNOW_RETURN_IF_ERROR(recovered.status());

  uint64_t next_number = manifest.next_file_number;
  if (!context.options.read_only) {
    WINNOW_RETURN_IF_ERROR(
        FindLeftovers(context, manifest, next_number, recovered->state.leftovers));
  }
  context.file_ids.Resume(manifest.store_id, next_number);
  context.clock.AdvanceTo(manifest.time);
  return WithEmptyMemtable(context, *std::move(recovered));
}

absl::Status CheckListedTable(const Table& table, const ListedTable& listed, uint64_t store_id) {
  if (table.id() == FileId{store_id, listed.number, listed.identity} &&
      table.file_bytes() == listed.file_bytes && table.range() == listed.range) {
    return absl::OkStatus();
  }
  return absl::DataLossError(
      Cat(table.path(), ": is not the table that the manifest lists; it was ", "written as table ",
          table.id().number, table.id().store == store_id ? "" : " of another store"));
}

absl::Status ListedFileError(const absl::Status& status, const std::string& path) {
  if (absl::IsNotFound(status)) return absl::DataLossError(Cat(path, ": is missing"));
  return absl::IsInvalidArgument(status) ? absl::DataLossError(status.message()) : status;
}

}  // namespace winnow
