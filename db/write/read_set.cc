#include "db/write/read_set.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "util/random.h"

namespace winnow {

namespace {

void Learn(const Lookup& lookup, ReadSet::Key& key) {
  Entry entry = PutExpiringAt({}, lookup.value(), lookup.expiry());
  entry.claim = lookup.claim();
  key.Apply(entry);
}

absl::Status ReadOne(Reader& reader, ReadSet::Key& key) {
  return reader.WithScope(nullptr, [&](const ReadScope& scope) {
    // Either the key's entry is found through this, or its new one will be linked there.
    scope.view.memtables.front()->index().PrefetchBucket(key.key);
    return reader.FindIn(scope, key.key, key.needs_value, [&](const Lookup& lookup) {
      if (lookup.found() || lookup.claim() != 0) Learn(lookup, key);
    });
  });
}

absl::Status ReadAll(Reader& reader, std::span<ReadSet::Key* const> keys) {
  absl::InlinedVector<std::string_view, 2> names(keys.size());
  std::ranges::transform(keys, names.begin(), &ReadSet::Key::key);
  return reader.FindAll(
      nullptr, names, nullptr, [&](size_t i) { return keys[i]->needs_value; },
      [&](size_t i, const Lookup& lookup) { Learn(lookup, *keys[i]); });
}

}  // namespace

ReadSet::Key*& ReadSet::SlotOf(std::string_view key) {
  size_t i = Reduce(SecretHash(key), slots_.size());
  while (slots_[i] != nullptr && !SameKey(slots_[i]->key, key)) {
    if (++i == slots_.size()) i = 0;
  }
  return slots_[i];
}

ReadSet::Key& ReadSet::Insert(std::string_view key) {
  WINNOW_ASSERT(in_order_.empty());
  Key* unindexed = slots_.empty() ? Find(key) : nullptr;
  Key*& found = slots_.empty() ? unindexed : SlotOf(key);
  if (found == nullptr) {
    WINNOW_ASSERT(keys_.size() < keys_.capacity());
    found = &keys_.emplace_back();
    found->key = key;
  }
  return *found;
}

ReadSet::Key* ReadSet::Find(std::string_view key) {
  if (!slots_.empty()) return SlotOf(key);
  const auto found = std::ranges::find(keys_, key, &Key::key);
  return found == keys_.end() ? nullptr : found;
}

void ReadSet::DeleteRange(std::string_view begin, std::string_view end) {
  if (in_order_.empty()) {
    in_order_.reserve(keys_.size());
    for (Key& key : keys_) in_order_.push_back(&key);
    std::ranges::sort(in_order_, {}, &Key::key);
  }
  auto key = std::ranges::lower_bound(in_order_, begin, {}, &Key::key);
  for (; key != in_order_.end() && (*key)->key < end; ++key) {
    (*key)->Apply({.kind = EntryKind::kDelete});
  }
}

void ReadSet::ForgetAll() {
  for (Key& key : keys_) key.is_known = false;
  sequence_ = kMaxSequence;
  is_assumed_ = false;
}

absl::Status ReadSet::Read(Reader& reader, const ReadState& state) {
  if (const absl::Status status = state.CatchUp(); !status.ok()) return reader.ReadError(status);
  // Before the view is pinned, so that the view is sure to hold every change up to it. The read's
  // own sequence may count changes to a memtable that came after the view.
  sequence_ = std::min(sequence_, state.last_visible.load(std::memory_order_acquire));
  absl::InlinedVector<Key*, 2> unknown;
  unknown.reserve(keys_.size());
  for (Key& key : keys_) {
    if (key.is_known) continue;
    key.Apply({.kind = EntryKind::kDelete});
    unknown.push_back(&key);
  }
  if (!unknown.empty()) {
    WINNOW_RETURN_IF_ERROR(unknown.size() == 1 ? ReadOne(reader, *unknown.front())
                                               : ReadAll(reader, unknown));
  }
  JudgeClaims(*state.claims);  // If it is in doubt, so will CatchUp be.
  return absl::OkStatus();
}

bool ReadSet::JudgeClaims(const OpenClaims& claims) {
  bool any_has_ended = false;
  ClaimId last_claim = 0;
  bool last_is_open = false;
  for (Key& key : keys_) {
    if (key.claim == 0) continue;
    if (std::exchange(last_claim, key.claim) != key.claim) last_is_open = claims.IsOpen(key.claim);
    key.is_held = last_is_open;
    any_has_ended |= !last_is_open;
  }
  return !(any_has_ended || is_assumed_) || claims.last_commit() <= sequence_;
}

absl::StatusOr<bool> ReadSet::CatchUp(Reader& reader, ReadState& state, GroupChanges* earlier) {
  bool is_in_memory = true;
  if (state.last_visible.load(std::memory_order_relaxed) != sequence_) {
    WINNOW_RETURN_IF_ERROR(reader.WithScope(nullptr, [&](const ReadScope& scope) {
      is_in_memory = scope.view.flushed_sequence <= sequence_;
      for (Key& key : keys_) {
        const absl::Status status = CatchUpWithMemtables(scope, key);
        if (!status.ok()) return reader.ReadError(status);
      }
      return absl::OkStatus();
    }));
  }
  if (!is_in_memory) return false;
  std::optional<Micros> now;
  for (Key& key : keys_) {
    if (earlier != nullptr) {
      if (const std::optional<Entry> change = earlier->Find(key.key)) key.Apply(*change);
    }
    if (key.expiry == kNever) continue;
    if (!now) now = state.clock.Now();
    if (key.expiry <= *now) key.Apply({.kind = EntryKind::kDelete});
  }
  return JudgeClaims(*state.claims);
}

absl::Status ReadSet::CatchUpWithMemtables(const ReadScope& scope, Key& key) const {
  const uint64_t hash = HashKey(key.key);
  Sequence newest = sequence_;
  for (const auto& memtable : scope.view.memtables) {
    if (memtable->last_sequence() <= sequence_) continue;
    Entry entry;
    if (!memtable->MayContain(hash) ||
        memtable->Find(key.key, scope.sequence, entry) != Match::kFound)
      continue;
    if (entry.sequence > sequence_) {
      ValueReader values;
      if (key.needs_value && IsLarge(entry.kind)) {
        WINNOW_ASSIGN_OR_RETURN(entry.value, scope.view.values->Read(entry, values));
      }
      key.Apply(entry);
    }
    newest = std::max(newest, entry.sequence);
    break;
  }
  if ((key.is_present || key.claim != 0) &&
      scope.view.NewestRangeTombstone(key.key, scope.sequence) > newest) {
    key.Apply({.kind = EntryKind::kDelete});
  }
  return absl::OkStatus();
}

}  // namespace winnow
