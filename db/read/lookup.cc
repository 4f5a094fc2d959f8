#include "db/read/lookup.h"

#include "db/tree/filter_tuner.h"
#include "util/status.h"

namespace winnow {

using Outcome = Explanation::Outcome;
using Source = Explanation::Source;

void Lookup::PrepareForSearch() const {
  for (size_t i = 0; i < std::min(candidates_.size(), kStartedProbes); ++i) {
    if (candidates_[i].filter != nullptr) candidates_[i].filter->FetchTail(probes_[i]);
  }
  (*candidates_.back().table)->index().PrefetchBlocksFor(key_);  // The oldest run has most keys.
}

void Lookup::SearchMemtable(const ReadScope& scope, const Memtable& memtable) {
  Entry entry;
  const Match match = memtable.Find(key_, scope.sequence, entry);
  const Sequence range_tombstone =
      match == Match::kFound ? scope.view.NewestRangeTombstone(key_, scope.sequence) : 0;
  const Outcome outcome = Resolve(scope, match, entry, range_tombstone);
  if (scope.tracer != nullptr) scope.tracer->OnMemtable(outcome);
}

absl::Status Lookup::SearchTable(const ReadScope& scope, const BlockReader::Place* place) {
  const Tree::Candidate& candidate = next_table();
  ++next_;
  const Table& table = *candidate.table->table;
  const Sequence range_tombstone = scope.view.NewestRangeTombstone(key_, scope.sequence);
  if (candidate.table->is_quarantined()) [[unlikely]] {
    return SearchQuarantine(scope, 0, range_tombstone);
  }
  Outcome outcome = Outcome::kDeleted;
  Source source = Source::kNoRead;
  Entry entry;
  if (range_tombstone != 0 && range_tombstone > table.properties().largest_sequence) {
    // A table that only spans the key may be older than one below it.
    settled_ = !AnyLaterTableIsNewerThan(range_tombstone);
    AddAsOnlyWriter(scope.slot.filter_true_positives[candidate.probe_lane], 1);
  } else {
    const absl::StatusOr<Match> match = CheckMaybe(scope, next_ - 1, place, entry, source);
    if (!match.ok()) {
      settled_ = true;
      return match.status();
    }
    outcome = Resolve(scope, *match, entry, range_tombstone);
  }
  if (outcome == Outcome::kFalsePositive && IsSampled(scope)) CountMisses(next_ - 1);
  if (scope.tracer != nullptr) scope.tracer->OnTable(candidate, outcome, source);
  if (!settled_) {
    PassNegatives(scope);
  } else if (candidates_.back().table->is_quarantined()) [[unlikely]] {
    return SearchQuarantine(scope, entry.sequence, range_tombstone);
  }
  return absl::OkStatus();
}

BlockReader::Place Lookup::PlaceIn(size_t candidate) const {
  const TableFilter* const filter = candidates_[candidate].filter;
  std::optional<uint32_t> hint;
  if (filter != nullptr && filter->has_hints()) {
    hint = filter->Hint(candidate < kStartedProbes ? probes_[candidate] : filter->Start(hash_));
  }
  return BlockReader::Place::Of(*candidates_[candidate].table->table, key_, hint);
}

absl::StatusOr<Match> Lookup::CheckMaybe(const ReadScope& scope, size_t index,
                                         const BlockReader::Place* place, Entry& entry,
                                         Source& source) const {
  const Tree::Candidate& candidate = candidates_[index];
  const Table& table = *candidate.table->table;
  ReaderSlot& slot = scope.slot;
  RowCache& rows = scope.aids.rows;
  const bool uses_rows = UsesRows(table);
  if (place == nullptr) {
    if (uses_rows) rows.Prefetch(RowIn(table));
    if (!uses_rows || IsSearchLikely(scope)) table.index().PrefetchBlocksFor(key_);
  }
  if (uses_rows) {
    Entry newest;
    const RowCache::Answer known = rows.Find(RowIn(table), newest, slot.row_value);
    source = Source::kCache;
    if (known == RowCache::Answer::kAbsent) {
      AddAsOnlyWriter(slot.filter_negatives[candidate.probe_lane], 1);
      AddAsOnlyWriter(slot.remembered_false_positives, 1);
      return Match::kNone;
    }
    if (known == RowCache::Answer::kPresent && newest.sequence <= scope.sequence) {
      AddAsOnlyWriter(slot.filter_true_positives[candidate.probe_lane], 1);
      AddAsOnlyWriter(slot.row_cache_hits, 1);
      entry = newest;
      return Match::kFound;
    }
  }

  slot.keys_read_at_search = slot.keys_read.load(std::memory_order_relaxed);
  const BlockReader::Place start = place != nullptr ? *place : PlaceIn(index);
  if (place == nullptr) start.FetchBlock(table);
  absl::StatusOr<Match> match = slot.blocks.Find(table, start, key_, scope.sequence, entry);
  AddAsOnlyWriter(slot.block_reads, slot.blocks.TakeReadCount());
  source = start.segment < table.index().segment_count() ? Source::kDisk : Source::kNoRead;
  if (!match.ok()) return match;
  if (*match != Match::kNone) {
    AddAsOnlyWriter(slot.filter_true_positives[candidate.probe_lane], 1);
    // Only a read that sees the whole table knows that it has the newest entry.
    if (uses_rows && (!HasMappedCells(table) || IsChosenForRow(scope)) &&
        table.properties().largest_sequence <= scope.sequence && *match == Match::kFound &&
        entry.claim == 0) {
      rows.Add(RowIn(table), &entry);
    }
    return match;
  }
  AddAsOnlyWriter(slot.filter_false_positives[candidate.probe_lane], 1);
  // With no filter loaded every absent key comes here, and would crowd out those of other tables.
  if (uses_rows && candidate.filter != nullptr) rows.Add(RowIn(table), nullptr);
  if (candidate.table->filter_info != nullptr) scope.aids.tuner->NoteFalseRead();
  return match;
}

void Lookup::CountMisses(size_t first) const {
  for (size_t i = first; i < next_; ++i) {
    candidates_[i].table->misses->samples.fetch_add(1, std::memory_order_relaxed);
  }
}

bool Lookup::AnyLaterTableIsNewerThan(Sequence sequence) const {
  return std::ranges::any_of(candidates_.subspan(next_), [&](const Tree::Candidate& later) {
    return (*later.table)->properties().largest_sequence > sequence;
  });
}

absl::Status Lookup::SearchQuarantine(const ReadScope& scope, Sequence newest,
                                      Sequence range_tombstone) {
  newest = std::max(newest, range_tombstone);
  next_ = candidates_.size();
  const Tree::Candidate* holder = nullptr;
  absl::Status error;
  Sequence unreadable = 0;  // No change that could not be read is newer.
  BlockReader blocks;       // The slot's holds the answer so far.
  Entry entry;
  for (const Tree::Candidate& candidate : candidates_) {
    const TableRef& table = *candidate.table;
    const Sequence largest = table->properties().largest_sequence;
    if (!table.is_quarantined() || largest <= newest || !table.MayContain(hash_)) continue;
    const absl::StatusOr<Match> match = blocks.Find(*table.table, key_, scope.sequence, entry);
    if (!match.ok() && largest > unreadable) {
      error = match.status();
      unreadable = largest;
    } else if (match.ok() && *match == Match::kFound && entry.sequence > newest) {
      holder = &candidate;
      newest = entry.sequence;
    }
  }
  if (unreadable > newest) return error;
  if (holder == nullptr) return absl::OkStatus();
  found_ = expired_ = is_large_ = false;
  claim_ = 0;
  WINNOW_ASSIGN_OR_RETURN(const Match match, scope.slot.blocks.Find(*holder->table->table, key_,
                                                                    scope.sequence, entry));
  const Outcome outcome = Resolve(scope, match, entry, range_tombstone);
  if (scope.tracer != nullptr) scope.tracer->OnTable(*holder, outcome, Source::kDisk);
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
  found_ = true;
  value_ = entry.value;
  is_large_ = IsLarge(entry.kind);
  sequence_ = entry.sequence;
  expiry_ = entry.expiry;
  claim_ = entry.claim;
  return claim_ == 0 ? JudgeExpiry(scope) : Outcome::kFound;
}

Outcome Lookup::JudgeExpiry(const ReadScope& scope) {
  if (expiry_ != kNever && (scope.time ? expiry_ <= *scope.time : scope.clock.HasPassed(expiry_))) {
    expired_ = true;
    found_ = is_large_ = false;
    return Outcome::kExpired;
  }
  AddAsOnlyWriter(scope.slot.keys_found, 1);
  return Outcome::kFound;
}

absl::Status Lookup::JudgeClaim(const ReadScope& scope) {
  WINNOW_ASSIGN_OR_RETURN(const bool is_committed,
                          scope.slot.commits.IsCommitted(scope.view, scope.sequence, claim_));
  if (is_committed) {
    claim_ = 0;
    JudgeExpiry(scope);
  } else {
    found_ = false;
  }
  return absl::OkStatus();
}

absl::Status Lookup::LoadValue(const ReadScope& scope) {
  WINNOW_ASSERT(is_large_);
  AddAsOnlyWriter(scope.slot.value_reads, 1);
  WINNOW_ASSIGN_OR_RETURN(value_,
                          scope.view.values->Read({key_, value_, sequence_}, scope.slot.values));
  is_large_ = false;
  return absl::OkStatus();
}

}  // namespace winnow
