#include "db/merge/range_tombstones.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "util/assert.h"

namespace winnow {
namespace {

// The nodes that cover the leaves in [first, end). Node n's children are 2n and 2n + 1.
template <typename Visit>
void ForEachCoveringNode(size_t first, size_t end, const Visit& visit) {
  for (; first < end; first /= 2, end /= 2) {
    if (first % 2 == 1) visit(first++);
    if (end % 2 == 1) visit(--end);
  }
}

}  // namespace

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
  BuildSegmentTree();
  for (size_t stretch = 0; stretch < stretch_count(); ++stretch) {
    newest_.push_back(NewestVisible(stretch, kMaxSequence));
  }
}

size_t RangeTombstoneSet::StretchOf(std::string_view key) const {
  return static_cast<size_t>(std::ranges::upper_bound(edges_, key) - edges_.begin());
}

void RangeTombstoneSet::BuildSegmentTree() {
  std::vector<std::tuple<Sequence, size_t, size_t>> spans;  // Each with its leaves.
  spans.reserve(tombstones_.size());
  for (const auto& [range, sequence] : tombstones_) {
    spans.emplace_back(sequence, stretch_count() + StretchOf(range.begin),
                       stretch_count() + StretchOf(range.end));
  }
  std::sort(spans.rbegin(), spans.rend());

  // Each node is filled from its end, so that afterwards its counter stands at its start.
  node_starts_.resize(2 * stretch_count() + 1);
  for (const auto& [sequence, first, end] : spans) {
    ForEachCoveringNode(first, end, [&](size_t node) { ++node_starts_[node]; });
  }
  std::partial_sum(node_starts_.begin(), node_starts_.end(), node_starts_.begin());
  node_sequences_.resize(node_starts_.back());
  for (const auto& span : spans) {
    ForEachCoveringNode(std::get<1>(span), std::get<2>(span), [&](size_t node) {
      node_sequences_[--node_starts_[node]] = std::get<0>(span);
    });
  }
}

Sequence RangeTombstoneSet::NewestVisible(size_t stretch, Sequence visible) const {
  Sequence newest = 0;
  for (size_t node = stretch_count() + stretch; node > 0; node /= 2) {
    const Sequence* first = node_sequences_.data() + node_starts_[node];
    const Sequence* end = node_sequences_.data() + node_starts_[node + 1];
    if (first != end && end[-1] > visible) end = std::upper_bound(first, end, visible);
    if (first != end) newest = std::max(newest, end[-1]);
  }
  return newest;
}

void RangeTombstoneSet::Narrow(std::string_view key, Sequence visible,
                               TombstoneFragment& fragment) const {
  WINNOW_ASSERT(fragment.Holds(key));
  const size_t stretch = StretchOf(key);
  if (stretch > 0) fragment.begin = std::max(fragment.begin, edges_[stretch - 1]);
  if (stretch < edges_.size()) {
    fragment.end = std::min(fragment.end.value_or(edges_[stretch]), edges_[stretch]);
  }
  const Sequence newest = newest_[stretch];
  fragment.sequence =
      std::max(fragment.sequence, newest <= visible ? newest : NewestVisible(stretch, visible));
}

std::vector<RangeTombstone> RangeTombstoneSet::NewestFragments() const {
  std::vector<RangeTombstone> fragments;
  for (size_t first = 1, end = 1; first < edges_.size(); first = end) {
    while (end < edges_.size() && newest_[end] == newest_[first]) ++end;
    if (newest_[first] == 0) continue;
    fragments.push_back(
        {{std::string(edges_[first - 1]), std::string(edges_[end - 1])}, newest_[first]});
  }
  return fragments;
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
