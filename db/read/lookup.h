// The point read: one key's way through a view, from the newest data to the oldest.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "db/base/store_clock.h"
#include "db/read/row_cache.h"
#include "db/tree/read_view.h"
#include "db/tree/view_publisher.h"
#include "util/counter.h"
#include "util/hash.h"
#include "winnow/stats.h"

namespace winnow {

// Hears what each memtable and table answered.
class LookupTracer {
 public:
  virtual ~LookupTracer() = default;
  virtual void OnMemtable(Explanation::Outcome outcome) = 0;
  virtual void OnTable(const Tree::Candidate& candidate, Explanation::Outcome outcome,
                       Explanation::Source source) = 0;
};

class FilterTuner;

// What lookups learn from each other.
struct LookupAids {
  RowCache rows;
  alignas(kCacheLineBytes) ReadAheadRoom read_ahead;
  const absl::Duration least_disk_time;
  // Set before the first lookup. Only a DB makes those, and it owns this.
  FilterTuner* tuner = nullptr;
};

// What the lookups of one call share.
struct ReadScope {
  const ReadView& view;
  ReaderSlot& slot;
  LookupAids& aids;
  StoreClock& clock;
  Sequence sequence;
  // The time by which to judge expiry. With none, the clock is read only if a key has an expiry.
  std::optional<Micros> time = {};
  LookupTracer* tracer = nullptr;
};

// Its steps are separate so that a batch can take each for many keys at once.
//
// Range tombstones are consulted only after a "maybe", as they can hide a key but never reveal one.
// So an absent key costs the same however many there are.
//
// The steps that an absent key takes are inlined by attribute. Left to the compiler, their cost
// moves by several percent with whatever else is compiled beside them.
class Lookup {
 public:
  // Hashes the key, finds its candidate tables, and starts to fetch every filter's lines.
  [[gnu::flatten]] void Start(const ReadScope& scope, std::string_view key) {
    AddAsOnlyWriter(scope.slot.keys_read, 1);
    key_ = key;
    hash_ = HashKey(key);
    for (const auto& memtable : scope.view.memtables) memtable->Prefetch(hash_);
    candidates_ = scope.view.tree->CandidatesFor(key);
    next_ = 0;
    settled_ = found_ = expired_ = is_large_ = false;
    claim_ = 0;
    for (size_t i = 0; i < std::min(candidates_.size(), kStartedProbes); ++i) {
      if (candidates_[i].filter != nullptr) probes_[i] = candidates_[i].filter->Start(hash_);
    }
  }

  // For a key by itself: it may pay to fetch at once what only a search of a table needs.
  void PrepareIfSearchIsLikely(const ReadScope& scope) const {
    if (IsSearchLikely(scope) && !candidates_.empty()) PrepareForSearch();
  }

  // The newest memtable that may hold the key, if any may.
  const Memtable* FirstMemtable(const ReadScope& scope) const {
    for (const auto& memtable : scope.view.memtables) {
      if (memtable->MayContain(hash_)) return memtable.get();
    }
    return nullptr;
  }

  // For a key that no memtable holds, these two do the work of SearchMemory, and return as it does.
  // The first passes the tables whose filters say "absent" at once, and starts to fetch the rest of
  // the next one's. The second is for after that has returned true.
  [[gnu::always_inline]] bool PassFilterHeads(const ReadScope& scope) {
    if (!PassNegatives</*kHeadsOnly=*/true>(scope)) return false;
    if (next_ < kStartedProbes && next_table().filter != nullptr) {
      next_table().filter->FetchTail(probes_[next_]);
    }
    return true;
  }
  [[gnu::always_inline]] bool PassFilterTails(const ReadScope& scope) {
    const TableFilter* const filter = next_table().filter;
    return next_ >= kStartedProbes || filter == nullptr || filter->PassesTail(probes_[next_]) ||
           PassNegatives(scope);
  }

  // Searches the memtables, and passes the tables whose filters say "absent". Returns true if a
  // table must be searched.
  [[gnu::always_inline]] bool SearchMemory(const ReadScope& scope) {
    SearchMemtables(scope);
    return !settled_ && PassNegatives(scope);
  }

  [[gnu::always_inline]] void SearchMemtables(const ReadScope& scope) {
    for (const auto& memtable : scope.view.memtables) {
      if (memtable->MayContain(hash_)) {
        SearchMemtable(scope, *memtable);
        if (settled_) return;
      } else if (scope.tracer != nullptr) [[unlikely]] {
        scope.tracer->OnMemtable(Explanation::Outcome::kFilteredOut);
      }
    }
  }

  // Searches next_table(), and passes further negatives. Afterwards, ask needs_table() again.
  absl::Status SearchTable(const ReadScope& scope, const BlockReader::Place* place = nullptr);

  // Searches tables until the answer is known.
  absl::Status SearchTables(const ReadScope& scope) {
    absl::Status status;
    while (status.ok() && needs_table()) status = SearchTable(scope);
    return status;
  }

