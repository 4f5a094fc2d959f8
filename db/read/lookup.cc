#include "db/read/lookup.h"

namespace winnow {

using Outcome = Explanation::Outcome;

void Lookup::SearchMemtable(const ReadScope& scope, const Memtable& memtable) {
  Entry entry;
  const Match match = memtable.Find(key_, hash_, scope.sequence, entry);
  const Sequence range_tombstone =
      match == Match::kFound ? scope.view.NewestRangeTombstone(key_, scope.sequence) : 0;
  const Outcome outcome = Resolve(scope, match, entry, range_tombstone);
  if (scope.tracer != nullptr) scope.tracer->OnMemtable(outcome);
}

absl::Status Lookup::SearchTable(const ReadScope& scope) {
  const Tree::Candidate& candidate = next_table();
  ++next_;
  const Table& table = *candidate.table->table;
  const Sequence range_tombstone = scope.view.NewestRangeTombstone(key_, scope.sequence);
  Outcome outcome = Outcome::kDeleted;
  if (range_tombstone != 0 && range_tombstone > table.properties().largest_sequence) {
    settled_ = true;  // Whatever this table and older ones hold for the key is deleted.
  } else {
    Entry entry;
    const absl::StatusOr<Match> match =
        scope.slot.blocks.Find(table, key_, scope.sequence, scope.cache, entry);
    if (!match.ok()) {
      settled_ = true;
      return match.status();
    }
    outcome = Resolve(scope, *match, entry, range_tombstone);
  }
  auto& counts = outcome == Outcome::kFalsePositive ? scope.slot.filter_false_positives
                                                    : scope.slot.filter_true_positives;
  AddAsOnlyWriter(counts[candidate.level], 1);
  if (scope.tracer != nullptr) scope.tracer->OnTable(candidate, outcome);
  if (!settled_) PassNegatives(scope);
  return absl::OkStatus();
}

Outcome Lookup::Resolve(const ReadScope& scope, Match match, const Entry& entry,
                        Sequence range_tombstone) {
  if (match == Match::kNone) return Outcome::kFalsePositive;
  if (match == Match::kTooNew) return Outcome::kTooNew;
  settled_ = true;
  if (entry.kind == EntryKind::kDelete || entry.sequence < range_tombstone) {
    return Outcome::kDeleted;
  }
  if (entry.expiry != kNever &&
      (scope.time ? entry.expiry <= *scope.time : scope.clock.HasPassed(entry.expiry))) {
    expired_ = true;
    return Outcome::kExpired;
  }
  found_ = true;
  value_ = entry.value;
  expiry_ = entry.expiry;
  return Outcome::kFound;
}

}  // namespace winnow
