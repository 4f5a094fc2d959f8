#include "db/tree/read_view.h"

#include <algorithm>
#include <utility>

#include "util/assert.h"
#include "util/hash.h"

namespace winnow {

Tree::Tree(Version version, const Tree* previous)
    : version_(std::move(version)), runs_(version_.AllRuns()) {
  for (const SortedRun run : runs_) {
    WINNOW_ASSERT(IsSortedRun(run));
    AddRangeTombstones(run, previous);
  }
  PlaceFences();
}

void Tree::AddRangeTombstones(SortedRun run, const Tree* previous) {
  std::vector<const Table*> sources;
  for (const TableRef& table : run) {
    if (!table->range_tombstones().empty()) sources.push_back(table.table.get());
  }
  if (sources.empty()) return;
  RangeTombstoneSets::value_type set;
  for (size_t i = 0; previous != nullptr && i < previous->tombstone_sources_.size(); ++i) {
    if (previous->tombstone_sources_[i] == sources) set = previous->range_tombstones_[i];
  }
  range_tombstones_.push_back(set != nullptr ? set : GatherRangeTombstones(run).front());
  tombstone_sources_.push_back(std::move(sources));
}

std::optional<size_t> Tree::RunAfter(RunId id) const {
  const auto run = std::ranges::find(version_.runs, id, &Run::id);
  if (run == version_.runs.end()) return std::nullopt;
  return static_cast<size_t>(run - version_.runs.begin()) + 1;
}

bool Tree::Overlaps(const KeyRange& range, size_t first_run) const {
  return std::ranges::any_of(std::span(runs_).subspan(first_run),
                             [&](SortedRun run) { return !Overlapping(run, range).empty(); });
}

bool Tree::MayHold(std::string_view key, size_t first_run) const {
  const uint64_t hash = HashKey(key);
  return std::ranges::any_of(CandidatesFor(key), [&](const Candidate& candidate) {
    return candidate.run >= first_run && candidate.table->MayContain(hash);
  });
}

bool Tree::SeemsToHold(std::string_view key, size_t first_run) const {
  const uint64_t hash = HashKey(key);
  return std::ranges::any_of(CandidatesFor(key), [&](const Candidate& candidate) {
    return candidate.run >= first_run && candidate.filter != nullptr &&
           candidate.filter->MayContain(hash);
  });
}

void Tree::PlaceFences() {
  std::vector<std::string_view> edges;
  for (const SortedRun run : runs_) {
    for (const TableRef& table : run) {
      edges.emplace_back(table->range().begin);
      edges.emplace_back(table->range().end);
    }
  }
  std::sort(edges.begin(), edges.end());
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());

  std::vector<size_t> passed(runs_.size());  // Each run's tables that end at or before the edge.
  starts_ = {0, 0};
  for (const std::string_view edge : edges) {
    for (uint32_t i = 0; i < runs_.size(); ++i) {
      const SortedRun tables = runs_[i];
      if (passed[i] < tables.size() && tables[passed[i]]->range().end <= edge) ++passed[i];
      if (passed[i] == tables.size() || edge < tables[passed[i]]->range().begin) continue;
      const TableRef& table = tables[passed[i]];
      candidates_.push_back({table.filter.get(), &table, i, ProbeLaneOf(i)});
    }
    starts_.push_back(candidates_.size());
  }
  fences_ = KeyLayers(edges);
}

bool ReadView::MayHold(std::string_view key) const {
  const auto has_it = [&](const auto& memtable) {
    Entry entry;
    return memtable->Find(key, kMaxSequence, entry) == Match::kFound;
  };
  return std::ranges::any_of(memtables, has_it) || tree->MayHold(key, 0);
}

Sequence ReadView::last_sequence() const {
  Sequence last = flushed_sequence;
  for (const auto& memtable : memtables) last = std::max(last, memtable->last_sequence());
  return last;
}

Sequence ReadView::NewestRangeTombstone(std::string_view key, Sequence visible) const {
  for (const auto& memtable : memtables) {
    if (!memtable->has_range_tombstones()) continue;
    if (const Sequence newest = memtable->NewestRangeTombstone(key, visible)) return newest;
  }
  return FindFragment(tree->range_tombstones(), key, visible).sequence;
}

}  // namespace winnow
