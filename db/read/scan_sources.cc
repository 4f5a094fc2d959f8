#include "db/read/scan_sources.h"

#include <algorithm>

#include "table/prefix_rule.h"
#include "table/table_cursor.h"

namespace winnow {
namespace {

// Each table is judged by the rule that it was written under, whatever the options say now.
bool MayHoldPrefix(const TableRef& table, std::string_view scan_prefix) {
  const TableFilterInfo* info = table->filter_info();
  if (info == nullptr || table.filter == nullptr) return true;
  const std::optional<std::string_view> prefix = PrefixOf(info->prefix, scan_prefix);
  return !prefix || table.filter->MayContain(HashPrefix(*prefix));
}

std::span<const Table* const> WithinBounds(std::span<const Table* const> tables,
                                           const ScanBounds& bounds) {
  if (bounds.lower.empty() && !bounds.upper) return tables;
  const auto first = std::partition_point(tables.begin(), tables.end(), [&](const Table* table) {
    return table->range().end <= bounds.lower;
  });
  return {first, std::partition_point(first, tables.end(), [&](const Table* table) {
            return !bounds.upper || table->range().begin < *bounds.upper;
          })};
}

}  // namespace

ScanBounds ScanBounds::Of(const IteratorOptions& options) {
  ScanBounds bounds = {options.lower_bound.value_or(""), options.upper_bound};
  if (!options.prefix) return bounds;
  bounds.lower = std::max(bounds.lower, *options.prefix);
  std::optional<std::string> after = KeyAfterPrefix(*options.prefix);
  if (after && (!bounds.upper || *after < *bounds.upper)) bounds.upper = std::move(after);
  return bounds;
}

ScanSources::ScanSources(const ReadScope& scope, const ScanBounds& bounds,
                         const std::optional<std::string>& prefix, StoreCounters& counters)
    : range_tombstones_(scope.view.tree->range_tombstones()) {
  const std::vector<Tree::Run>& runs = scope.view.tree->runs();
  cursors_.reserve(runs.size() + 4);
  for (const auto& memtable : scope.view.memtables) {
    memtable->AddCursors(cursors_);
    memtable->AddRangeTombstones(range_tombstones_);
  }
  for (const Tree::Run& run : runs) {
    std::span<const Table* const> tables = WithinBounds(run.files, bounds);
    if (prefix) {
      std::vector<const Table*>& kept = filtered_runs_.emplace_back();
      for (const Table* const& table : tables) {
        const auto index = static_cast<size_t>(&table - run.files.data());
        if (MayHoldPrefix(run.tables[index], *prefix)) kept.push_back(table);
      }
      counters.prefix_filter_skips += tables.size() - kept.size();
      tables = kept;
    }
    if (tables.empty()) continue;
    cursors_.push_back(
        std::make_unique<TableCursor>(tables, scope.cache, &scope.slot.block_counts));
    if (!range_tombstones_.empty()) {
      largest_sequences_.emplace_back(cursors_.back().get(), run.largest_sequence);
    }
  }
}

Sequence ScanSources::LargestSequence(const Cursor* source) const {
  for (const auto& [cursor, sequence] : largest_sequences_) {
    if (cursor == source) return sequence;
  }
  return kMaxSequence;
}

}  // namespace winnow
