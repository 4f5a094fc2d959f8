#include "db/compaction/garbage.h"

#include <algorithm>
#include <vector>

namespace winnow {
namespace {

constexpr double kLeastBytesWorthAFlush = 4 << 10;

// The tables that some deletes may apply to.
class Targets {
 public:
  void Add(const SortedRun run) {
    for (const TableRef& table : run) {
      bytes_ += static_cast<double>(table->file_bytes());
      puts_ += static_cast<double>(table->properties().entries - table->properties().deletes);
    }
  }

  double bytes() const { return bytes_; }

  double FreedByDeletes(uint64_t deletes) const {
    return puts_ == 0 ? 0 : bytes_ * std::min(static_cast<double>(deletes) / puts_, 1.0);
  }

 private:
  double bytes_ = 0;
  double puts_ = 0;
};

// The share of a table's records that are tombstones, or versions that only a snapshot needed.
double DeadShare(const Table& table) {
  const TableProperties& properties = table.properties();
  const uint64_t tombstones = table.range_tombstones().size();
  const uint64_t dead = properties.entries - properties.keys + properties.deletes + tombstones;
  return dead == 0
             ? 0
             : static_cast<double>(dead) / static_cast<double>(properties.entries + tombstones);
}

uint64_t EntriesOf(const std::set<ClaimId>& claims, const Table& table) {
  uint64_t count = 0;
  for (const auto& [claim, entries] : table.properties().claims)
    count += claims.contains(claim) ? entries : 0;
  return count;
}

}  // namespace

bool WorthReclaiming(std::span<const TableRef> tables, std::span<const Run> older,
                     const Horizon& horizon) {
  // A snapshot from before a table's last change may need all that the table has.
  const auto has_garbage = [&](const TableRef& table) {
    return DeadShare(*table.table) > 0 &&
           table->properties().largest_sequence <= horizon.oldest_sequence();
  };
  if (std::none_of(tables.begin(), tables.end(), has_garbage)) return false;

  Targets targets;
  for (const TableRef& table : tables) targets.Add({&table, 1});
  const KeyRange range = TotalRange(tables);
  for (const Run& run : older) targets.Add(Overlapping(run.tables, range));
  double freed = 0;
  for (const TableRef& table : tables) {
    if (!has_garbage(table)) continue;
    freed += static_cast<double>(table->file_bytes()) * DeadShare(*table.table) +
             targets.FreedByDeletes(table->properties().deletes) +
             static_cast<double>(table.range_deleted_bytes.value_or(0));
  }
  return freed >= kWorthwhileShare * targets.bytes();
}

bool IsMuchReplaced(std::span<const Run> runs, const KeyRange& range) {
  auto keys = static_cast<double>(TotalKeys(Overlapping(runs.back().tables, range)));
  double replaced = 0;
  for (const Run& run : runs.first(runs.size() - 1)) {
    for (const TableRef& table : Overlapping(run.tables, range)) {
      const double share = ShareInRange(*table.table, range);
      keys += share * static_cast<double>(table->properties().keys);
      replaced += share * static_cast<double>(table->properties().replaced_keys.value_or(0));
    }
  }
  return replaced > kWorthwhileShare * keys;
}

bool IsMuchExpired(const Table& table, const Horizon& horizon) {
  return table.properties().reclaim_time <= horizon.time &&
         EntriesOf(horizon.undecided_claims, table) == 0;
}

bool IsMuchAbandoned(const Table& table, const Horizon& horizon) {
  return static_cast<double>(EntriesOf(horizon.abandoned_claims, table)) >
         kWorthwhileShare * static_cast<double>(table.properties().entries);
}

bool WorthFlushing(const Memtable& memtable, const Version& version, const Horizon& horizon) {
  const Memtable::Garbage& garbage = memtable.garbage();
  const uint64_t deletes =
      garbage.deletes +
      (garbage.earliest_expiry <= horizon.time ? garbage.expiring_entries.load() : 0);
  RangeTombstoneSets tombstones;
  memtable.AddRangeTombstones(tombstones);
  if (deletes == 0 && tombstones.empty()) return false;

  Targets targets;
  const std::vector<SortedRun> runs = version.AllRuns();
  for (const SortedRun run : runs) targets.Add(run);
  // The memtable's own bytes stand for its log and value file. Each delete may free itself and one
  // put there, and a range tombstone any share of it.
  const auto own_bytes = static_cast<double>(memtable.used_bytes() + garbage.large_bytes);
  const auto changes = static_cast<double>(std::max(memtable.change_count(), uint64_t{1}));
  const double own_share = tombstones.empty() ? 2 * static_cast<double>(deletes) / changes : 1;
  double freed = own_bytes * std::min(own_share, 1.0) + targets.FreedByDeletes(deletes);
  for (const auto& set : tombstones) {
    freed += static_cast<double>(RangeDeletedBytes(set->NewestFragments(), runs));
  }
  return freed >=
         std::max(kWorthwhileShare * (targets.bytes() + own_bytes), kLeastBytesWorthAFlush);
}

}  // namespace winnow
