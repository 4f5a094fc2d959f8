#include "db/merge/range_tombstones.h"

#include <algorithm>
#include <queue>
#include <tuple>
#include <utility>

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

void RangeTombstoneSet::Narrow(std::string_view key, Sequence visible, Coverage& coverage) const {
  const auto after = std::upper_bound(edges_.begin(), edges_.end(), key);
  if (after != edges_.begin()) coverage.begin = std::max(coverage.begin, after[-1]);
  if (after != edges_.end()) coverage.end = std::min(coverage.end.value_or(*after), *after);

  const Sequence newest = newest_[static_cast<size_t>(after - edges_.begin())];
  if (newest <= visible) {
    coverage.sequence = std::max(coverage.sequence, newest);
    return;
  }
  for (const RangeTombstone& tombstone : tombstones_) {
    if (tombstone.range.begin > key) break;
    if (tombstone.sequence <= visible && key < tombstone.range.end) {
      coverage.sequence = std::max(coverage.sequence, tombstone.sequence);
    }
  }
}

Coverage FindCoverage(const RangeTombstoneSets& sets, std::string_view key, Sequence visible) {
  Coverage coverage;
  for (const auto& set : sets) set->Narrow(key, visible, coverage);
  return coverage;
}

}  // namespace winnow
