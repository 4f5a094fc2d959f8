#include "db/read/estimate.h"

#include <algorithm>
#include <string_view>

namespace winnow {
namespace {

class Estimator {
 public:
  explicit Estimator(const ReadView& view) : view_(view) {}

  // `deleted_below` is the sequence of the newest range tombstone over all of `range`.
  void AddRange(const KeyRange& range, Sequence deleted_below) {
    for (const auto& memtable : view_.memtables) {
      if (memtable->last_sequence() <= deleted_below) continue;
      Add(memtable->ShareInRange(range), memtable->change_count(), memtable->garbage().deletes,
          memtable->used_bytes());
    }
    for (const SortedRun run : view_.tree->runs()) {
      for (const TableRef& table : Overlapping(run, range)) {
        const TableProperties& properties = table->properties();
        if (properties.largest_sequence < deleted_below) continue;
        Add(ShareInRange(*table.table, range), properties.keys, properties.deletes,
            table->file_bytes());
      }
    }
  }

  RangeEstimate Total() const {
    return {static_cast<uint64_t>(std::llround(std::max(keys_, 0.0))),
            static_cast<uint64_t>(std::llround(bytes_))};
  }

 private:
  // A delete is no key, and most likely cancels one elsewhere.
  void Add(double share, uint64_t entries, uint64_t deletes, uint64_t bytes) {
    keys_ += share * (static_cast<double>(entries) - 2 * static_cast<double>(deletes));
    bytes_ += share * static_cast<double>(bytes);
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
