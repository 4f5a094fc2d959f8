#pragma once

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "db/format/manifest.h"
#include "db/values/value_file.h"
#include "table/table.h"

namespace winnow {

// An open value file in its place in a store.
struct ValueFileRef {
  const ValueFile* operator->() const { return file.get(); }
  uint64_t number() const { return file->id().number; }
  ListedValueFile listing() const { return {number(), file->id().identity, durable_bytes}; }

  // What removing the file would free, once its live values have been moved.
  uint64_t dead_bytes() const {
    return is_logged ? 0 : file->size() - std::min(file->size(), kFileHeaderBytes + live_bytes);
  }

  std::shared_ptr<const ValueFile> file = nullptr;
  // After these the file may have more, which a crash or a failed write left, or which its log is
  // adding.
  uint64_t durable_bytes = 0;
  uint64_t live_bytes = 0;  // What tables need of it.
  // Whether its log is still listed. Until then only memtables point into it, and afterwards only
  // tables do.
  bool is_logged = false;
  // Whether Open found that its log points to values which no sync is known to have covered.
  bool has_unsynced_values = false;
};

// DataLoss for a table that points into value file `number` where no manifest says that it may.
absl::Status UnlistedValuesError(const Table& table, uint64_t number);

// A store's value files, with what its tables need of each. Immutable once it is shared.
class ValueFiles {
 public:
  // In order of their numbers.
  std::span<const ValueFileRef> files() const { return files_; }
  bool empty() const { return files_.empty(); }
  // Null if there is none.
  const ValueFileRef* Find(uint64_t number) const;
  std::vector<ListedValueFile> List() const;

  // The value of the large put `entry`, which lasts until `reader` is next used.
  absl::StatusOr<std::string_view> Read(const Entry& entry, ValueReader& reader) const;

  // It takes the place of any with its number.
  void Add(ValueFileRef file);
  // Does nothing if the log has no value file.
  void SetDurableBytes(uint64_t log_number, uint64_t bytes);
  // DataLoss if the table needs a file that is not here, or more of one than it has.
  absl::Status AddUsesOf(const Table& table);
  void RemoveUsesOf(const Table& table);
  // Notes which files have one of `logs`, and takes out those that neither a log nor a table needs.
  void DropUnused(std::span<const ListedLog> logs);

 private:
  ValueFileRef* FindMutable(uint64_t number) { return const_cast<ValueFileRef*>(Find(number)); }

  std::vector<ValueFileRef> files_;
};

}  // namespace winnow
