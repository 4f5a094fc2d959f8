// The file SHARED, which the processes that write one store all have mapped. The first of them
// zeroes it, so nothing in it outlasts the last, and its layout is no part of the stored format.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "table/entry.h"
#include "util/page_buffer.h"
#include "winnow/options.h"

namespace winnow {

using SharedWord = std::atomic<uint64_t>;
static_assert(SharedWord::is_always_lock_free);

// Names one opening of the store. No two have the same number, and 0 is nobody.
using PeerId = uint64_t;

// An offset in a log, in one word with enough of the log's number to tell it from its neighbours.
// It is never 0.
class LogPlace {
 public:
  LogPlace(uint64_t log, uint64_t offset) : word_(log << kOffsetBits | offset) {}
  explicit LogPlace(uint64_t word) : word_(word) {}

  uint64_t word() const { return word_; }
  uint64_t offset() const { return word_ & ((uint64_t{1} << kOffsetBits) - 1); }
  bool IsIn(uint64_t log) const { return word_ != 0 && word_ == LogPlace(log, offset()).word_; }

 private:
  static constexpr int kOffsetBits = 38;  // A log ends with its memtable.

  uint64_t word_;
};

struct SharedLockWords {
  SharedWord holder;
  SharedWord pulse;  // Changes for as long as the holder runs.
  SharedWord next;   // One who has waited long.
  std::atomic<uint32_t> has_sleepers;
  std::atomic<uint32_t> is_abandoned;  // Whether a holder died, and nobody has tidied up yet.
};

struct SharedClaim {
  SharedWord claim;  // 0 while the place is free.
  SharedWord owner;
  SharedWord space;  // A hash of its tag.
};

struct SharedHeader {
  // It rises with any change to this layout, or to the rules for using it.
  static constexpr uint64_t kLayout = 0x574e'5753'4852'0001;

  // All that a read looks at. The first is the end of the live log, which is the one that takes
  // writes, or of the last that did. The second rises by 2 after each new manifest. It is odd while
  // a load is installed, since that changes what the store holds.
  alignas(kCacheLineBytes) SharedWord end;
  SharedWord generation;
  // The holder of the turn changes the rest of this line, and moves `end` last.
  SharedWord drained;
  SharedWord synced_bytes;
  SharedWord is_broken;          // Whether the live log may take no more.
  SharedWord has_unsynced_logs;  // Beside the live one.
  SharedWord committing_claim;
  SharedWord last_commit;

  alignas(kCacheLineBytes) SharedLockWords turn;
  alignas(kCacheLineBytes) SharedLockWords manifest;
  SharedLockWords flushing;
  SharedLockWords merging;
  SharedLockWords loading;

  alignas(kCacheLineBytes) std::atomic<Micros> time;

  alignas(kCacheLineBytes) SharedWord layout;
  SharedWord peer_count;  // Of all that have joined.
  SharedWord next_file_number;
  SharedWord first_shared_log;  // Any earlier one is from before the first of them came.
  SharedWord is_halted;
  std::atomic<bool> is_replay_durable;
  std::atomic<bool> has_written_own_keys;

  alignas(kCacheLineBytes) SharedWord claim_count;  // The places after these are not in use.
  std::array<SharedClaim, kMaxSharedClaims> claims;
};

}  // namespace winnow
