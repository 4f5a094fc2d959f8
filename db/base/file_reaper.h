#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "db/format/file_names.h"
#include "table/table.h"
#include "util/folder.h"

namespace winnow {

// Removes a store's dead files for as long as the store can be sure that they are dead.
// Thread-safe. A file that stays behind is removed by the next Open.
class FileReaper : public std::enable_shared_from_this<FileReaper> {
 public:
  explicit FileReaper(Folder folder) : folder_(std::move(folder)) {}

  void Remove(const NumberedFile& file);

  // Shares `table` out. It dies with its last user, unless the durable manifest lists it then.
  std::shared_ptr<const Table> Track(Table table, bool is_listed);
  void SetListed(const Table& table, bool is_listed);

  // A table's last user may be a reader, which must not wait while a file is removed. So the files
  // of dead tables stay until this is called.
  void RemoveDeadTables() noexcept;

  // For when the store gives up its lock, or no longer knows which manifest is durable.
  void Stop();

 private:
  struct TrackedTable;

  void Release(TrackedTable& tracked);

  const Folder folder_;

  std::mutex tables_mutex_;
  std::map<const Table*, bool> is_listed_;
  std::list<uint64_t> dead_numbers_;

  std::shared_mutex removal_mutex_;  // Held across a removal, so that none happens after Stop.
  bool stopped_ = false;
};

}  // namespace winnow
