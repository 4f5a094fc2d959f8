#include "db/format/batch.h"

#include <algorithm>
#include <utility>

#include "table/value_address.h"
#include "util/out_of_memory.h"
#include "util/status.h"
#include "winnow/options.h"

namespace winnow {
namespace {

// Only in a WriteBatch, never on disk: a put whose `expiry` is still a duration. Until TTLs are
// resolved, so is that of kSetExpiry.
constexpr auto kPutWithTtl = static_cast<EntryKind>(0x80);

[[gnu::cold]] absl::Status TooLargeError(std::string_view what, size_t bytes, size_t limit) {
  return absl::InvalidArgumentError(
      Cat("a ", what, " of ", bytes, " bytes is over the limit of ", limit, " bytes"));
}

[[gnu::always_inline]] inline absl::Status CheckSize(std::string_view what, size_t bytes,
                                                     size_t limit) {
  return bytes <= limit ? absl::OkStatus() : TooLargeError(what, bytes, limit);
}

// Rounds up, so that a positive TTL stays positive.
Micros TtlMicros(absl::Duration ttl) {
  return absl::ToInt64Microseconds(absl::Ceil(ttl, absl::Microseconds(1)));
}

// Where a range must end to take in every key that starts with `prefix`.
std::string EndOfPrefix(std::string_view prefix) {
  std::optional<std::string> end = KeyAfterPrefix(prefix);
  return end ? *std::move(end) : std::string(kMaxKeyBytes + 1, '\xff');
}

}  // namespace

absl::Status CheckChange(const Entry& change, size_t most_key_bytes) {
  WINNOW_RETURN_IF_ERROR(CheckSize("key", change.key.size(), most_key_bytes));
  if (change.kind != EntryKind::kRangeDelete) {
    return CheckSize("value", change.value.size(), kMaxValueBytes);
  }
  // One byte more, so that a range can end just after the longest key.
  WINNOW_RETURN_IF_ERROR(CheckSize("range's end", change.value.size(), most_key_bytes + 1));
  return CheckRangeOrder(change.key, change.value);
}

char* StoreChange(char* out, const Entry& change) {
  *out++ =
      static_cast<char>(static_cast<uint8_t>(change.kind) | (change.claim != 0 ? kClaimedBit : 0));
  out = CopyKey(change.key, StoreVarint(out, change.key.size()));
  if (change.kind == EntryKind::kDelete) return out;
  out = CopyKey(change.value, StoreVarint(out, change.value.size()));
  if (EncodesExpiry(change.kind))
    StoreFixed(std::exchange(out, out + sizeof change.expiry), change.expiry);
  return change.claim != 0 ? StoreVarint(out, change.claim) : out;
}

void AppendChange(std::string& out, const Entry& change) {
  if (SmallChange::Fits(change)) {
    SmallChange small;
    out.append(small.Encode(change).encoded);
    return;
  }
  const size_t size = out.size();
  out.resize(size + change.key.size() + change.value.size() + kMostChangeFieldBytes);
  out.resize(static_cast<size_t>(StoreChange(out.data() + size, change) - out.data()));
}

Changes WithStoredKeys(const Changes& changes, const KeyMap& map, std::string& storage) {
  Changes stored = changes;
  stored.count = 0;
  const auto append = [&](Entry change, std::string_view key, std::string_view value) {
    change.key = key;
    change.value = value;
    AppendChange(storage, change);
    ++stored.count;
  };
  ForEachChange(changes.encoded, 0, [&](const Entry& change) {
    if (change.kind != EntryKind::kRangeDelete)
      return append(change, map.Stored(change.key), change.value);
    for (const KeyRange& range :
         map.StoredRanges({std::string(change.key), std::string(change.value)})) {
      append(change, range.begin, range.end);
    }
  });
  stored.encoded = storage;
  return stored;
}

absl::Status CheckTtl(std::optional<absl::Duration> ttl) {
  if (!ttl || *ttl > absl::ZeroDuration()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Cat("a TTL must be positive, and this one is ", absl::FormatDuration(*ttl)));
}

Micros ExpiryAfter(Micros now, absl::Duration ttl) {
  return now + std::min(TtlMicros(ttl), kNever - now);
}

absl::Status CheckRangeOrder(std::string_view begin, std::string_view end) {
  if (begin <= end) return absl::OkStatus();
  return absl::InvalidArgumentError("the range is reversed: its begin sorts after its end");
}

void BatchAccess::Add(WriteBatch& batch, const Entry& change) {
  if (!batch.error_.ok()) return;
  batch.error_ = CatchOutOfMemory([&] {
    const size_t bytes = batch.encoded_.size() + change.key.size() + change.value.size();
    WINNOW_RETURN_IF_ERROR(CheckChange(change, kMaxKeyBytes));
    WINNOW_RETURN_IF_ERROR(CheckSize("batch", bytes + batch.expectations_.size(), kMaxBatchBytes));
    if (change.kind == EntryKind::kRangeDelete && change.key == change.value) {
      return absl::OkStatus();
    }
    if (batch.encoded_.empty()) {
      batch.count_ = 0;
      batch.encoded_.reserve(bytes + kMostChangeFieldBytes);
    }
    AppendChange(batch.encoded_, change);
    ++batch.count_;
    batch.has_ttl_ |= change.kind == kPutWithTtl || change.expiry != kNever;
    batch.has_relative_changes_ |= IsRelative(change.kind);
    batch.has_range_deletes_ |= change.kind == EntryKind::kRangeDelete;
    batch.may_reach_reserved_keys_ |=
        MayBeReserved(change.kind == EntryKind::kRangeDelete ? change.value : change.key);
    return absl::OkStatus();
  });
}

void BatchAccess::AddWithTtl(WriteBatch& batch, Entry change, absl::Duration ttl) {
  batch.error_.Update(CatchOutOfMemory([&] { return CheckTtl(ttl); }));
  change.expiry = TtlMicros(ttl);
  Add(batch, change);
}

void BatchAccess::Expect(WriteBatch& batch, const Entry& expected) {
  if (!batch.error_.ok()) return;
  batch.error_ = CatchOutOfMemory([&] {
    const size_t bytes = batch.size_bytes() + expected.key.size() + expected.value.size();
    WINNOW_RETURN_IF_ERROR(CheckSize("batch", bytes, kMaxBatchBytes));
    AppendChange(batch.expectations_, expected);
    batch.may_reach_reserved_keys_ |= MayBeReserved(expected.key);
    return absl::OkStatus();
  });
}

absl::Status BatchAccess::Check(const WriteBatch& batch, std::optional<absl::Duration> ttl) {
  WINNOW_RETURN_IF_ERROR(batch.error_);
  WINNOW_RETURN_IF_ERROR(CheckSize("batch", batch.size_bytes(), kMaxBatchBytes));
  return CheckTtl(ttl);
}

Changes BatchAccess::ResolveTtls(const WriteBatch& batch, const WriteOptions& options, Micros now,
                                 std::string& storage) {
  const auto after = [&](Micros life) { return now + std::min(life, kNever - now); };
  const Micros default_expiry = options.ttl ? ExpiryAfter(now, *options.ttl) : kNever;
  Changes changes = ChangesOf(batch);
  ForEachChange(batch.encoded_, 0, [&](Entry change) {
    if (change.kind == EntryKind::kPut && options.keep_ttl) change.kind = kPutKeepingExpiry;
    if (change.kind == EntryKind::kPut) {
      change = PutExpiringAt(change.key, change.value, default_expiry);
    } else if (change.kind == kPutWithTtl) {
      change = PutExpiringAt(change.key, change.value, after(change.expiry));
    } else if (IsRelative(change.kind)) {
      change.expiry = change.kind == kSetExpiry ? after(change.expiry) : default_expiry;
      changes.has_relative_changes = true;
    }
    AppendChange(storage, change);
  });
  changes.encoded = storage;
  return changes;
}

std::optional<Changes> ParseChanges(std::string_view encoded) {
  Changes changes = {encoded};
  for (Decoder in(encoded); !in.empty(); ++changes.count) {
    const Entry change = DecodeChange(in);
    const bool is_known = IsLarge(change.kind) ? ValueAddress::Parse(change.value).has_value()
                                               : change.kind <= EntryKind::kRangeDelete;
    if (!in.ok() || !is_known || !CheckChange(change, kMaxStoredKeyBytes).ok() ||
        (change.kind == EntryKind::kRangeDelete && change.key == change.value)) {
      return std::nullopt;
    }
    changes.has_range_deletes |= change.kind == EntryKind::kRangeDelete;
    changes.has_large_puts |= IsLarge(change.kind);
  }
  return changes;
}

void WriteBatch::Put(std::string_view key, std::string_view value,
                     std::optional<absl::Duration> ttl) {
  if (!ttl) return BatchAccess::Add(*this, {.key = key, .value = value});
  BatchAccess::AddWithTtl(*this, {key, value, 0, kPutWithTtl}, *ttl);
}

void WriteBatch::PutUntil(std::string_view key, std::string_view value, absl::Time expiry) {
  if (absl::ToUnixMicros(expiry) == kNever) return Put(key, value, absl::InfiniteDuration());
  BatchAccess::Add(*this, PutExpiringAt(key, value, absl::ToUnixMicros(expiry)));
}

void WriteBatch::Delete(std::string_view key) {
  BatchAccess::Add(*this, {.key = key, .kind = EntryKind::kDelete});
}

void WriteBatch::DeleteRange(std::string_view begin, std::string_view end) {
  BatchAccess::Add(*this, {.key = begin, .value = end, .kind = EntryKind::kRangeDelete});
}

void WriteBatch::DeletePrefix(std::string_view prefix) {
  if (prefix.size() > kMaxKeyBytes) return;  // No key starts with it.
  error_.Update(CatchOutOfMemory([&] {
    DeleteRange(prefix, EndOfPrefix(prefix));
    return absl::OkStatus();
  }));
}

void WriteBatch::Add(std::string_view key, int64_t delta) {
  char bytes[sizeof delta];
  StoreFixed(bytes, delta);
  BatchAccess::Add(*this, {.key = key, .value = {bytes, sizeof bytes}, .kind = kAdd});
}

void WriteBatch::Expect(std::string_view key, std::optional<std::string_view> value) {
  BatchAccess::Expect(*this,
                      {key, value.value_or(""), 0, value ? EntryKind::kPut : EntryKind::kDelete});
}

void WriteBatch::Clear() {
  expectations_.clear();
  has_relative_changes_ = false;
  encoded_.clear();
  count_ = 0;
  has_ttl_ = false;
  has_range_deletes_ = false;
  may_reach_reserved_keys_ = false;
  error_ = absl::OkStatus();
}

}  // namespace winnow
