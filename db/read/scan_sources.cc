#include "db/read/scan_sources.h"

#include <algorithm>
#include <optional>
#include <string>

#include "absl/container/fixed_array.h"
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

SortedRun TablesFrom(SortedRun run, std::string_view key) {
  const auto ends_before = [&](const TableRef& table) {
    return CompareKeys(table->range().end, key) <= 0;
  };
  return {std::ranges::partition_point(run, ends_before), run.end()};
}

SortedRun Within(SortedRun run, std::string_view begin, std::optional<std::string_view> end) {
  if (!begin.empty()) run = TablesFrom(run, begin);
  if (!end) return run;
  const auto begins_before = [&](const TableRef& table) {
    return CompareKeys(table->range().begin, *end) < 0;
  };
  // Most bounded scans end in the table that they start in.
  const size_t most = run.size() > 1 && !begins_before(run[1]) ? 1 : run.size();
  return {run.begin(), std::ranges::partition_point(run.first(most), begins_before)};
}

// `tables` are those of a run that overlap a scan's bounds, and the range reaches at least one of
// the bounds. So if it lies inside one table, that is the first or the last. Otherwise it holds the
// end of a table, and no filter need be asked.
bool RangeFilterRulesOut(SortedRun tables, std::string_view begin, std::string_view end) {
  const TableRef& first = tables.front();
  const TableRef& last = tables.back();
  if (last.range_filter != nullptr && (&first == &last || begin >= last->range().begin)) {
    return !last.range_filter->MayHold(begin, end);
  }
  return first.range_filter != nullptr && end <= first->range().end &&
         !first.range_filter->MayHold(begin, end);
}

// Takes the tables of one run that overlap the bounds, and keeps those that no filter rules out.
template <typename RangeIsRuledOut>
void Choose(const ReadScope& scope, const IteratorOptions& limits, SortedRun within,
            const RangeIsRuledOut& range_is_ruled_out, ChosenSources& chosen) {
  const SortedRun tables = limits.prefix ? WithPrefix(within, *limits.prefix) : within;
  AddAsOnlyWriter(scope.slot.prefix_filter_skips, within.size() - tables.size());
  if (tables.empty()) return;
  if (range_is_ruled_out(tables)) return AddAsOnlyWriter(scope.slot.range_filter_skips, 1);
  chosen.runs.push_back(tables);
}

// For bounds that lie in a single table of each run.
void ChooseAmong(std::span<const Tree::Candidate> candidates, const ReadScope& scope,
                 const IteratorOptions& limits, ChosenSources& chosen) {
  const std::string_view begin = *limits.lower_bound;
  absl::FixedArray<size_t, 8> segments(candidates.size());
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (const auto& filter = candidates[i].table->range_filter) segments[i] = filter->Start(begin);
  }
  for (size_t i = 0; i < candidates.size(); ++i) {
    const RangeFilter* filter = candidates[i].table->range_filter.get();
    const auto is_ruled_out = [&](SortedRun) {
      return filter != nullptr && !filter->Finish(segments[i], begin, *limits.upper_bound);
    };
    Choose(scope, limits, {candidates[i].table, 1}, is_ruled_out, chosen);
  }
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

ChosenSources ChooseSources(const ReadScope& scope, const IteratorOptions& limits) {
  WINNOW_ASSERT(limits.lower_bound.has_value());
  const std::string_view begin = *limits.lower_bound;
  const std::optional<std::string>& end = limits.upper_bound;
  const Tree& tree = *scope.view.tree;
  ChosenSources chosen;
  // A narrow range seldom holds a fence, and then one search serves every run.
  if (const auto candidates = end ? tree.CandidatesFor(begin, *end) : std::nullopt) {
    ChooseAmong(*candidates, scope, limits, chosen);
  } else {
    const auto is_ruled_out = [&](SortedRun tables) {
      return end && RangeFilterRulesOut(tables, begin, *end);
    };
    for (const SortedRun run : tree.runs()) {
      Choose(scope, limits, Within(run, begin, end), is_ruled_out, chosen);
    }
  }
  // The tables' cursors will join these.
  if (!chosen.runs.empty()) chosen.memtable_cursors.reserve(chosen.runs.size() + 4);
  for (const auto& memtable : scope.view.memtables) {
    memtable->AddCursors(chosen.memtable_cursors, begin, end);
  }
  return chosen;
}

ScanSources::ScanSources(const ReadScope& scope, ChosenSources chosen)
    : cursors_(std::move(chosen.memtable_cursors)),
      range_tombstones_(scope.view.tree->range_tombstones()),
      slot_(scope.slot) {
  for (const auto& memtable : scope.view.memtables) memtable->AddRangeTombstones(range_tombstones_);
  const auto is_deleted = [this, visible = scope.sequence](const KeyRange& range,
                                                           Sequence sequence) {
    return DeletesAll(range_tombstones_, visible, range, sequence);
  };
  for (const SortedRun tables : chosen.runs) {
    cursors_.push_back(std::make_unique<TableCursor>(tables, is_deleted, &scope.slot.scanned_blocks,
                                                     &scope.aids.read_ahead));
    runs_.emplace_back(cursors_.back().get(), tables);
  }
}

SortedRun ScanSources::TablesOf(const Cursor* source) const {
  for (const auto& [cursor, tables] : runs_) {
    if (cursor == source) return tables;
  }
  return {};
}

ScanSources::Sources ScanSources::RuledOut(std::string_view begin, std::string_view end) const {
  Sources sources;
  for (const auto& [cursor, tables] : runs_) {
    if (RangeFilterRulesOut(tables, begin, end)) sources.push_back(cursor);
  }
  if (!sources.empty()) {
    slot_.range_filter_seek_skips.fetch_add(sources.size(), std::memory_order_relaxed);
  }
  return sources;
}

void ScanSources::CountSeek(size_t runs_ruled_out) const {
  const size_t runs = runs_.size() - runs_ruled_out;
  if (runs > 1) slot_.surplus_seeks.fetch_add(runs - 1, std::memory_order_relaxed);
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