  bool needs_table() const { return !settled_ && next_ < candidates_.size(); }
  const Tree::Candidate& next_table() const {
    WINNOW_ASSERT(needs_table());
    return candidates_[next_];
  }
  // Where the search of that table will start.
  BlockReader::Place PlaceInNextTable() const { return PlaceIn(next_); }
  static bool HasMappedCells(const Table& table) {
    return table.mapping() != nullptr && table.index().has_cells;
  }
  // Whether a search of `table` costs more than a look in the row cache.
  static bool UsesRows(const Table& table) {
    constexpr uint64_t kMostCheapValueBytes = 16;
    return !HasMappedCells(table) ||
           table.properties().value_bytes > kMostCheapValueBytes * table.properties().entries;
  }
  RowCache::Key RowIn(const Table& table) const { return {table.id().identity, key_, hash_}; }
  // Whether it met an entry or a tombstone for the key.
  bool settled() const { return settled_; }
  std::string_view key() const { return key_; }

  // The answer. The value lasts until the slot reads another block.
  bool found() const { return found_; }
  bool expired() const { return expired_; }
  std::string_view value() const { return value_; }
  Micros expiry() const { return expiry_; }

  // The claim of the entry that was found. If there is one, the answer stands only after
  // JudgeClaim. From then on it is the claim that holds the key, which is absent but has a value(),
  // or else 0.
  ClaimId claim() const { return claim_; }
  absl::Status JudgeClaim(const ReadScope& scope);

  // Whether value() is still only the address of a large value. LoadValue replaces that with the
  // value itself, which lasts until the slot reads another.
  bool is_large() const { return is_large_; }
  absl::Status LoadValue(const ReadScope& scope);

 private:
  // Filters beyond these, in a tree that is far behind with compaction, are probed one by one.
  static constexpr size_t kStartedProbes = 16;

  // One lookup in this many tells the tables that it missed them, so that readers seldom write a
  // cache line that they share.
  static constexpr uint64_t kLookupsPerSample = 64;

  // Of the entries that are found in mapped cells, one in this many goes to the row cache. A hot
  // key soon gets there, and the others seldom pay for it.
  static constexpr uint64_t kMappedHitsPerRow = 8;

  // By both, so that neither a hot key nor a pattern in the order of the keys escapes it.
  uint64_t Lot(const ReadScope& scope) const {
    return hash_ + scope.slot.keys_read.load(std::memory_order_relaxed);
  }
  bool IsSampled(const ReadScope& scope) const { return Lot(scope) % kLookupsPerSample == 0; }
  // Mixed, or else keys that come in a cycle would each be chosen always or never.
  bool IsChosenForRow(const ReadScope& scope) const {
    return Mix(Lot(scope)) % kMappedHitsPerRow == 0;
  }

  template <bool kHeadsOnly = false>
  [[gnu::always_inline]] bool PassNegatives(const ReadScope& scope) {
    const size_t first = next_;
    for (; next_ < candidates_.size(); ++next_) {
      const Tree::Candidate& candidate = candidates_[next_];
      if (candidate.filter == nullptr ||
          (next_ < kStartedProbes ? candidate.filter->PassesHead(probes_[next_]) &&
                                        (kHeadsOnly || candidate.filter->PassesTail(probes_[next_]))
                                  : candidate.filter->MayContain(hash_))) {
        if (IsSampled(scope)) CountMisses(first);
        return true;
      }
      AddAsOnlyWriter(scope.slot.filter_negatives[candidate.probe_lane], 1);
      if (scope.tracer != nullptr) [[unlikely]] {
        scope.tracer->OnTable(candidate, Explanation::Outcome::kFilteredOut,
                              Explanation::Source::kNoRead);
      }
    }
    if (IsSampled(scope)) [[unlikely]] {
      CountMisses(first);
    }
    return false;
  }

  // Whether one of the thread's last few keys needed a block.
  static bool IsSearchLikely(const ReadScope& scope) {
    constexpr uint64_t kRecentKeys = 8;
    const ReaderSlot& slot = scope.slot;
    return slot.keys_read.load(std::memory_order_relaxed) - slot.keys_read_at_search < kRecentKeys;
  }
  [[gnu::noinline]] void PrepareForSearch() const;

  // Of the candidates from `first` up to the next.
  void CountMisses(size_t first) const;
  // Searches a table whose filter said "maybe", unless the row cache has the answer, and counts
  // what the filter's answer was worth.
  absl::StatusOr<Match> CheckMaybe(const ReadScope& scope, size_t index,
                                   const BlockReader::Place* place, Entry& entry,
                                   Explanation::Source& source) const;
  BlockReader::Place PlaceIn(size_t candidate) const;

  void SearchMemtable(const ReadScope& scope, const Memtable& memtable);
  bool AnyLaterTableIsNewerThan(Sequence sequence) const;
  // Lets a quarantined table overrule the answer so far, which came from change `newest` or none.
  absl::Status SearchQuarantine(const ReadScope& scope, Sequence newest, Sequence range_tombstone);
  Explanation::Outcome Resolve(const ReadScope& scope, Match match, const Entry& entry,
                               Sequence range_tombstone);
  Explanation::Outcome JudgeExpiry(const ReadScope& scope);

  std::string_view key_;
  uint64_t hash_;
  std::span<const Tree::Candidate> candidates_;
  size_t next_;
  bool settled_;
  bool found_;
  bool expired_;
  bool is_large_;
  std::string_view value_;
  Sequence sequence_;
  Micros expiry_;
  ClaimId claim_;
  std::array<TableFilter::Probe, kStartedProbes> probes_;
};

}  // namespace winnow
