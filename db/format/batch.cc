#include "db/format/batch.h"

#include <algorithm>

#include "util/out_of_memory.h"
#include "util/status.h"
#include "winnow/options.h"

namespace winnow {
namespace {

// Only in a WriteBatch, never on disk: a put whose `expiry` is still a duration.
constexpr auto kPutWithTtl = static_cast<EntryKind>(0x80);

// A kind, two sizes and an expiry.
constexpr size_t kMostChangeOverheadBytes = 1 + 3 + 5 + 8;

void AppendChange(std::string& out, const Entry& change) {
  AppendFixed(out, change.kind);
  AppendSized(out, change.key);
  if (change.kind != EntryKind::kDelete) AppendSized(out, change.value);
  if (change.kind == EntryKind::kExpiringPut || change.kind == kPutWithTtl) {
    AppendFixed(out, change.expiry);
  }
}

absl::Status CheckSize(std::string_view what, size_t bytes, size_t limit) {
  if (bytes <= limit) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Cat("a ", what, " of ", bytes, " bytes is over the limit of ", limit, " bytes"));
}

absl::Status CheckTtl(std::optional<absl::Duration> ttl) {
  if (!ttl || *ttl > absl::ZeroDuration()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Cat("a TTL must be positive, and this one is ", absl::FormatDuration(*ttl)));
}

absl::Status CheckChange(const Entry& change) {
  WINNOW_RETURN_IF_ERROR(CheckSize("key", change.key.size(), kMaxKeyBytes));
  if (change.kind != EntryKind::kRangeDelete) {
    return CheckSize("value", change.value.size(), kMaxValueBytes);
  }
  // One byte more, so that a range can end just after the longest key.
  WINNOW_RETURN_IF_ERROR(CheckSize("range's end", change.value.size(), kMaxKeyBytes + 1));
  return CheckRangeOrder(change.key, change.value);
}

// Rounds up, so that a positive TTL stays positive.
Micros TtlMicros(absl::Duration ttl) {
  return absl::ToInt64Microseconds(absl::Ceil(ttl, absl::Microseconds(1)));
}

Entry PutExpiringAt(std::string_view key, std::string_view value, Micros expiry) {
  return {key, value, 0, expiry == kNever ? EntryKind::kPut : EntryKind::kExpiringPut, expiry};
}

}  // namespace

absl::Status CheckRangeOrder(std::string_view begin, std::string_view end) {
  if (begin <= end) return absl::OkStatus();
  return absl::InvalidArgumentError("the range is reversed: its begin sorts after its end");
}

void BatchAccess::Add(WriteBatch& batch, const Entry& change) {
  if (!batch.error_.ok()) return;
  batch.error_ = CatchOutOfMemory([&] {
    const size_t bytes = batch.encoded_.size() + change.key.size() + change.value.size();
    WINNOW_RETURN_IF_ERROR(CheckChange(change));
    WINNOW_RETURN_IF_ERROR(CheckSize("batch", bytes, kMaxBatchBytes));
    if (change.kind == EntryKind::kRangeDelete && change.key == change.value)
      return absl::OkStatus();
    if (batch.encoded_.empty()) {
      batch.count_ = 0;
      batch.encoded_.reserve(bytes + kMostChangeOverheadBytes);
    }
    AppendChange(batch.encoded_, change);
    ++batch.count_;
    batch.has_ttl_ |= change.kind == kPutWithTtl || change.kind == EntryKind::kExpiringPut;
    batch.has_range_deletes_ |= change.kind == EntryKind::kRangeDelete;
    return absl::OkStatus();
  });
}

absl::Status BatchAccess::Check(const WriteBatch& batch, std::optional<absl::Duration> ttl) {
  WINNOW_RETURN_IF_ERROR(batch.error_);
  WINNOW_RETURN_IF_ERROR(CheckSize("batch", batch.encoded_.size(), kMaxBatchBytes));
  return CheckTtl(ttl);
}

Changes BatchAccess::ResolveTtls(const WriteBatch& batch, std::optional<absl::Duration> ttl,
                                 Micros now, std::string& storage) {
  const Micros default_ttl = ttl ? TtlMicros(*ttl) : kNever;
  ForEachChange(batch.encoded_, 0, [&](Entry change) {
    if (change.kind == kPutWithTtl || change.kind == EntryKind::kPut) {
      const Micros life = change.kind == kPutWithTtl ? change.expiry : default_ttl;
      change = PutExpiringAt(change.key, change.value, now + std::min(life, kNever - now));
    }
    AppendChange(storage, change);
  });
  return {storage, ChangesOf(batch).count, batch.has_range_deletes_};
}

std::optional<Changes> ParseChanges(std::string_view encoded) {
  Changes changes = {encoded};
  for (Decoder in(encoded); !in.empty(); ++changes.count) {
    const Entry change = DecodeChange(in);
    if (!in.ok() || change.kind > EntryKind::kRangeDelete || !CheckChange(change).ok() ||
        (change.kind == EntryKind::kRangeDelete && change.key == change.value)) {
      return std::nullopt;
    }
    changes.has_range_deletes |= change.kind == EntryKind::kRangeDelete;
  }
  return changes;
}

void WriteBatch::Put(std::string_view key, std::string_view value,
                     std::optional<absl::Duration> ttl) {
  if (!ttl) return BatchAccess::Add(*this, {.key = key, .value = value});
  error_.Update(CheckTtl(ttl));
  BatchAccess::Add(*this, {key, value, 0, kPutWithTtl, TtlMicros(*ttl)});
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

void WriteBatch::Clear() {
  encoded_.clear();
  count_ = 0;
  has_ttl_ = false;
  has_range_deletes_ = false;
  error_ = absl::OkStatus();
}

}  // namespace winnow
