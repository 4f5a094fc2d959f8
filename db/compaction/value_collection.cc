#include "db/compaction/value_collection.h"

#include <algorithm>
#include <set>

#include "absl/functional/function_ref.h"
#include "db/compaction/garbage.h"

namespace winnow {
namespace {

// The shares of the value files that may be hidden by tables and by the memtable, and the share of
// one file that may be dead. At rest they add up to about 1.25 times the live bytes.
constexpr double kMostHiddenShare = 1.0 / 16;
constexpr double kMostShareHiddenByMemtable = 1.0 / 32;
constexpr double kMostDeadShareAtRest = 1.0 / 8;
constexpr double kMostDeadShare = 1.0 / 2;

// Each round of collection rewrites most tables, and needs spare disk for the values that it moves.
// So it takes many files, but no more than one part in this many of them all.
constexpr uint64_t kLeastCollectionRounds = 8;

constexpr uint64_t kSmallFilesPerFullOne = 16;

double AsDouble(uint64_t bytes) { return static_cast<double>(bytes); }

uint64_t TotalValueBytes(const ValueFiles& values) {
  uint64_t bytes = 0;
  for (const ValueFileRef& file : values.files()) bytes += file->size();
  return bytes;
}

bool IsBusy(const Run& run, std::span<const RunId> busy) {
  return std::ranges::find(busy, run.id) != busy.end();
}

// A snapshot from before a table's last change may need all that the table hides.
double HiddenBytes(const TableRef& table, const Horizon& horizon) {
  const TableProperties& properties = table->properties();
  return properties.largest_sequence > horizon.oldest_sequence()
             ? 0
             : AsDouble(properties.replaced_large_bytes);
}

bool IsWorthMerging(std::span<const Run> runs, const KeyRange& range, const Horizon& horizon) {
  double hidden = 0;
  uint64_t rewritten = 0;
  for (const Run& run : runs) {
    for (const TableRef& table : Overlapping(run.tables, range)) {
      hidden += HiddenBytes(table, horizon) * ShareInRange(*table.table, range);
      rewritten += table->file_bytes();
    }
  }
  return hidden >= kWorthwhileShare * AsDouble(rewritten);
}

std::optional<CompactionPlan> MergeOverHiddenValues(const ReadView& view, const Tuning& tuning,
                                                    const Horizon& horizon,
                                                    std::span<const RunId> busy) {
  const Version& version = view.tree->version();
  double hidden = 0;
  for (const Run& run : version.runs) {
    for (const TableRef& table : run.tables) hidden += HiddenBytes(table, horizon);
  }
  if (hidden <= kMostHiddenShare * AsDouble(TotalValueBytes(*view.values))) return std::nullopt;

  auto first = version.runs.end();
  while (first != version.runs.begin() && !IsBusy(first[-1], busy)) --first;
  for (; first != version.runs.end(); ++first) {
    const std::span<const Run> runs(first, version.runs.end());
    for (const TableRef& table : first->tables) {
      if (HiddenBytes(table, horizon) == 0 || !IsWorthMerging(runs, table->range(), horizon)) {
        continue;
      }
      return PlanSlice("large values were replaced", runs, table->range(),
                       SliceBytes(version, tuning), tuning);
    }
  }
  return std::nullopt;
}

// The deadest of the files that are `wanted`. Collecting a file only makes it deader, so a round
// goes on with the same ones until they are gone.
std::vector<ValueFileRef> ChooseFiles(const ReadView& view, const Tuning& tuning,
                                      absl::FunctionRef<bool(const ValueFileRef&)> wanted) {
  std::set<uint64_t> in_quarantine;
  for (const TableRef& table : view.tree->version().quarantine) {
    for (const auto& use : table->properties().value_file_uses) in_quarantine.insert(use.first);
  }
  std::vector<ValueFileRef> files;
  for (const ValueFileRef& file : view.values->files()) {
    if (file.dead_bytes() == 0 || file->is_damaged() || in_quarantine.contains(file.number())) {
      continue;
    }
    if (wanted(file)) files.push_back(file);
  }
  std::ranges::stable_sort(files, {}, [](const ValueFileRef& file) {
    return AsDouble(file.live_bytes) / AsDouble(file->size());
  });

  const uint64_t most_bytes =
      std::max(tuning.slice_bytes, TotalValueBytes(*view.values) / kLeastCollectionRounds);
  size_t count = 0;
  for (uint64_t bytes = 0; count < files.size() && bytes < most_bytes; ++count) {
    bytes += files[count]->size();
  }
  files.resize(count);
  return files;
}

uint64_t CollectedBytes(const TableRef& table, const Collection& collection) {
  uint64_t collected = 0;
  for (const auto& [number, bytes] : table->properties().value_file_uses) {
    if (collection.files.contains(number)) collected += bytes;
  }
  return collected;
}

Collection CollectionOf(std::span<const ValueFileRef> files) {
  Collection collection;
  for (const ValueFileRef& file : files) collection.files.emplace(file.number(), file.file);
  return collection;
}

bool IsWorthCollecting(const Version& version, std::span<const ValueFileRef> files) {
  const Collection collection = CollectionOf(files);
  uint64_t rewritten = 0;
  for (const Run& run : version.runs) {
    for (const TableRef& table : run.tables) {
      if (CollectedBytes(table, collection) > 0) rewritten += table->file_bytes();
    }
  }
  uint64_t dead = 0;
  for (const ValueFileRef& file : files) dead += file.dead_bytes();
  return AsDouble(dead) >= kWorthwhileShare * AsDouble(rewritten);
}

// Rewrites, in place, the first stretch of tables that point into `files`.
std::optional<CompactionPlan> PlanCollection(const Version& version, const Tuning& tuning,
                                             std::span<const ValueFileRef> files,
                                             std::span<const RunId> busy) {
  Collection collection = CollectionOf(files);
  const uint64_t slice_bytes = SliceBytes(version, tuning);
  for (const Run& run : version.runs) {
    if (IsBusy(run, busy)) continue;
    KeyRange range;
    uint64_t bytes = 0;
    for (const TableRef& table : run.tables) {
      const uint64_t collected = CollectedBytes(table, collection);
      if (bytes > 0 && (collected == 0 || bytes >= slice_bytes)) break;
      if (collected == 0) continue;
      range.Cover(table->range());
      bytes += collected + table->file_bytes();
    }
    if (bytes == 0) continue;
    CompactionPlan plan =
        PlanSlice("value files have dead space", {&run, 1}, range, UINT64_MAX, tuning);
    plan.collection = std::move(collection);
    return plan;
  }
  return std::nullopt;
}

}  // namespace

std::optional<CompactionPlan> PickValueCompaction(const ReadView& view, const Tuning& tuning,
                                                  const Horizon& horizon,
                                                  std::span<const RunId> busy, bool at_rest) {
  if (view.values->empty()) return std::nullopt;
  if (auto plan = MergeOverHiddenValues(view, tuning, horizon, busy)) return plan;
  // A merge that is under way may be about to drop the very values that this would copy.
  if (at_rest && !busy.empty()) return std::nullopt;

  const double most_dead = at_rest ? kMostDeadShareAtRest : kMostDeadShare;
  const std::vector<ValueFileRef> files = ChooseFiles(view, tuning, [&](const ValueFileRef& file) {
    return AsDouble(file.dead_bytes()) > most_dead * AsDouble(file->size());
  });
  const Version& version = view.tree->version();
  if (files.empty() || !IsWorthCollecting(version, files)) return std::nullopt;
  return PlanCollection(version, tuning, files, busy);
}

std::optional<CompactionPlan> PlanManualCollection(const ReadView& view, const Tuning& tuning,
                                                   uint64_t last_file) {
  const auto is_old = [&](const ValueFileRef& file) { return file.number() <= last_file; };
  return PlanCollection(view.tree->version(), tuning, ChooseFiles(view, tuning, is_old), {});
}

void CollectSmallFiles(const ValueFiles& values, const Tuning& tuning, CompactionPlan& plan) {
  // Moving part of a file makes it due for collection. If a collection did that, there might be no
  // end to them.
  if (!plan.collection.files.empty()) return;
  std::vector<ValueFileRef> small;
  for (const ValueFileRef& file : values.files()) {
    const bool is_small = file->size() < tuning.value_file_bytes / kSmallFilesPerFullOne;
    if (is_small && !file.is_logged && !file->is_damaged()) small.push_back(file);
  }
  if (small.size() >= kSmallFilesPerFullOne) plan.collection = CollectionOf(small);
}

bool HidesManyValues(const ReadView& view) {
  constexpr size_t kMostSamples = 256;
  const Memtable& memtable = *view.memtables.front();
  const KeyRange all_keys = AllKeys();
  uint64_t hidden = 0;
  memtable.Sample(all_keys, kMostSamples, [&](const Entry& entry, size_t weight) {
    Entry older;
    const bool is_near = memtable.Find(entry.key, entry.sequence - 1, older) == Match::kFound;
    hidden += weight * (is_near ? LargeBytes(older) : view.tree->LargeBytesOf(entry.key, 0));
  });
  return AsDouble(hidden) > kMostShareHiddenByMemtable * AsDouble(TotalValueBytes(*view.values));
}

}  // namespace winnow
