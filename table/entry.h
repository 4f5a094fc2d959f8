// The records that logs, memtables and tables hold.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "util/coding.h"
#include "util/keys.h"
#include "winnow/options.h"

namespace winnow {

// Numbers every change, from 1. Of two changes to a key, the one with the higher number wins.
using Sequence = uint64_t;
inline constexpr Sequence kMaxSequence = (Sequence{1} << 60) - 1;

// Microseconds since the Unix epoch.
using Micros = int64_t;
inline constexpr Micros kNever = std::numeric_limits<Micros>::max();

// A claim's number, which is the sequence of its first entry. 0 is no claim.
using ClaimId = Sequence;

// A key as it is stored may have a prefix before the bytes that its writer gave.
inline constexpr size_t kMaxStoredKeyBytes = kMaxKeyBytes + 32;

// Stored in three bits. In place of its value, a large put has the value's address in a value file.
enum class EntryKind : uint8_t {
  kDelete = 0,
  kPut = 1,
  kExpiringPut = 2,
  kRangeDelete = 3,
  kLargePut = 5,
  kExpiringLargePut = 6,
};

constexpr bool IsLarge(EntryKind kind) {
  return kind == EntryKind::kLargePut || kind == EntryKind::kExpiringLargePut;
}
constexpr bool IsExpiring(EntryKind kind) {
  return kind == EntryKind::kExpiringPut || kind == EntryKind::kExpiringLargePut;
}

// One change to one key. For kRangeDelete, `key` and `value` are the range's begin and end.
// Entries sort by key, and then from the newest to the oldest.
struct Entry {
  // An expired entry acts as a delete: it never uncovers an older value. A claim is not judged.
  bool IsLiveAt(Micros time) const { return kind != EntryKind::kDelete && expiry > time; }

  std::string_view key = {};
  std::string_view value = {};
  Sequence sequence = 0;
  EntryKind kind = EntryKind::kPut;
  Micros expiry = kNever;  // Other than kNever only for an expiring kind.
  // A put that has one acts as a delete until that claim is committed.
  ClaimId claim = 0;
};

inline Entry PutExpiringAt(std::string_view key, std::string_view value, Micros expiry) {
  return {key, value, 0, expiry == kNever ? EntryKind::kPut : EntryKind::kExpiringPut, expiry};
}

inline bool SortsBefore(const Entry& a, const Entry& b) {
  const int order = CompareKeys(a.key, b.key);
  return order < 0 || (order == 0 && a.sequence > b.sequence);
}

// Stored beside an entry's kind if the entry has a claim.
inline constexpr uint8_t kClaimedBit = 8;

// An entry's sequence, its kind and that bit in one word.
constexpr uint64_t TagOf(const Entry& entry) {
  return entry.sequence << 4 | (entry.claim != 0 ? kClaimedBit : 0) |
         static_cast<uint64_t>(entry.kind);
}
constexpr Sequence TagSequence(uint64_t tag) { return tag >> 4; }
constexpr EntryKind TagKind(uint64_t tag) { return static_cast<EntryKind>(tag & 7); }

// Reads the claim of an entry that has kClaimedBit, and fails unless the entry is a put.
inline ClaimId DecodeClaim(Decoder& in, EntryKind kind) {
  const ClaimId claim = in.Varint();
  if (claim == 0 || kind == EntryKind::kDelete || kind == EntryKind::kRangeDelete) in.Fail();
  return claim;
}

// Deletes the entries in `range` that are older than it.
struct RangeTombstone {
  KeyRange range = {};
  Sequence sequence = 0;
};

// What a search for one key's newest entry, at or below some sequence, came to.
enum class Match : uint8_t { kNone, kTooNew, kFound };

}  // namespace winnow
