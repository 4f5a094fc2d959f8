#include "db/recovery/recovery.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "db/format/file_names.h"
#include "db/format/log.h"
#include "db/recovery/inventory.h"
#include "util/status.h"

namespace winnow {
namespace {

// Kept between a reader's attempts, so that each has less to do than the last.
using OpenTables = std::map<uint64_t, TableRef>;

constexpr int kMostReadOnlyAttempts = 1000;

absl::Status OpenListedTables(const Folder& folder, const TableLoader& loader,
                              const Manifest& manifest, OpenTables& open, Version& version) {
  for (const ListedTable& listed : manifest.tables) {
    TableRef& table = open[listed.number];
    if (table.table == nullptr) {
      absl::StatusOr<TableRef> opened = loader.OpenListed(listed);
      if (!opened.ok())
        return ListedFileError(opened.status(), folder.PathOf(TableName(listed.number)));
      table = *std::move(opened);
    }
    WINNOW_RETURN_IF_ERROR(CheckListedTable(*table.table, listed, manifest.store_id));
    table.level = listed.level;
    version.levels[listed.level].push_back(table);
  }
  return absl::OkStatus();
}

absl::Status ReplayLog(std::string_view bytes, const ListedLog& log, Recovered& recovered) {
  const FileId id = {recovered.store_id, log.number, log.identity};
  WINNOW_ASSIGN_OR_RETURN(const LogContents contents, ParseLog(bytes, id, log.closed_bytes,
                                                               log == recovered.state.logs.back()));
  WINNOW_RETURN_IF_ERROR(CheckSequences(contents.records, recovered.last_sequence));
  WINNOW_ASSIGN_OR_RETURN(std::shared_ptr<const Memtable> memtable, Replay(contents.records));
  recovered.last_sequence += memtable->change_count();
  std::vector<LoggedMemtable>& memtables = recovered.state.memtables;
  memtables.insert(memtables.begin(), {std::move(memtable), log.number});
  if (contents.dropped_bytes > 0) {
    recovered.dropped_tails.push_back({LogName(log.number), bytes.size() - contents.dropped_bytes,
                                       contents.dropped_bytes, contents.dropped_records > 0});
  }
  return absl::OkStatus();
}

absl::StatusOr<Recovered> LoadListedFiles(const Folder& folder, const TableLoader& loader,
                                          const Manifest& manifest, OpenTables& open) {
  // Logs are the first files that a live writer removes, so they are opened first.
  std::vector<std::unique_ptr<ReadableFile>> logs;
  for (const ListedLog& log : manifest.logs) {
    auto file = folder.OpenFile(LogName(log.number));
    if (!file.ok()) return ListedFileError(file.status(), folder.PathOf(LogName(log.number)));
    logs.push_back(*std::move(file));
  }
  Recovered recovered = {
      .state = {.flushed_sequence = manifest.flushed_sequence, .logs = manifest.logs},
      .store_id = manifest.store_id,
      .next_file_number = manifest.next_file_number,
      .last_sequence = manifest.flushed_sequence,
      .time = manifest.time};
  WINNOW_RETURN_IF_ERROR(OpenListedTables(folder, loader, manifest, open, recovered.state.version));
  for (size_t i = 0; i < logs.size(); ++i) {
    const ListedLog& log = manifest.logs[i];
    WINNOW_ASSIGN_OR_RETURN(const std::string bytes, ReadWholeFile(*logs[i]));
    WINNOW_RETURN_IF_ERROR(
        WithContext(folder.PathOf(LogName(log.number)), ReplayLog(bytes, log, recovered)));
  }
  return recovered;
}

// Finds what a crash left behind, and raises the next file number above every name in the folder.
absl::Status FindLeftovers(const Folder& folder, const Manifest& manifest, Recovered& recovered) {
  const std::set<std::string> listed = manifest.FileNames();
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder.List());
  std::vector<FoundFile> unlisted;
  for (const std::string& name : names) {
    const std::optional<NumberedFile> numbered = NumberedFile::Parse(name);
    if (!numbered || listed.contains(name)) continue;
    recovered.next_file_number = std::max(recovered.next_file_number, numbered->number + 1);
    absl::StatusOr<FoundFile> file = FoundFile::Read(folder, *numbered);
    if (!file.ok() && !absl::IsResourceExhausted(file.status())) continue;
    WINNOW_RETURN_IF_ERROR(file.status());
    if (file->BelongsTo(manifest.store_id)) recovered.state.leftovers.push_back(*numbered);
    unlisted.push_back(*std::move(file));
  }
  return CheckManifestIsCurrent(folder, manifest, unlisted, /*any_missing=*/false);
}

}  // namespace

absl::StatusOr<Recovered> Recover(const Folder& folder, const TableLoader& loader, bool read_only) {
  WINNOW_ASSIGN_OR_RETURN(Manifest manifest, LoadManifest(folder));
  OpenTables open;
  absl::StatusOr<Recovered> recovered = LoadListedFiles(folder, loader, manifest, open);
  for (int attempts = 1; !recovered.ok() && read_only; ++attempts) {
    WINNOW_ASSIGN_OR_RETURN(Manifest newer, LoadManifest(folder));
    if (newer == manifest) break;
    if (attempts == kMostReadOnlyAttempts) {
      return absl::UnavailableError(Cat(folder.path(), ": changes too fast to be opened"));
    }
    manifest = std::move(newer);
    recovered = LoadListedFiles(folder, loader, manifest, open);
  }
  if (recovered.ok() && !read_only)
    WINNOW_RETURN_IF_ERROR(FindLeftovers(folder, manifest, *recovered));
  return recovered;
}

absl::StatusOr<std::shared_ptr<const Memtable>> Replay(std::span<const LogRecord> records) {
  size_t room = 0;
  for (const LogRecord& record : records) room += Memtable::RoomFor(record.changes);
  WINNOW_ASSIGN_OR_RETURN(std::shared_ptr<Memtable> memtable, Memtable::Create(0, room));
  for (const LogRecord& record : records) memtable->Apply(record.changes, record.first_sequence);
  return memtable;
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
