#pragma once

#include <cstdint>
#include <vector>

#include "db/tree/version.h"
#include "table/entry.h"

namespace winnow {

// The one account of a store's dead bytes: those that no reader can see any more, because they were
// deleted or overwritten, have expired, or belong to a claim that was abandoned.
//
// A large value that a table still points to counts as that table's. Only once a rewrite has
// dropped its address is it dead in its file.
struct SpaceAccount {
  // What rewriting a table or a memtable would free.
  struct Holding {
    double dead_bytes() const { return dead_share * static_cast<double>(bytes + value_bytes); }

    uint64_t bytes = 0;
    uint64_t value_bytes = 0;  // What it has in value files.
    double dead_share = 0;     // Of both.
    // Whatever is dead in it must go now, even if the sample shows nothing.
    bool is_overdue = false;
  };

  struct Table : Holding {
    RunId run = 0;
    uint64_t number = 0;
    double dying_share = 0;  // Dead too, once the memtables are flushed.
    std::vector<uint64_t> value_files = {};
  };

  struct ValueFile {
    uint64_t number = 0;
    uint64_t live_bytes = 0;
    uint64_t dead_bytes = 0;
    bool is_overdue = false;
  };

  Holding memtable = {};                    // The one that takes writes. It stands for its log.
  std::vector<Table> tables = {};           // Run by run from the newest, each in key order.
  std::vector<ValueFile> value_files = {};  // Those that can be collected.
  Micros next_expiry = kNever;              // When time alone will have changed it much.
};

}  // namespace winnow
