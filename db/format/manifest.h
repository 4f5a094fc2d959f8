// The MANIFEST: the whole store in one checksummed file, replaced atomically. It has no tail to
// tear and no history to grow.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "db/format/file_names.h"
#include "table/entry.h"
#include "table/sorted_run.h"
#include "util/folder.h"

namespace winnow {

// Where a table lies in the tree.
struct Place {
  static constexpr Place InMergedRun(uint64_t run) { return {Standing::kMerged, run}; }
  bool operator==(const Place&) const = default;
  bool operator<(const Place& other) const {
    return std::pair(standing, run) < std::pair(other.standing, other.run);
  }

  Standing standing = Standing::kFlushed;
  uint64_t run = 0;  // Tells the merged runs apart, and rises with their age. Otherwise 0.
};

struct ListedLog {
  bool operator==(const ListedLog&) const = default;

  // If so, no write to it has been torn by a power loss, synced or not.
  bool IsOfThisBoot(FileSystem& files) const { return boot != 0 && boot == files.BootId(); }

  uint64_t number = 0;
  uint64_t identity = 0;
  // Only a log with no recorded length may end short.
  std::optional<uint64_t> closed_bytes = {};
  uint64_t boot = 0;        // In which it was written, for as long as it is open.
  uint64_t ring_bytes = 0;  // The capacity of its ring, if it has one.
};

struct ListedTable {
  bool operator==(const ListedTable&) const = default;

  Place place = {};
  uint64_t number = 0;
  uint64_t identity = 0;
  uint64_t file_bytes = 0;
  KeyRange range = {};  // So that a repair can tell what went with a lost table.
};

// One with the number of a listed log is that log's, and may have grown since.
struct ListedValueFile {
  bool operator==(const ListedValueFile&) const = default;

  uint64_t number = 0;
  uint64_t identity = 0;
  uint64_t bytes = 0;  // Those that are known to be durable.
};

// What a manifest says of a table and of a value file alike.
struct ListedFile {
  NumberedFile name = {};
  uint64_t identity = 0;
  uint64_t bytes = 0;
};

inline ListedFile FileOf(const ListedTable& table) {
  return {{FileType::kTable, table.number}, table.identity, table.file_bytes};
}
inline ListedFile FileOf(const ListedValueFile& file) {
  return {{FileType::kValues, file.number}, file.identity, file.bytes};
}

struct Manifest {
  bool operator==(const Manifest&) const = default;
  bool ListsLog(uint64_t number) const;
  // The tables and value files.
  std::vector<ListedFile> DataFiles() const;
  // Of those, the logs and their rings.
  std::set<std::string> FileNames() const;

  uint64_t store_id = 0;
  uint64_t next_file_number = 1;
  // The tables hold every change up to this one, and the logs every change after it.
  Sequence flushed_sequence = 0;
  Micros time = 0;
  std::vector<ListedLog> logs = {};  // Oldest first.
  // Sorted runs from the newest to the oldest, each in key order, and then the quarantine.
  std::vector<ListedTable> tables = {};
  std::vector<ListedValueFile> value_files = {};  // By number.
  uint16_t reserved_prefix = 0;  // Its number. A store of an earlier format has none.
};

std::string EncodeManifest(const Manifest& manifest);
// Safe on any bytes. The message does not name the file.
absl::StatusOr<Manifest> ParseManifest(std::string_view bytes);

// The first rule that a manifest breaks, as DataLoss: each file is listed once, no closed log
// follows an open one, and the tables are in order, with no overlap in a merged run.
absl::Status CheckManifest(const Manifest& manifest);

absl::StatusOr<Manifest> LoadManifest(const Folder& folder);

// The checksum that ends the manifest, which tells whether it has changed without reading it all.
absl::StatusOr<uint64_t> ReadManifestChecksum(const Folder& folder);

struct StoreOutcome {
  absl::Status status = {};
  // Set with an error after which either manifest may be the one that a crash leaves. Such an
  // error must not be retried, and no file that either lists may be removed.
  bool in_doubt = false;
};

// Replaces the manifest durably. The files that it lists must have been synced.
StoreOutcome StoreManifest(const Folder& folder, const Manifest& manifest);

}  // namespace winnow
