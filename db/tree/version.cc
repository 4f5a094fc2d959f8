#include "db/tree/version.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>

#include "util/assert.h"

namespace winnow {
namespace {

Run RunOf(SortedRun tables) {
  return {tables.front()->id().number, {tables.begin(), tables.end()}};
}

// Returns the tables as the version had them: their filters may have changed since `edit` was made.
std::map<const Table*, TableRef> RemoveTables(const VersionEdit& edit, Version& version) {
  std::map<const Table*, TableRef> removed;
  for (const TableRef& table : edit.removed) removed[table.table.get()] = {};
  if (edit.quarantined) removed[edit.quarantined->table.get()] = {};
  const auto take = [&](const TableRef& table) {
    const auto entry = removed.find(table.table.get());
    if (entry != removed.end()) entry->second = table;
    return entry != removed.end();
  };
  size_t found = std::erase_if(version.quarantine, take);
  for (Run& run : version.runs) found += std::erase_if(run.tables, take);
  WINNOW_ASSERT(found == removed.size());
  return removed;
}

// Roughly how far `key` lies from `low` toward `high`, from 0 to 1. Their first bytes that differ
// are read as digits, of the least usual alphabet that holds them.
double FractionBetween(std::string_view low, std::string_view key, std::string_view high) {
  if (key <= low || key >= high) return key <= low ? 0 : 1;
  constexpr size_t kDigits = 4;
  const size_t shared = SharedLength(low, high);
  if (shared == 0) return 0.5;  // They may be keys of quite different kinds.
  int least = UINT8_MAX;
  int greatest = 0;
  for (std::string_view* const each : {&low, &key, &high}) {
    *each = each->substr(shared, kDigits);
    for (const char byte : *each) {
      least = std::min<int>(least, static_cast<uint8_t>(byte));
      greatest = std::max<int>(greatest, static_cast<uint8_t>(byte));
    }
  }
  for (const auto& [first, last] : {std::pair{'0', '9'}, {'A', 'Z'}, {'a', 'z'}}) {
    if (first <= least && least <= last) least = static_cast<uint8_t>(first);
    if (first <= greatest && greatest <= last) greatest = static_cast<uint8_t>(last);
  }
  const auto number = [&](std::string_view digits) {
    double value = 0;
    for (size_t i = 0; i < kDigits; ++i) {
      value = value * (greatest - least + 1) +
              (i < digits.size() ? static_cast<uint8_t>(digits[i]) - least : 0);
    }
    return value;
  };
  return (number(key) - number(low)) / std::max(number(high) - number(low), 1.0);
}

}  // namespace

Version Version::Of(std::span<const ListedTable> listed, std::span<const TableRef> tables) {
  WINNOW_ASSERT(listed.size() == tables.size());
  Version version;
  for (size_t i = 0; i < tables.size(); ++i) {
    TableRef table = tables[i];
    table.standing = listed[i].place.standing;
    if (table.is_quarantined()) {
      version.quarantine.push_back(table);
    } else if (table.standing == Standing::kMerged && i > 0 &&
               listed[i - 1].place == listed[i].place) {
      version.runs.back().tables.push_back(table);
    } else {
      version.runs.push_back(RunOf({&table, 1}));
    }
  }
  return version;
}

Version Version::Edited(const VersionEdit& edit) const {
  Version next = *this;
  const bool is_load = !edit.newest.empty() && edit.newest.front().standing == Standing::kMerged;
  size_t flushed_end = is_load ? 0 : flushed_runs();
  const std::map<const Table*, TableRef> removed = RemoveTables(edit, next);
  for (const Run& added : edit.added) {
    auto run = std::ranges::find(next.runs, added.id, &Run::id);
    if (run == next.runs.end()) run = next.runs.insert(run, {added.id});
    flushed_end = std::min(flushed_end, static_cast<size_t>(run - next.runs.begin()));
    for (const TableRef& table : added.tables) {
      const auto moved = removed.find(table.table.get());
      run->tables.push_back(moved == removed.end() ? table : moved->second);
    }
    std::ranges::sort(run->tables, [](const TableRef& a, const TableRef& b) {
      return a->range().begin < b->range().begin;
    });
  }
  const auto is_empty = [](const Run& run) { return run.tables.empty(); };
  flushed_end -=
      static_cast<size_t>(std::ranges::count_if(std::span(next.runs).first(flushed_end), is_empty));
  std::erase_if(next.runs, is_empty);
  for (Run& run : std::span(next.runs).subspan(flushed_end)) {
    for (TableRef& table : run.tables) table.standing = Standing::kMerged;
  }

  if (!edit.newest.empty()) next.runs.insert(next.runs.begin(), RunOf(edit.newest));
  if (edit.quarantined) {
    next.quarantine.insert(next.quarantine.begin(), removed.at(edit.quarantined->table.get()));
    next.quarantine.front().standing = Standing::kQuarantined;
  }
  return next;
}

size_t Version::flushed_runs() const {
  return static_cast<size_t>(std::ranges::count_if(runs, &Run::is_flushed));
}

std::vector<SortedRun> Version::AllRuns() const {
  std::vector<SortedRun> all;
  all.reserve(runs.size() + quarantine.size());
  for (const Run& run : runs) all.emplace_back(run.tables);
  for (const TableRef& table : quarantine) all.emplace_back(&table, 1);
  return all;
}

std::vector<TableRef> Version::Tables() const {
  std::vector<TableRef> tables;
  for (const SortedRun run : AllRuns()) tables.insert(tables.end(), run.begin(), run.end());
  return tables;
}

std::vector<TableRef*> Version::MutableTables() {
  std::vector<TableRef*> tables;
  for (Run& run : runs) {
    for (TableRef& table : run.tables) tables.push_back(&table);
  }
  for (TableRef& table : quarantine) tables.push_back(&table);
  return tables;
}

std::vector<ListedTable> Version::ListTables() const {
  std::vector<ListedTable> listed;
  uint64_t merged_runs = 0;
  for (const SortedRun run : AllRuns()) {
    const Standing standing = run.front().standing;
    const Place place = {standing, standing == Standing::kMerged ? merged_runs++ : 0};
    for (const TableRef& table : run) listed.push_back(ListingOf(*table.table, place));
  }
  return listed;
}

uint64_t Version::KeyCount() const {
  uint64_t keys = 0;
  for (const SortedRun run : AllRuns()) keys += TotalKeys(run);
  return keys;
}

ListedTable ListingOf(const Table& table, Place place) {
  return {place, table.id().number, table.id().identity, table.file_bytes(), table.range()};
}

double ShareInRange(const Table& table, const KeyRange& range) {
  if (!range.Overlaps(table.range())) return 0;
  const TableIndex& index = table.index();
  if (index.block_count == 0) return 1;
  const auto blocks_before = [&](const std::string& key) {
    const size_t segment = index.limits.LowerBound(key);
    const auto first = static_cast<double>(index.FirstBlockOf(segment));
    if (segment == index.segment_count()) return first;
    const std::string low = segment == 0 ? table.range().begin : index.limits.key(segment - 1);
    return std::lerp(first, static_cast<double>(index.FirstBlockOf(segment + 1)),
                     FractionBetween(low, key, index.limits.key(segment)));
  };
  return std::max(blocks_before(range.end) - blocks_before(range.begin), 0.0) /
         static_cast<double>(index.block_count);
}

}  // namespace winnow
