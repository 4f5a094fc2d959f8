#include "db/tree/read_view.h"

#include <algorithm>
#include <utility>

namespace winnow {

Tree::Tree(Version version) : version_(std::move(version)) {
  std::vector<RangeTombstone> tombstones;
  for (const SortedTables& tables : version_.Runs()) {
    Run& run = runs_.emplace_back(Run{tables});
    for (const TableRef& table : run.tables) {
      run.files.push_back(table.table.get());
      run.largest_sequence = std::max(run.largest_sequence, table->properties().largest_sequence);
      tombstones.insert(tombstones.end(), table->range_tombstones().begin(),
                        table->range_tombstones().end());
    }
  }
  if (!tombstones.empty()) {
    range_tombstones_.push_back(std::make_shared<const RangeTombstoneSet>(std::move(tombstones)));
  }
  PlaceFences();
}

void Tree::PlaceFences() {
  std::vector<std::string_view> edges;
  for (const Run& run : runs_) {
    for (const Table* table : run.files) {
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
      const std::span<const TableRef> tables = runs_[i].tables;
      if (passed[i] < tables.size() && tables[passed[i]]->range().end <= edge) ++passed[i];
      if (passed[i] == tables.size() || edge < tables[passed[i]]->range().begin) continue;
      const TableRef& table = tables[passed[i]];
      candidates_.push_back({table.filter.get(), &table, i, static_cast<uint32_t>(runs_[i].level)});
    }
    starts_.push_back(candidates_.size());
  }
  fences_ = SortedKeys::Of(std::move(edges));
}

Sequence ReadView::NewestRangeTombstone(std::string_view key, Sequence visible) const {
  for (const auto& memtable : memtables) {
    if (!memtable->has_range_tombstones()) continue;
    if (const Sequence newest = memtable->NewestRangeTombstone(key, visible)) return newest;
  }
  return FindCoverage(tree->range_tombstones(), key, visible).sequence;
}

}  // namespace winnow
