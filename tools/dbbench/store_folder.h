#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/dbbench/contents.h"
#include "tools/dbbench/engine.h"

namespace winnow::tools::bench {

// Null if the folder holds no store.
const EngineType* MakerOfStore(const std::string& path);

// The folder of one engine's store. A store that dbbench made has a file named DBBENCH, which says
// what it holds; no other store is ever replaced.
class StoreFolder {
 public:
  // Checks that the run may use `path`, and changes nothing.
  static absl::StatusOr<StoreFolder> Claim(const std::string& path, const EngineType& engine,
                                           const Settings& settings, const Contents& contents);

  const std::string& path() const { return path_; }
  // Whether dbbench made the store, or is about to.
  bool ours() const { return ours_; }

  // Leaves the folder there and empty. It fails if a process has the store open.
  absl::Status Clear() const;

  // Reads what the last run left in the store. The contents are unknown if it did not finish.
  absl::Status Load(Contents& contents) const;
  // Marks the store as ours, with unknown contents until Save.
  absl::Status MarkAsChanging(const Contents& contents) const;
  absl::Status Save(const Contents& contents) const;

  // Of the engine's files, its log included.
  absl::StatusOr<uint64_t> DiskBytes() const;
  // Writes the store's files out, and drops them from the page cache. The store must be closed.
  absl::Status DropFromPageCache() const;

 private:
  explicit StoreFolder(std::string path) : path_(std::move(path)) {}

  absl::Status CheckExisting(const EngineType& engine, const Contents& contents) const;
  absl::Status CheckReplaceable(const std::vector<std::string>& names,
                                const Settings& settings) const;
  absl::Status CheckRoomToGrow(uint64_t keys) const;
  std::string RecordPath() const;

  std::string path_;
  bool ours_ = true;
};

}  // namespace winnow::tools::bench
