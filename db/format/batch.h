// The encoding of a batch's changes, which a log record holds as it is.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "db/format/key_space.h"
#include "table/entry.h"
#include "util/assert.h"
#include "util/coding.h"
#include "winnow/options.h"
#include "winnow/write_batch.h"

namespace winnow {

// Relative changes, whose effect depends on what their key holds. The write path turns each into a
// put or into nothing, so none reaches a log. A put that one makes of an absent key expires at its
// `expiry`.
inline constexpr auto kAdd = static_cast<EntryKind>(0x81);  // Its value is the delta, as an i64.
inline constexpr auto kPutIfAbsent = static_cast<EntryKind>(0x82);
inline constexpr auto kPutKeepingExpiry = static_cast<EntryKind>(0x83);
inline constexpr auto kSetExpiry = static_cast<EntryKind>(0x84);  // Only of a key that is present.

// Only among expectations: the key is present, with any value.
inline constexpr auto kAnyValue = static_cast<EntryKind>(0x85);

constexpr bool IsRelative(EntryKind kind) { return kind >= kAdd; }

struct Changes {
  std::string_view encoded = {};
  size_t count = 0;
  bool has_range_deletes = false;
  bool has_relative_changes = false;
  bool has_large_puts = false;
};

// InvalidArgument for a key or a value that is over its limit, or a range that is reversed.
absl::Status CheckChange(const Entry& change, size_t most_key_bytes);

// A change takes no more than this beside its key and value.
inline constexpr size_t kMostChangeFieldBytes = 1 + 3 * kMaxVarintBytes + sizeof(Micros);

// `out` has room for it. Returns its end.
char* StoreChange(char* out, const Entry& change);
void AppendChange(std::string& out, const Entry& change);

// A put or a delete by itself, which is small enough to need no batch and no allocation.
class SmallChange {
 public:
  static bool Fits(const Entry& change) {
    return change.key.size() + change.value.size() <= kMostBytes;
  }
  // The result lasts as long as this does.
  Changes Encode(const Entry& change) {
    WINNOW_ASSERT(Fits(change));
    return {{bytes_, StoreChange(bytes_, change)}, 1};
  }

 private:
  static constexpr size_t kMostBytes = 448;

  char bytes_[kMostBytes + kMostChangeFieldBytes];
};

// The same changes, or expectations, for the keys as they are stored. They lie in `storage`.
Changes WithStoredKeys(const Changes& changes, const KeyMap& map, std::string& storage);

// InvalidArgument unless the TTL is positive, or there is none.
absl::Status CheckTtl(std::optional<absl::Duration> ttl);
// When a key that is put `now` expires.
Micros ExpiryAfter(Micros now, absl::Duration ttl);

// InvalidArgument if `begin` sorts after `end`.
absl::Status CheckRangeOrder(std::string_view begin, std::string_view end);

class BatchAccess {
 public:
  // Why the batch cannot be written with this default TTL, if it cannot.
  static absl::Status Check(const WriteBatch& batch, std::optional<absl::Duration> ttl);
  static bool HasTtl(const WriteBatch& batch) { return batch.has_ttl_; }
  // Fit for a log only if the batch has no TTL. A batch that was moved from has no changes.
  static Changes ChangesOf(const WriteBatch& batch) {
    return {batch.encoded_, batch.encoded_.empty() ? 0 : batch.count_, batch.has_range_deletes_,
            batch.has_relative_changes_};
  }
  // If not, its keys are stored as they are.
  static bool MayReachReservedKeys(const WriteBatch& batch) {
    return batch.may_reach_reserved_keys_;
  }
  // Encoded as changes: a put for a value, and a delete for "absent".
  static std::string_view ExpectationsOf(const WriteBatch& batch) { return batch.expectations_; }

  // The batch's changes under the options' `ttl` and `keep_ttl`, with each TTL made an absolute
  // time. They lie in `storage`.
  static Changes ResolveTtls(const WriteBatch& batch, const WriteOptions& options, Micros now,
                             std::string& storage);

  static void Add(WriteBatch& batch, const Entry& change);
  static void AddWithTtl(WriteBatch& batch, Entry change, absl::Duration ttl);
  static void Expect(WriteBatch& batch, const Entry& expected);
};

// Kinds from 0x80 on are only in a WriteBatch, and each has an expiry or a TTL.
constexpr bool EncodesExpiry(EntryKind kind) {
  return IsExpiring(kind) || static_cast<uint8_t>(kind) >= 0x80;
}

// Reads one change, without a sequence. Check `in.ok()` afterwards.
[[gnu::always_inline]] inline Entry DecodeChange(Decoder& in) {
  Entry change;
  const auto kind = in.Fixed<uint8_t>();
  change.kind = static_cast<EntryKind>(kind & ~kClaimedBit);
  change.key = in.Sized();
  if (change.kind != EntryKind::kDelete) change.value = in.Sized();
  if (EncodesExpiry(change.kind)) change.expiry = in.Fixed<Micros>();
  if ((kind & kClaimedBit) != 0) change.claim = DecodeClaim(in, change.kind);
  return change;
}

// The changes in bytes that cannot be trusted; none if they are malformed.
std::optional<Changes> ParseChanges(std::string_view encoded);

// Calls `visit(const Entry&)` for each of some well-formed changes, numbered from `first`.
template <typename Visit>
void ForEachChange(std::string_view encoded, Sequence first, const Visit& visit) {
  for (Decoder in(encoded); !in.empty();) {
    Entry change = DecodeChange(in);
    WINNOW_ASSERT(in.ok());
    change.sequence = first++;
    visit(change);
  }
}

}  // namespace winnow
