#include "db/recovery/tree_check.h"

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "db/merge/merged_cursor.h"
#include "db/merge/range_tombstones.h"
#include "table/table_cursor.h"
#include "util/status.h"

namespace winnow {
namespace {

// The newest of one run's range tombstones over each key.
class RunTombstones {
 public:
  explicit RunTombstones(SortedRun run)
      : sets_(GatherRangeTombstones(run)), fragment_(FindFragment(sets_, {}, kMaxSequence)) {}

  // 0 if there is none.
  Sequence At(std::string_view key) {
    if (!fragment_.Holds(key)) fragment_ = FindFragment(sets_, key, kMaxSequence);
    return fragment_.sequence;
  }

 private:
  RangeTombstoneSets sets_;
  TombstoneFragment fragment_;
};

const TableRef& TableAround(SortedRun run, std::string_view key) {
  return *std::partition_point(run.begin(), run.end() - 1,
                               [&](const TableRef& table) { return table->range().end <= key; });
}

}  // namespace

absl::StatusOr<std::vector<Damage>> CheckTableOrder(std::span<const TableRef> tables) {
  const std::vector<SortedRun> runs = SplitIntoRuns(tables);
  if (runs.size() < 2) return std::vector<Damage>();
  std::vector<std::unique_ptr<Cursor>> cursors;
  std::map<const Cursor*, size_t> run_of;
  std::vector<RunTombstones> tombstones;
  for (const SortedRun run : runs) {
    cursors.push_back(std::make_unique<TableCursor>(run));
    run_of.emplace(cursors.back().get(), run_of.size());
    tombstones.emplace_back(run);
  }

  std::map<std::string, std::string> too_new;  // Each such table's path, and that of one above it.
  const auto note = [&](size_t a, size_t b, std::string_view key) {
    too_new.emplace(TableAround(runs[std::max(a, b)], key)->path(),
                    TableAround(runs[std::min(a, b)], key)->path());
  };
  MergedCursor merged(std::move(cursors));
  std::string last_key;
  Sequence last_sequence = 0;
  size_t last_run = 0;
  for (merged.Seek({}); merged.Valid(); merged.Step()) {
    const Entry& entry = merged.entry();
    const size_t run = run_of[merged.source()];
    if ((run < last_run || entry.sequence == last_sequence) && SameKey(entry.key, last_key)) {
      note(run, last_run, entry.key);
    }
    for (size_t other = 0; other < runs.size(); ++other) {
      const Sequence tombstone = other == run ? 0 : tombstones[other].At(entry.key);
      if (tombstone != 0 && (other < run) != (tombstone > entry.sequence)) {
        note(run, other, entry.key);
      }
    }
    last_key = entry.key;
    last_sequence = entry.sequence;
    last_run = run;
  }
  WINNOW_RETURN_IF_ERROR(merged.status());

  std::vector<Damage> damage;
  damage.reserve(too_new.size());
  for (const auto& [path, above] : too_new) {
    damage.push_back({path, Cat(path, ": lies below ", above, ", but its change to a key that ",
                                "both hold is not the older one")});
  }
  return damage;
}

}  // namespace winnow
