#include "db/tree/neighbours.h"

#include <algorithm>

#include "table/table_cursor.h"
#include "util/hash.h"

namespace winnow {

bool Neighbours::IsWorthAsking(const Tree::Candidate& candidate, uint64_t hash) const {
  const TableProperties& properties = (*candidate.table)->properties();
  const bool is_own = candidate.run + 1 == first_below_;
  return !(is_own && properties.entries == properties.keys) && candidate.table->MayContain(hash);
}

bool Neighbours::ChangeAbove(std::string_view key, SequenceRange changes) {
  if (FindFragment(tree_->range_tombstones(), key, changes.newest).sequence >= changes.oldest)
    return true;
  const uint64_t hash = HashKey(key);
  return std::ranges::any_of(tree_->CandidatesFor(key), [&](const Tree::Candidate& candidate) {
    const TableProperties& properties = (*candidate.table)->properties();
    Entry entry;
    return candidate.run < first_below_ && properties.largest_sequence >= changes.oldest &&
           properties.smallest_sequence <= changes.newest && IsWorthAsking(candidate, hash) &&
           Find(candidate, key, changes.newest, entry).value_or(Match::kNone) == Match::kFound &&
           entry.sequence >= changes.oldest;
  });
}

bool Neighbours::HoldBelow(std::string_view key, Sequence own_before) {
  const uint64_t hash = HashKey(key);
  const size_t first_run = own_before > 0 ? first_below_ - 1 : first_below_;
  return std::ranges::any_of(tree_->CandidatesFor(key), [&](const Tree::Candidate& candidate) {
    const Sequence newest = candidate.run < first_below_ ? own_before - 1 : kMaxSequence;
    Entry entry;
    return candidate.run >= first_run && IsWorthAsking(candidate, hash) &&
           (candidate.table->is_quarantined() ||
            Find(candidate, key, newest, entry).value_or(Match::kFound) == Match::kFound);
  });
}

bool Neighbours::HoldBelow(const KeyRange& range) const {
  const auto is_within = [&](const TableRef& table) {
    return table->properties().entries > 0 && range.begin <= table->range().begin &&
           table->range().end <= range.end;
  };
  return std::ranges::any_of(std::span(tree_->runs()).subspan(first_below_), [&](SortedRun run) {
    const SortedRun tables = Overlapping(run, range);
    if (tables.empty()) return false;
    if (tables.front().is_quarantined() || std::ranges::any_of(tables, is_within)) return true;
    TableCursor cursor(tables);
    cursor.Seek(range.begin);
    return !cursor.status().ok() || (cursor.Valid() && cursor.entry().key < range.end);
  });
}

void Neighbours::Inform(MergeInput& input) {
  input.older = {[this](std::string_view key) { return HoldBelow(key); },
                 [this](const KeyRange& range) { return HoldBelow(range); }};
  input.is_changed_above = [this](std::string_view key, SequenceRange changes) {
    return ChangeAbove(key, changes);
  };
}

bool MemtablesChange(const ReadView& view, std::string_view key, SequenceRange changes) {
  return std::ranges::any_of(view.memtables, [&](const auto& memtable) {
    Entry entry;
    return (memtable->Find(key, changes.newest, entry) == Match::kFound &&
            entry.sequence >= changes.oldest) ||
           (memtable->has_range_tombstones() &&
            memtable->NewestRangeTombstone(key, changes.newest) >= changes.oldest);
  });
}

}  // namespace winnow
