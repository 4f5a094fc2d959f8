// Reads a store's folder into memory. It writes nothing, so a store that fails to open is
// unchanged.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "db/format/log.h"
#include "db/format/manifest.h"
#include "db/memtable/memtable.h"
#include "db/tree/installer.h"

namespace winnow {

struct Loaders {
  const TableLoader& tables;
  const ValueFileLoader& values;
};

// The end of a log that could not be replayed, and that no sync is known to have covered.
struct DroppedTail {
  ListedLog log = {};
  uint64_t offset = 0;
  uint64_t bytes = 0;
  bool has_intact_records = false;
};

// How far a log has been read, so that a later look need read only what follows.
struct ReplayedLog {
  uint64_t bytes = 0;
  uint64_t value_bytes = 0;  // What its memtables need of its value file.
  bool has_unsynced_values = false;
  uint64_t end_of_torn = 0;  // The size of an open log that has intact records after a bad one.
  std::vector<std::shared_ptr<const Memtable>> memtables = {};  // Oldest and largest first.
};
using ReplayedLogs = std::map<uint64_t, ReplayedLog>;  // By the log's identity.

struct Recovered {
  bool has_expiring_keys() const;
  // Whether a manifest shows that all that was replayed had been synced.
  bool is_durable() const;

  StoreState state = {};  // With the logs' memtables, and none yet for new writes.
  uint64_t store_id = 0;
  uint64_t next_file_number = 0;
  Sequence last_sequence = 0;
  Micros time = 0;
  ReplayedLogs replayed = {};
  std::vector<DroppedTail> dropped_tails = {};
};

// What an earlier look at the store found, which is not read again.
struct AlreadyRead {
  std::vector<TableRef> tables = {};
  ReplayedLogs logs = {};
  std::span<const ValueFileRef> value_files = {};
  // For a peer of a shared store, which reads the live log by itself.
  std::optional<uint64_t> first_shared_log = {};
};

// The log of `logs` that the peers of a shared store append to, or null.
const ListedLog* LiveLogOf(std::span<const ListedLog> logs, uint64_t first_shared_log);

// For a read-only store it starts over whenever a live writer removes a file from under it.
absl::StatusOr<Recovered> Recover(const Folder& folder, const Loaders& loaders, bool read_only,
                                  const AlreadyRead& known = {});

// The same for only the files that `manifest` lists, with no second try.
absl::StatusOr<Recovered> RecoverListed(const Folder& folder, const Loaders& loaders,
                                        const Manifest& manifest, const ReplayedLogs& known);

// A memtable that holds just these records, which are in order.
absl::StatusOr<std::shared_ptr<const Memtable>> Replay(std::span<const LogRecord> records);

// DataLoss if `table` is not the file that the manifest of store `store_id` lists.
absl::Status CheckListedTable(const Table& table, const ListedTable& listed, uint64_t store_id);

// DataLoss for an open log that ends before the changes of the next begin.
absl::Status GapError(const Folder& folder, const ListedLog& log, const ListedLog& next);

// An error from opening a file that the manifest lists: one that is missing, or is not a table at
// all, is DataLoss.
absl::Status ListedFileError(const absl::Status& status, const std::string& path);

}  // namespace winnow
