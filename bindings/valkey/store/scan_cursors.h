#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "winnow/db.h"

namespace winnow::valkey {

// Clients expect a cursor to be a small number, and a scan's place is an item. So the node
// remembers the places of scans: the latest in memory, and the others for a day in the store. A
// cursor that it does not know, as after a failover, starts from the first item: the scan then
// repeats items and misses none, which SSCAN allows too.
class ScanCursors {
 public:
  explicit ScanCursors(DB& db);

  // The item to go on from.
  std::string PlaceOf(uint64_t cursor) const;
  // The cursor that follows `previous`, which stays good so that its call can be made again.
  uint64_t Add(uint64_t previous, std::string place);

 private:
  struct Entry {
    std::string place;
    uint64_t previous;
  };

  void Forget(uint64_t cursor);
  void MoveOldestToStore();

  DB& db_;
  std::map<uint64_t, Entry> entries_;  // So the oldest is first.
  size_t bytes_ = 0;
  uint64_t next_;
};

}  // namespace winnow::valkey
