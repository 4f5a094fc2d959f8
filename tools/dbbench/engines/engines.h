// The engines' entry points. A peer's are defined only if CMake found its library.
#pragma once

#include <mutex>
#include <string>

#include "tools/dbbench/engine.h"

namespace winnow::bench {

EngineType::Opener OpenWinnow, OpenLevelDb, OpenRocksDb, OpenLmdb;

std::string LevelDbVersion();
std::string RocksDbVersion();
std::string LmdbVersion();

// Walks an iterator of Winnow, LevelDB or RocksDB from where it stands.
template <typename Cursor>
void VisitEntries(Cursor& cursor, bool reverse, Session::Visitor visit) {
  while (cursor.Valid()) {
    const auto key = cursor.key();
    const auto value = cursor.value();
    if (!visit({key.data(), key.size()}, {value.data(), value.size()})) return;
    reverse ? cursor.Prev() : cursor.Next();
  }
}

// Where a peer's sessions leave their threads' counts.
class SharedCounts {
 public:
  void Add(const ReadCounts& more) {
    const std::lock_guard lock(mutex_);
    total_.filter_probes += more.filter_probes;
    total_.filter_negatives += more.filter_negatives;
    total_.false_reads += more.false_reads;
    total_.block_reads += more.block_reads;
    total_.cache_hits += more.cache_hits;
  }
  ReadCounts Get() {
    const std::lock_guard lock(mutex_);
    return total_;
  }

 private:
  std::mutex mutex_;
  ReadCounts total_;
};

}  // namespace winnow::bench
