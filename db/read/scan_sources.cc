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

SortedRun TablesFrom(SortedRun run, std::string_view key) {
  const auto ends_before = [&](const TableRef& table) {
    return CompareKeys(table->range().end, key) <= 0;
  };
  return {std::ranges::partition_point(run, ends_before), run.end()};
}

bool MayHoldWanted(const TableRef& table, SequenceRange wanted) {
  return std::max(wanted.oldest, table->properties().smallest_sequence) <=
         std::min(wanted.newest, table->properties().largest_sequence);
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
  for (const SortedRun run : runs) {
    const SortedRun within = WithinBounds(run, limits);
    const SortedRun tables = limits.prefix ? WithPrefix(within, *limits.prefix) : within;
    AddAsOnlyWriter(scope.slot.prefix_filter_skips, within.size() - tables.size());
    if (tables.empty()) continue;
    cursors_.push_back(
        std::make_unique<TableCursor>(tables, is_deleted, scope.cache, &scope.slot.block_counts));
    runs_.emplace_back(cursors_.back().get(), tables);
  }
}

SortedRun ScanSources::TablesOf(const Cursor* source) const {
  for (const auto& [cursor, tables] : runs_) {
    if (cursor == source) return tables;
  }
  return {};
}

const Table* ScanSources::TableAt(const Cursor* source, std::string_view key) const {
  const SortedRun run = TablesFrom(TablesOf(source), key);
  return run.empty() ? nullptr : run.front().table.get();
}

std::optional<std::string_view> ScanSources::KeyPastUnwanted(
    const Cursor* source, std::string_view key, SequenceRange wanted,
    std::optional<std::string_view> limit) const {
  std::optional<std::string_view> past;
  for (const TableRef& table : TablesFrom(TablesOf(source), key)) {
    if (MayHoldWanted(table, wanted)) break;
    past = table->range().end;
    if (limit && CompareKeys(*limit, *past) <= 0) return limit;
  }
  return past;
}

std::optional<std::string_view> ScanSources::KeyBeforeUnwanted(const Cursor* source,
                                                               std::optional<std::string_view> key,
                                                               SequenceRange wanted,
                                                               std::string_view limit) const {
  const SortedRun run = TablesOf(source);
  const auto begins_before = [&](const TableRef& table) {
    return !key || table->range().begin < *key;
  };
  std::optional<std::string_view> before;
  for (auto after = std::ranges::partition_point(run, begins_before);
       after != run.begin() && !MayHoldWanted(after[-1], wanted); --after) {
    before = after[-1]->range().begin;
    if (*before <= limit) return limit;
  }
  return before;
}

}  // namespace winnow
