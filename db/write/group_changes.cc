#include "db/write/group_changes.h"

#include <algorithm>

namespace winnow {

size_t GroupChanges::count() const {
  size_t count = 0;
  for (const Changes& member : group_) count += member.count;
  return count;
}

std::optional<Entry> GroupChanges::Find(std::string_view key) {
  // If memory runs out, indexing that member again from its start gives the same result.
  for (; indexed_members_ < group_.size(); ++indexed_members_) {
    ForEachChange(group_[indexed_members_].encoded, 0, [&](const Entry& change) { Index(change); });
  }
  if (const auto entry = entries_.find(key); entry != entries_.end()) return entry->second;
  const auto after = deleted_ranges_.upper_bound(key);
  if (after == deleted_ranges_.begin() || std::prev(after)->second <= key) return std::nullopt;
  return Entry{.key = key, .kind = EntryKind::kDelete};
}

void GroupChanges::Index(const Entry& change) {
  if (change.kind != EntryKind::kRangeDelete) {
    entries_.insert_or_assign(change.key, change);
    return;
  }
  auto range = deleted_ranges_.upper_bound(change.key);
  if (range == deleted_ranges_.begin() || std::prev(range)->second < change.key) {
    range = deleted_ranges_.emplace_hint(range, change.key, change.value);
  } else {
    --range;
    range->second = std::max(range->second, change.value);
  }
  for (auto next = std::next(range);
       next != deleted_ranges_.end() && next->first <= range->second;) {
    range->second = std::max(range->second, next->second);
    next = deleted_ranges_.erase(next);
  }
  entries_.erase(entries_.lower_bound(change.key), entries_.lower_bound(change.value));
}

}  // namespace winnow
