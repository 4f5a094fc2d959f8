#include "db/recovery/recovery.h"

#include <algorithm>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "db/format/file_names.h"
#include "db/format/log.h"
#include "db/recovery/inventory.h"
#include "db/recovery/logged_values.h"
#include "util/status.h"

namespace winnow {
namespace {

// By identity. They are kept between a reader's attempts, so that each has less to do than the
// last.
struct OpenFiles {
  std::map<uint64_t, TableRef> tables = {};
  std::map<uint64_t, std::shared_ptr<const ValueFile>> values = {};
};

constexpr int kMostReadOnlyAttempts = 1000;

absl::Status OpenListedTables(const Folder& folder, const TableLoader& loader,
                              const Manifest& manifest, OpenFiles& open, Version& version) {
  std::vector<TableRef> tables;
  for (const ListedTable& listed : manifest.tables) {
    TableRef& table = open.tables[listed.identity];
    if (table.table == nullptr) {
      absl::StatusOr<TableRef> opened = loader.OpenListed(listed);
      if (!opened.ok()) {
        return ListedFileError(opened.status(), folder.PathOf(TableName(listed.number)));
      }
      table = *std::move(opened);
    }
    WINNOW_RETURN_IF_ERROR(CheckListedTable(*table.table, listed, manifest.store_id));
    tables.push_back(table);
  }
  version = Version::Of(manifest.tables, tables);
  return absl::OkStatus();
}

// A log's value file may have grown, so it is opened anew. That is done after its log is opened,
// and so it has every value that the log is seen to point at.
absl::Status OpenListedValueFiles(const Folder& folder, const ValueFileLoader& loader,
                                  const Manifest& manifest, OpenFiles& open, ValueFiles& values) {
  for (const ListedValueFile& listed : manifest.value_files) {
    const bool is_logged = manifest.ListsLog(listed.number);
    std::shared_ptr<const ValueFile>& file = open.values[listed.identity];
    if (file == nullptr || is_logged || file->size() < listed.bytes) {
      const ValueFileLoader::Opened opened = loader.OpenListed(listed, manifest.store_id);
      if (!opened.ok()) {
        return ListedFileError(opened.status(), folder.PathOf(ValueFileName(listed.number)));
      }
      file = *opened;
    }
    values.Add({.file = file, .durable_bytes = listed.bytes, .is_logged = is_logged});
  }
  return absl::OkStatus();
}

// Keeps each of a log's memtables several times as large as the next, so that there are few.
absl::Status AddMemtable(std::shared_ptr<const Memtable> memtable, ReplayedLog& log) {
  constexpr size_t kSizeRatio = 4;
  while (!log.memtables.empty() &&
         log.memtables.back()->used_bytes() < kSizeRatio * memtable->used_bytes()) {
    WINNOW_ASSIGN_OR_RETURN(memtable,
                            Memtable::Merge({log.memtables.back().get(), memtable.get()}));
    log.memtables.pop_back();
  }
  log.memtables.push_back(std::move(memtable));
  return absl::OkStatus();
}

// What a log has beyond the part that was replayed earlier.
struct LogTail {
  const ListedLog& log;
  std::string bytes = {};
  LogContents contents = {};  // They point into those.
  // Whether the log before it may lack its last records, since a power loss may have cut it.
  bool may_follow_a_gap = false;
};

// From the newest log to the oldest, since a sync of one shows that those before it are whole.
absl::StatusOr<std::list<LogTail>> ReadLogTails(const Folder& folder, const Manifest& manifest,
                                                std::span<const OpenedLog> files,
                                                const ReplayedLogs& known, ReplayedLogs& replayed) {
  std::list<LogTail> tails;
  bool is_synced = false;
  for (size_t i = files.size(); i-- > 0;) {
    const ListedLog& log = manifest.logs[i];
    const uint64_t size = files[i].size();
    // A log that was closed short of what was read had a failed write, which is taken back.
    const auto earlier = known.find(log.identity);
    const bool goes_on = earlier != known.end() &&
                         earlier->second.bytes <= std::min(size, log.closed_bytes.value_or(size));
    const uint64_t offset =
        (replayed[log.identity] = goes_on ? earlier->second : ReplayedLog()).bytes;

    const bool is_newest = i + 1 == manifest.logs.size();
    std::optional<uint64_t> closed_bytes = log.closed_bytes;
    if (is_synced && !closed_bytes) closed_bytes = size;
    if (!tails.empty())
      tails.front().may_follow_a_gap = !closed_bytes && !log.IsOfThisBoot(folder.files());
    LogTail& tail = tails.emplace_front(LogTail{log});
    WINNOW_ASSIGN_OR_RETURN(tail.bytes, files[i].ReadFrom(offset));
    absl::StatusOr<LogContents> parsed =
        offset == 0 ? ParseLog(tail.bytes, {manifest.store_id, log.number, log.identity},
                               closed_bytes, is_newest)
                    : ParseLogTail(tail.bytes, offset, log.identity, closed_bytes, is_newest);
    WINNOW_RETURN_IF_ERROR(InFile(folder.PathOf(LogName(log.number)), parsed.status()));
    tail.contents = *std::move(parsed);
    is_synced |= tail.contents.durable_bytes > kFileHeaderBytes;
  }
  return tails;
}

// After a gap, only a prefix of the writes may be kept, or else the log before is damaged.
absl::Status DropIfAfterGap(LogTail& tail, const Folder& folder, const Recovered& recovered,
                            uint64_t log_bytes) {
  std::vector<LogRecord>& records = tail.contents.records;
  const auto log = std::ranges::find(recovered.state.logs, tail.log);
  if (records.empty() || records.front().first_sequence <= recovered.last_sequence + 1 ||
      log == recovered.state.logs.begin() || log[-1].closed_bytes) {
    return absl::OkStatus();
  }
  if (!tail.may_follow_a_gap) return GapError(folder, log[-1], tail.log);
  tail.contents.dropped_bytes = log_bytes - records.front().offset;
  tail.contents.dropped_records += records.size();
  records.clear();
  return absl::OkStatus();
}

// `values` is the log's value file, or null.
absl::Status ReplayTail(LogTail& tail, const Folder& folder, const ValueFile* values,
                        ReplayedLog& replayed, Recovered& recovered) {
  const ListedLog& log = tail.log;
  const std::string path = folder.PathOf(LogName(log.number));
  LogContents& contents = tail.contents;
  WINNOW_ASSIGN_OR_RETURN(const uint64_t value_bytes, CheckDurableValues(contents, values, path));
  replayed.value_bytes = std::max(replayed.value_bytes, value_bytes);
  const uint64_t log_bytes = replayed.bytes + tail.bytes.size();
  if (contents.dropped_records > 0 && log.IsOfThisBoot(folder.files())) {
    return DamageError(path, "the record at offset ", log_bytes - contents.dropped_bytes,
                       " is damaged");
  }
  if (!replayed.memtables.empty()) {
    recovered.last_sequence = replayed.memtables.back()->last_sequence();
  }
  WINNOW_RETURN_IF_ERROR(DropIfAfterGap(tail, folder, recovered, log_bytes));
  if (values != nullptr && !log.IsOfThisBoot(folder.files())) {
    WINNOW_RETURN_IF_ERROR(DropFromFirstTornValue(contents, *values, log_bytes));
  }
  if (contents.dropped_bytes > 0) {
    if (contents.dropped_records > 0 && !log.closed_bytes) replayed.end_of_torn = log_bytes;
    recovered.dropped_tails.push_back({log, log_bytes - contents.dropped_bytes,
                                       contents.dropped_bytes, contents.dropped_records > 0});
  }
  replayed.bytes = std::max<uint64_t>(replayed.bytes, kFileHeaderBytes);
  if (contents.records.empty()) return absl::OkStatus();
  replayed.has_unsynced_values |=
      std::ranges::any_of(contents.records, [&](const LogRecord& record) {
        return record.changes.has_large_puts && record.end > contents.durable_bytes;
      });
  WINNOW_RETURN_IF_ERROR(InFile(path, CheckSequences(contents.records, recovered.last_sequence)));
  WINNOW_ASSIGN_OR_RETURN(std::shared_ptr<const Memtable> memtable, Replay(contents.records));
  recovered.last_sequence = memtable->last_sequence();
  replayed.bytes = contents.records.back().end;
  return AddMemtable(std::move(memtable), replayed);
}

absl::Status ReplayLog(LogTail& tail, const Folder& folder, ValueFiles& values,
                       Recovered& recovered) {
  const ListedLog& log = tail.log;
  ReplayedLog& replayed = recovered.replayed[log.identity];
  const ValueFileRef* own = values.Find(log.number);
  WINNOW_RETURN_IF_ERROR(
      ReplayTail(tail, folder, own == nullptr ? nullptr : own->file.get(), replayed, recovered));
  if (own != nullptr) {
    values.Add({.file = own->file,
                .durable_bytes = std::max(own->durable_bytes, replayed.value_bytes),
                .is_logged = true,
                .has_unsynced_values = replayed.has_unsynced_values});
  }
  std::vector<LoggedMemtable>& memtables = recovered.state.memtables;
  for (const auto& memtable : replayed.memtables) {
    memtables.insert(memtables.begin(), {memtable, log.number});
  }
  return absl::OkStatus();
}

absl::StatusOr<Recovered> LoadListedFiles(const Folder& folder, const Loaders& loaders,
                                          const Manifest& manifest, OpenFiles& open,
                                          const ReplayedLogs& known,
                                          std::optional<uint64_t> first_shared_log) {
  const bool skips_newest =
      first_shared_log && LiveLogOf(manifest.logs, *first_shared_log) != nullptr;
  // Logs are the first files that a live writer removes, so they are opened first. Once one has a
  // record, those before it have all of theirs.
  std::vector<OpenedLog> logs(manifest.logs.size() - skips_newest);
  for (size_t i = logs.size(); i-- > 0;) {
    auto file = OpenedLog::Open(folder, manifest.logs[i]);
    if (!file.ok())
      return ListedFileError(file.status(), folder.PathOf(LogName(manifest.logs[i].number)));
    logs[i] = *std::move(file);
  }
  Recovered recovered = {.state = {.flushed_sequence = manifest.flushed_sequence,
                                   .logs = manifest.logs,
                                   .reserved = ReservedPrefix(manifest.reserved_prefix)},
                         .store_id = manifest.store_id,
                         .next_file_number = manifest.next_file_number,
                         .last_sequence = manifest.flushed_sequence,
                         .time = manifest.time};
  Version& version = recovered.state.version;
  ValueFiles values;
  WINNOW_RETURN_IF_ERROR(OpenListedValueFiles(folder, loaders.values, manifest, open, values));
  WINNOW_RETURN_IF_ERROR(OpenListedTables(folder, loaders.tables, manifest, open, version));
  for (const TableRef& table : version.Tables()) {
    WINNOW_RETURN_IF_ERROR(values.AddUsesOf(*table.table));
  }
  WINNOW_ASSIGN_OR_RETURN(std::list<LogTail> tails,
                          ReadLogTails(folder, manifest, logs, known, recovered.replayed));
  for (; !tails.empty(); tails.pop_front()) {
    WINNOW_RETURN_IF_ERROR(ReplayLog(tails.front(), folder, values, recovered));
  }
  recovered.state.values = std::make_shared<const ValueFiles>(std::move(values));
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

const ListedLog* LiveLogOf(std::span<const ListedLog> logs, uint64_t first_shared_log) {
  const bool has_one =
      !logs.empty() && !logs.back().closed_bytes && logs.back().number >= first_shared_log;
  return has_one ? &logs.back() : nullptr;
}

bool Recovered::has_expiring_keys() const {
  const auto table_has = [](const TableRef& table) {
    return table->properties().expiring_entries > 0;
  };
  const auto memtable_has = [](const LoggedMemtable& each) {
    return each.memtable->has_expiring_entries();
  };
  return std::ranges::any_of(state.version.Tables(), table_has) ||
         std::ranges::any_of(state.memtables, memtable_has);
}

bool Recovered::is_durable() const {
  return std::ranges::all_of(state.logs, [&](const ListedLog& log) {
    return log.closed_bytes && replayed.at(log.identity).bytes <= *log.closed_bytes;
  });
}

absl::StatusOr<Recovered> RecoverListed(const Folder& folder, const Loaders& loaders,
                                        const Manifest& manifest, const ReplayedLogs& known) {
  OpenFiles open;
  return LoadListedFiles(folder, loaders, manifest, open, known, std::nullopt);
}

absl::StatusOr<Recovered> Recover(const Folder& folder, const Loaders& loaders, bool read_only,
                                  const AlreadyRead& known) {
  WINNOW_ASSIGN_OR_RETURN(Manifest manifest, LoadManifest(folder));
  OpenFiles open;
  for (const TableRef& table : known.tables) open.tables.emplace(table->id().identity, table);
  for (const ValueFileRef& file : known.value_files) {
    if (!file.is_logged) open.values.emplace(file->id().identity, file.file);
  }
  absl::StatusOr<Recovered> recovered =
      LoadListedFiles(folder, loaders, manifest, open, known.logs, known.first_shared_log);
  for (int attempts = 1; !recovered.ok() && read_only; ++attempts) {
    WINNOW_ASSIGN_OR_RETURN(Manifest newer, LoadManifest(folder));
    if (newer == manifest) break;
    if (attempts == kMostReadOnlyAttempts) {
      return absl::UnavailableError(Cat(folder.path(), ": changes too fast to be opened"));
    }
    manifest = std::move(newer);
    recovered =
        LoadListedFiles(folder, loaders, manifest, open, known.logs, known.first_shared_log);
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
  if (table.id().IsSameFile({store_id, listed.number, listed.identity}) &&
      table.file_bytes() == listed.file_bytes && table.range() == listed.range) {
    return absl::OkStatus();
  }
  return DamageError(table.path(), "is not the table that the manifest lists; it was ",
                     "written as table ", table.id().number,
                     table.id().store == store_id ? "" : " of another store");
}

absl::Status GapError(const Folder& folder, const ListedLog& log, const ListedLog& next) {
  return DamageError(folder.PathOf(LogName(log.number)),
                     "its last records are missing or damaged, and intact ones follow in ",
                     LogName(next.number));
}

absl::Status ListedFileError(const absl::Status& status, const std::string& path) {
  if (absl::IsNotFound(status)) return DamageError(path, "is missing");
  return absl::IsInvalidArgument(status) ? WithFile(path, absl::DataLossError(status.message()))
                                         : status;
}

}  // namespace winnow
