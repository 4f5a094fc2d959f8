// The tree of files behind SimFileSystem, and which parts of it a power loss would keep.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/simulator/model.h"
#include "tests/support/sim_random.h"
#include "tests/support/sim_sharing.h"
#include "util/file_system.h"

namespace winnow::test {

// How much of what was never synced is there after a power loss.
enum class Survival { kRandom, kNothing, kEverything };

// A file or a directory.
struct SimNode {
  using Entries = std::map<std::string, std::shared_ptr<SimNode>, std::less<>>;

  bool is_directory = false;

  std::string bytes;
  size_t synced_bytes = 0;
  // Ranges [first, second) that a failed sync left readable, but that are zeros on disk.
  std::vector<std::pair<size_t, size_t>> never_stored;

  // What each store through a mapping has replaced since the last sync, oldest first.
  struct Overwrite {
    size_t offset;
    std::string old_bytes;
  };
  std::vector<Overwrite> overwrites;
  std::shared_ptr<SimPages> pages;  // If processes have shared it as memory.
  Entries entries;
  Entries durable_entries;
};

// Not thread-safe.
class SimDisk {
 public:
  static constexpr size_t kPageBytes = 4096;

  // Where a path leads. A relative path starts at the root.
  struct Place {
    int error_number = 0;                // Set if the way to the last name is broken.
    std::shared_ptr<SimNode> directory;  // Null for the root itself.
    std::string name;
    std::shared_ptr<SimNode> node;  // Null if the name is free.
  };

  SimDisk();

  // Starts from `base`, if there is one.
  Place Find(std::string_view path, const std::shared_ptr<SimNode>& base = nullptr) const;

  // Points `place` at `node`, or removes it if `node` is null. These two are not yet durable.
  void Set(const Place& place, const std::shared_ptr<SimNode>& node);
  void Move(const Place& from, const Place& to);

  void SyncDirectory(const SimNode& directory);
  void LosePower(SimRandom& random, Survival survival);

  // Every file that has a name, once each.
  std::vector<SimNode*> Files() const;

 private:
  // The entries that one call changed, which reach the disk together or not at all.
  using Change = std::vector<Place>;

  void Make(Change change);

  std::shared_ptr<SimNode> root_;
  std::vector<Change> unsynced_;
};

}  // namespace winnow::test
