#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "table/entry.h"
#include "table/sorted_run.h"

namespace winnow {

// A stretch of keys over which the same range tombstones apply.
struct TombstoneFragment {
  bool Holds(std::string_view key) const {
    return CompareKeys(begin, key) <= 0 && (!end || CompareKeys(key, *end) < 0);
  }

  Sequence sequence = 0;  // Of the newest of them, or 0: entries below it are deleted.
  std::string_view begin = {};
  std::optional<std::string_view> end = {};
};

// Range tombstones, searchable by key and sequence. Immutable.
class RangeTombstoneSet {
 public:
  explicit RangeTombstoneSet(std::vector<RangeTombstone> tombstones);
  RangeTombstoneSet(const RangeTombstoneSet&) = delete;

  // Ordered by where they begin.
  const std::vector<RangeTombstone>& tombstones() const { return tombstones_; }

  // Adds this set's tombstones up to sequence `visible` to `fragment`, which holds `key`. It takes
  // logarithmic time, however they nest.
  void Narrow(std::string_view key, Sequence visible, TombstoneFragment& fragment) const;

  // The newest tombstone over each key, as the fewest tombstones that do not overlap, in key order.
  std::vector<RangeTombstone> NewestFragments() const;

 private:
  // The edges cut the keys into stretches: one before each edge, and one after the last.
  size_t StretchOf(std::string_view key) const;
  size_t stretch_count() const { return edges_.size() + 1; }
  void BuildSegmentTree();
  Sequence NewestVisible(size_t stretch, Sequence visible) const;

  std::vector<RangeTombstone> tombstones_;
  std::vector<std::string_view> edges_;  // Every begin and end, in order.
  std::vector<Sequence> newest_;         // Over each stretch.
  // A segment tree whose leaves are the stretches. A tombstone's sequence is kept in the few nodes
  // that between them cover its range, and each node's sequences ascend.
  std::vector<size_t> node_starts_;
  std::vector<Sequence> node_sequences_;
};

using RangeTombstoneSets = std::vector<std::shared_ptr<const RangeTombstoneSet>>;

// One set of all the tables' tombstones, or no set if they have none.
RangeTombstoneSets GatherRangeTombstones(std::span<const TableRef> tables);
std::vector<RangeTombstone> Flatten(std::span<const RangeTombstoneSets::value_type> sets);

TombstoneFragment FindFragment(const RangeTombstoneSets& sets, std::string_view key,
                               Sequence visible);

// Whether the tombstones up to `visible` delete every entry in `range` up to `sequence`.
bool DeletesAll(const RangeTombstoneSets& sets, Sequence visible, const KeyRange& range,
                Sequence sequence);

}  // namespace winnow
