#include "db/read/estimate.h"

#include <algorithm>
#include <string_view>

#include "db/tree/commits.h"

namespace winnow {
namespace {

// Each put counts as a key, and each put or delete that replaces an older key takes one away.
class Estimator {
 public:
  explicit Estimator(const ReadView& view) : view_(view) {}

  // `deleted_below` is the sequence of the newest range tombstone over all of `range`.
  void AddRange(const KeyRange& range, Sequence deleted_below) {
    constexpr size_t kMostSamples = 512;
    for (const auto& memtable : view_.memtables) {
      memtable->Sample(range, kMostSamples, [&](const Entry& entry, size_t weight) {
        if (entry.sequence < deleted_below) return;
        const int keys = (entry.kind != EntryKind::kDelete && SeemsCommitted(entry.claim)) -
                         ReplacesAKey(entry, deleted_below);
        keys_ += static_cast<double>(weight) * keys;
        const uint64_t bytes =
            sizeof(Sequence) + entry.key.size() + entry.value.size() + LargeBytes(entry);
        bytes_ += static_cast<double>(weight * bytes);
      });
    }
    for (const SortedRun run : view_.tree->runs()) {
      for (const TableRef& table : Overlapping(run, range)) {
        AddTable(*table.table, range, deleted_below);
      }
    }
  }

  RangeEstimate Total() const {
    return {static_cast<uint64_t>(std::llround(std::max(keys_, 0.0))),
            static_cast<uint64_t>(std::llround(bytes_))};
  }

 private:
  bool SeemsCommitted(ClaimId claim) const {
    return claim == 0 || view_.MayHold(CommitKey(view_.reserved, claim));
  }

  bool ReplacesAKey(const Entry& entry, Sequence deleted_below) const {
    for (const auto& memtable : view_.memtables) {
      if (Entry older; memtable->Find(entry.key, entry.sequence - 1, older) == Match::kFound) {
        return older.kind != EntryKind::kDelete && SeemsCommitted(older.claim) &&
               older.sequence > deleted_below;
      }
    }
    return deleted_below <= view_.flushed_sequence && view_.tree->SeemsToHold(entry.key);
  }

  void AddTable(const Table& table, const KeyRange& range, Sequence deleted_below) {
    const TableProperties& properties = table.properties();
    if (properties.largest_sequence < deleted_below) return;
    // Under a range tombstone, the older keys have not been counted in the first place.
    const uint64_t replaced =
        deleted_below > 0 ? 0 : properties.replaced_keys.value_or(properties.deletes);
    uint64_t held = 0;
    for (const auto& [claim, entries] : properties.claims)
      held += SeemsCommitted(claim) ? 0 : entries;
    const double share = ShareInRange(table, range);
    keys_ += share * (static_cast<double>(properties.keys) -
                      static_cast<double>(properties.deletes + replaced + held));
    bytes_ += share * static_cast<double>(table.data_bytes());
  }

  const ReadView& view_;
  double keys_ = 0;
  double bytes_ = 0;
};

}  // namespace

RangeEstimate EstimateRangeIn(const ReadView& view, const KeyRange& range) {
  RangeTombstoneSets tombstones = view.tree->range_tombstones();
  for (const auto& memtable : view.memtables) memtable->AddRangeTombstones(tombstones);
  Estimator estimator(view);
  for (KeyRange piece = {.end = range.begin}; piece.end < range.end;) {
    piece.begin = piece.end;
    const TombstoneFragment fragment = FindFragment(tombstones, piece.begin, kMaxSequence);
    piece.end = std::min<std::string_view>(fragment.end.value_or(range.end), range.end);
    estimator.AddRange(piece, fragment.sequence);
  }
  return estimator.Total();
}

}  // namespace winnow
