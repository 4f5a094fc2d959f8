#pragma once

#include <atomic>
#include <cstdint>

#include "util/counter.h"
#include "util/prefetch.h"

namespace winnow {

// What the write side has done since Open, for Stats. Readers count in slots of their own.
struct alignas(kCacheLineBytes) StoreCounters {
  std::atomic<uint64_t> user_bytes = 0;
  std::atomic<uint64_t> log_bytes = 0;
  std::atomic<uint64_t> flush_bytes = 0;
  std::atomic<uint64_t> compaction_bytes = 0;
  std::atomic<uint64_t> value_bytes = 0;
  std::atomic<uint64_t> flushes = 0;
  std::atomic<uint64_t> compactions = 0;
  std::atomic<uint64_t> stall_micros = 0;
  std::atomic<uint64_t> damaged_filters = 0;
  std::atomic<uint64_t> writes = 0;
  std::atomic<uint64_t> changes = 0;
  std::atomic<uint64_t> log_syncs = 0;

  // These are counted outside the commit queue, so they keep off the leader's cache lines.
  SpreadCounter writes_refused;
  std::atomic<uint64_t> transactions = 0;
  std::atomic<uint64_t> transaction_conflicts = 0;
};

}  // namespace winnow
