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

// By identity. It is kept between a reader's attempts, so that each has less to do than the last.
using OpenTables = std::map<uint64_t, TableRef>;

constexpr int kMostReadOnlyAttempts = 1000;

absl::Status OpenListedTables(const Folder& folder, const TableLoader& loader,
                              const Manifest& manifest, OpenTables& open, Version& version) {
  std::vector<TableRef> tables;
  for (const ListedTable& listed : manifest.tables) {
    TableRef& table = open[listed.identity];
    if (table.table == nullptr) {
      absl::StatusOr<TableRef> opened = loader.OpenListed(listed);
      if (!opened.ok()) {
        return ListedFileError(opened.status(), folder.PathOf(TableName(listed.number)));
      }
      table = *std::move(opened);
    }
    WINNOW_RETURN_IF_ERROR(CheckListedTable(*table.table, listed, manifest.store_id));
    table.level = listed.level;
    tables.push_back(table);
  }
  version = Version::Of(tables);
  return absl::OkStatus();
}

// Keeps each of a log's memtables several times as large as the next, so that there are few.
absl::Status AddMemtable(std::shared_ptr<const Memtable> memtable, ReplayedLog& log) {
  constexpr size_t kSizeRatio = 4;
  while (!log.memtables.empty() &&
         log.memtables.back()->used_bytes() < kSizeRatio * memtable->used_bytes()) {
    WINNOW_ASSIGN_OR_RETURN(memtable, Memtable::Merge(*log.memtables.back(), *memtable));
    log.memtables.pop_back();
  }
  log.memtables.push_back(std::move(memtable));
  return absl::OkStatus();
}

// `tail` is the log's bytes from where `replayed` ends. An error does not name the file.
absl::Status ReplayTail(std::string_view tail, const ListedLog& log, ReplayedLog& replayed,
                        Recovered& recovered) {
  const bool is_newest = log == recovered.state.logs.back();
  const FileId id = {recovered.store_id, log.number, log.identity};
  WINNOW_ASSIGN_OR_RETURN(const LogContents contents,
                          replayed.bytes == 0 ? ParseLog(tail, id, log.closed_bytes, is_newest)
                                              : ParseLogTail(tail, replayed.bytes, log.identity,
                                                             log.closed_bytes, is_newest));
  if (contents.dropped_bytes > 0) {
    recovered.dropped_tails.push_back({LogName(log.number),
                                       replayed.bytes + tail.size() - contents.dropped_bytes,
                                       contents.dropped_bytes, contents.dropped_records > 0});
  }
  if (!replayed.memtables.empty()) {
    recovered.last_sequence = replayed.memtables.back()->last_sequence();
  }
  if (contents.records.empty()) return absl::OkStatus();
  WINNOW_RETURN_IF_ERROR(CheckSequences(contents.records, recovered.last_sequence));
  WINNOW_ASSIGN_OR_RETURN(std::shared_ptr<const Memtable> memtable, Replay(contents.records));
  recovered.last_sequence = memtable->last_sequence();
  replayed.bytes = contents.records.back().end;
  return AddMemtable(std::move(memtable), replayed);
}

absl::Status ReplayLog(const ReadableFile& file, const std::string& path, const ListedLog& log,
                       const ReplayedLogs& known, Recovered& recovered) {
  ReplayedLog& replayed = recovered.replayed[log.identity];
  WINNOW_ASSIGN_OR_RETURN(const uint64_t size, file.Size());
  // A log that was closed short of what was read had a failed write, which is taken back.
  const auto earlier = known.find(log.identity);
  if (earlier != known.end() &&
      earlier->second.bytes <= std::min(size, log.closed_bytes.value_or(size)))
    replayed = earlier->second;
  std::string tail(size - replayed.bytes, '\0');
  WINNOW_RETURN_IF_ERROR(file.ReadAt(replayed.bytes, tail));
  WINNOW_RETURN_IF_ERROR(WithContext(path, ReplayTail(tail, log, replayed, recovered)));
  std::vector<LoggedMemtable>& memtables = recovered.state.memtables;
  for (const auto& memtable : replayed.memtables) {
    memtables.insert(memtables.begin(), {memtable, log.number});
  }
  return absl::OkStatus();
}

absl::StatusOr<Recovered> LoadListedFiles(const Folder& folder, const TableLoader& loader,
                                          const Manifest& manifest, OpenTables& open,
                                          const ReplayedLogs& known) {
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
    WINNOW_RETURN_IF_ERROR(
        ReplayLog(*logs[i], folder.PathOf(LogName(log.number)), log, known, recovered));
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

bool Recovered::has_expiring_keys() const {
  const auto table_has = [](const TableRef& table) {
    return table->properties().expiring_entries > 0;
  };
  const auto memtable_has = [](const LoggedMemtable& each) {
    return each.memtable->garbage().expiring_entries > 0;
  };
  return std::ranges::any_of(state.version.Tables(), table_has) ||
         std::ranges::any_of(state.memtables, memtable_has);
}

absl::StatusOr<Recovered> RecoverListed(const Folder& folder, const TableLoader& loader,
                                        const Manifest& manifest, const ReplayedLogs& known) {
  OpenTables open;
  return LoadListedFiles(folder, loader, manifest, open, known);
}

absl::StatusOr<Recovered> Recover(const Folder& folder, const TableLoader& loader, bool read_only,
                                  const AlreadyRead& known) {
  WINNOW_ASSIGN_OR_RETURN(Manifest manifest, LoadManifest(folder));
  OpenTables open;
  for (const TableRef& table : known.tables) open.emplace(table->id().identity, table);
  absl::StatusOr<Recovered> recovered = LoadListedFiles(folder, loader, manifest, open, known.logs);
  for (int attempts = 1; !recovered.ok() && read_only; ++attempts) {
    WINNOW_ASSIGN_OR_RETURN(Manifest newer, LoadManifest(folder));
    if (newer == manifest) break;
    if (attempts == kMostReadOnlyAttempts) {
      return absl::UnavailableError(Cat(folder.path(), ": changes too fast to be opened"));
    }
    manifest = std::move(newer);
    recovered = LoadListedFiles(folder, loader, manifest, open, known.logs);
  }
  if (recovered.ok() && !read_only) {
    WINNOW_RETURN_IF_ERROR(FindLeftovers(folder, manifest, *recovered));
  }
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
