#include "db/merge/range_tombstones.h"

#include <algorithm>
#include <queue>
#include <tuple>
#include <utility>

#include "util/assert.h"

namespace winnow {

RangeTombstoneSet::RangeTombstoneSet(std::vector<RangeTombstone> tombstones)
    : tombstones_(std::move(tombstones)) {
  std::sort(tombstones_.begin(), tombstones_.end(), [](const auto& a, const auto& b) {
    return std::tie(a.range.begin, a.sequence) < std::tie(b.range.begin, b.sequence);
  });
  for (const RangeTombstone& tombstone : tombstones_) {
    edges_.emplace_back(tombstone.range.begin);
    edges_.emplace_back(tombstone.range.end);
  }
  std::sort(edges_.begin(), edges_.end());
  edges_.erase(std::unique(edges_.begin(), edges_.end()), edges_.end());

  std::priority_queue<std::pair<Sequence, std::string_view>> begun;  // With each one's end.
  auto next = tombstones_.begin();
  newest_.push_back(0);
  for (const std::string_view edge : edges_) {
    for (; next != tombstones_.end() && next->range.begin == edge; ++next) {
      begun.emplace(next->sequence, next->range.end);
    }
    while (!begun.empty() && begun.top().second <= edge) begun.pop();
    newest_.push_back(begun.empty() ? 0 : begun.top().first);
  }
}

void RangeTombstoneSet::Narrow(std::string_view key, Sequence visible,
                               TombstoneFragment& fragment) const {
  WINNOW_ASSERT(fragment.Holds(key));
  const auto after = std::upper_bound(edges_.begin(), edges_.end(), key);
  if (after != edges_.begin()) fragment.begin = std::max(fragment.begin, after[-1]);
  if (after != edges_.end()) fragment.end = std::min(fragment.end.value_or(*after), *after);

  const Sequence newest = newest_[static_cast<size_t>(after - edges_.begin())];
  if (newest <= visible) {
    fragment.sequence = std::max(fragment.sequence, newest);
    return;
  }
  for (const RangeTombstone& tombstone : tombstones_) {
    if (tombstone.range.begin > key) break;
    if (tombstone.sequence <= visible && key < tombstone.range.end) {
      fragment.sequence = std::max(fragment.sequence, tombstone.sequence);
    }
  }
}

RangeTombstoneSets GatherRangeTombstones(std::span<const TableRef> tables) {
  std::vector<RangeTombstone> all;
  for (const TableRef& table : tables) {
    all.insert(all.end(), table->range_tombstones().begin(), table->range_tombstones().end());
  }
  if (all.empty()) return {};
  return {std::make_shared<const RangeTombstoneSet>(std::move(all))};
}

std::vector<RangeTombstone> Flatten(std::span<const RangeTombstoneSets::value_type> sets) {
  std::vector<RangeTombstone> all;
  for (const auto& set : sets) {
    all.insert(all.end(), set->tombstones().begin(), set->tombstones().end());
  }
  return all;
}

bool DeletesAll(const RangeTombstoneSets& sets, Sequence visible, const KeyRange& range,
                Sequence sequence) {
  for (std::string_view key = range.begin; key < range.end;) {
    const TombstoneFragment fragment = FindFragment(sets, key, visible);
    if (fragment.sequence <= sequence) return false;
    key = *fragment.end;
  }
  return true;
}

TombstoneFragment FindFragment(const RangeTombstoneSets& sets, std::string_view key,
                               Sequence visible) {
  TombstoneFragment fragment;
  for (const auto& set : sets) set->Narrow(key, visible, fragment);
  return fragment;
}

}  // namespace winnow
