#include "bindings/valkey/store/scan_cursors.h"

#include <random>
#include <utility>

#include "absl/time/time.h"
#include "bindings/valkey/store/error.h"
#include "bindings/valkey/store/records.h"

namespace winnow::valkey {
namespace {

constexpr size_t kMostCursorBytes = 8 << 20;
constexpr size_t kBytesPerCursor = 96;
constexpr absl::Duration kStoredCursorLifetime = absl::Hours(24);

}  // namespace

// Another node's cursors must not be taken for ours, and all must be exact as doubles, for scripts.
ScanCursors::ScanCursors(DB& db) : db_(db) {
  std::random_device random;
  next_ = std::uniform_int_distribution<uint64_t>(1, uint64_t{1} << 52)(random);
}

std::string ScanCursors::PlaceOf(uint64_t cursor) const {
  if (cursor == 0) return "";
  const auto found = entries_.find(cursor);
  if (found != entries_.end()) return found->second.place;
  return Check(db_.Get(RecordKey(kCursorRecord, cursor))).value_or("");
}

uint64_t ScanCursors::Add(uint64_t previous, std::string place) {
  // A scan keeps two cursors, so a long one does not push out the others.
  if (const auto found = entries_.find(previous); found != entries_.end()) {
    Forget(found->second.previous);
  }
  while (bytes_ > kMostCursorBytes) MoveOldestToStore();
  const size_t bytes = kBytesPerCursor + place.size();
  entries_.emplace(next_, Entry{std::move(place), previous});
  bytes_ += bytes;
  return next_++;
}

void ScanCursors::MoveOldestToStore() {
  const auto& [cursor, entry] = *entries_.begin();
  Check(db_.Put(RecordKey(kCursorRecord, cursor), entry.place, {.ttl = kStoredCursorLifetime}));
  Forget(cursor);
}

void ScanCursors::Forget(uint64_t cursor) {
  if (const auto node = entries_.extract(cursor)) {
    bytes_ -= kBytesPerCursor + node.mapped().place.size();
  }
}

}  // namespace winnow::valkey
