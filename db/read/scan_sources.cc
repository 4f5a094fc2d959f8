#include "db/read/scan_sources.h"

#include <algorithm>
#include <optional>
#include <string>

#include "table/prefix_rule.h"
#include "table/table_cursor.h"

namespace winnow {
namespace {

// Each table is judged by the rule that it was written under, whatever the options say now.
bool MayHoldPrefix(const TableRef& table, std::string_view scan_prefix) {
  if (table.filter == nullptr) return true;
  const std::optional<std::string_view> prefix = PrefixOf(table.filter_info->prefix, scan_prefix);
  return !prefix || table.filter->MayContain(HashPrefix(*prefix));
}

// Only the tables at the ends can be ruled out: all that lies between them has the prefix.
SortedRun WithPrefix(SortedRun run, std::string_view prefix) {
  if (!run.empty() && !MayHoldPrefix(run.front(), prefix)) run = run.subspan(1);
  if (!run.empty() && !MayHoldPrefix(run.back(), prefix)) run = run.first(run.size() - 1);
  return run;
}

SortedRun WithinBounds(SortedRun run, const IteratorOptions& limits) {
  if (limits.lower_bound->empty() && !limits.upper_bound) return run;
  const auto first = std::partition_point(run.begin(), run.end(), [&](const TableRef& table) {
    return table->range().end <= *limits.lower_bound;
  });
  return {first, std::partition_point(first, run.end(), [&](const TableRef& table) {
            return !limits.upper_bound || table->range().begin < *limits.upper_bound;
          })};
}

}  // namespace

IteratorOptions WithTightBounds(IteratorOptions limits) {
  if (!limits.lower_bound) limits.lower_bound.emplace();
  if (!limits.prefix) return limits;
  if (*limits.lower_bound < *limits.prefix) limits.lower_bound = limits.prefix;
  std::optional<std::string> after = KeyAfterPrefix(*limits.prefix);
  if (after && (!limits.upper_bound || *after < *limits.upper_bound)) {
    limits.upper_bound = std::move(after);
  }
  return limits;
}

ScanSources::ScanSources(const ReadScope& scope, const IteratorOptions& limits)
    : range_tombstones_(scope.view.tree->range_tombstones()) {
  WINNOW_ASSERT(limits.lower_bound.has_value());
  const std::vector<SortedRun>& runs = scope.view.tree->runs();
  cursors_.reserve(runs.size() + 4);
  for (const auto& memtable : scope.view.memtables) {
    memtable->AddCursors(cursors_);
    memtable->AddRangeTombstones(range_tombstones_);
  }
  const auto is_deleted = [this, visible = scope.sequence](const KeyRange& range,
                                                           Sequence sequence) {
    return DeletesAll(range_tombstones_, visible, range, sequence);
  };
  for (size_t run = 0; run < runs.size(); ++run) {
    const SortedRun within = WithinBounds(runs[run], limits);
    const SortedRun tables = limits.prefix ? WithPrefix(within, *limits.prefix) : within;
    AddAsOnlyWriter(scope.slot.prefix_filter_skips, within.size() - tables.size());
    if (tables.empty()) continue;
    cursors_.push_back(
        std::make_unique<TableCursor>(tables, is_deleted, scope.cache, &scope.slot.block_counts));
    if (!range_tombstones_.empty()) {
      largest_sequences_.emplace_back(cursors_.back().get(),
                                      scope.view.tree->largest_sequence(run));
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
