#include "db/compaction/space_picker.h"

#include <algorithm>
#include <map>
#include <utility>

namespace winnow {
namespace {

// What a new file costs beside its contents, and a new log and table together.
constexpr double kFileCost = 4 << 10;
constexpr double kFlushCost = 24 << 10;
// A purge does not copy large values, but it frees them only by way of a collection that does. At
// full price they would lie unseen until half of them were dead.
constexpr double kLargeValueCost = 1.0 / 16;
constexpr double kMovedBytesPerTableByte = 4;
// For what is dead, and for the output of merges that have not ended.
constexpr double kMostSpareBytesPerLiveByte = 1.1;

double AsDouble(uint64_t bytes) { return static_cast<double>(bytes); }

double PurgeCost(const SpaceAccount::Holding& holding) {
  return (1 - holding.dead_share) *
         (AsDouble(holding.bytes) + kLargeValueCost * AsDouble(holding.value_bytes) + kFileCost);
}

bool Pays(double gain, double cost, double threshold) {
  return gain > 0 && gain >= threshold * cost;
}

bool PurgePays(const SpaceAccount::Holding& holding, double threshold) {
  return Pays(holding.dead_bytes(), PurgeCost(holding), threshold);
}

class SpacePicker {
 public:
  SpacePicker(const SpaceAccount& account, const SpaceRules& rules, std::span<const RunId> busy)
      : account_(account), tables_(account.tables), rules_(rules), busy_(busy) {}

  std::optional<SpaceJob> Pick() const {
    std::optional<SpaceJob> best = Collection();
    for (size_t i = 0; i < tables_.size(); ++i) {
      if (!IsFree(i) || !(tables_[i].is_overdue || PurgePays(tables_[i], rules_.threshold)))
        continue;
      const SpaceJob purge = {i, i + 1, {}, tables_[i].dead_bytes(), PurgeCost(tables_[i])};
      if (!best || purge.gain * best->cost > best->gain * purge.cost) best = purge;
    }
    if (best && best->value_files.empty()) AddTablesThatPay(*best);
    return best;
  }

 private:
  bool IsFree(size_t table) const {
    return std::ranges::find(busy_, tables_[table].run) == busy_.end();
  }

  bool CanGoOn(const SpaceJob& job) const {
    return job.end_table < tables_.size() &&
           tables_[job.end_table].run == tables_[job.first_table].run;
  }

  void AddTablesThatPay(SpaceJob& job) const {
    const RunId run = tables_[job.first_table].run;
    const auto adds = [&](const SpaceAccount::Table& table) {
      if (table.run != run || !PurgePays(table, rules_.threshold) ||
          job.cost + PurgeCost(table) > AsDouble(rules_.job_bytes))
        return false;
      job.gain += table.dead_bytes();
      job.cost += PurgeCost(table);
      return true;
    };
    while (job.end_table < tables_.size() && adds(tables_[job.end_table])) ++job.end_table;
    while (job.first_table > 0 && adds(tables_[job.first_table - 1])) --job.first_table;
  }

  // The deadest first. Collecting a file only makes it deader, so the next step takes it again.
  std::vector<SpaceAccount::ValueFile> FilesThatMayPay() const {
    std::vector<SpaceAccount::ValueFile> files = account_.value_files;
    std::erase_if(files, [&](const SpaceAccount::ValueFile& file) {
      return !file.is_overdue &&
             !Pays(AsDouble(file.dead_bytes), AsDouble(file.live_bytes), rules_.threshold);
    });
    std::ranges::stable_sort(files, {}, [](const SpaceAccount::ValueFile& file) {
      return AsDouble(file.live_bytes) / AsDouble(file.live_bytes + file.dead_bytes);
    });
    return files;
  }

  // For each table, the place of the first of `files` that it points into, or their count.
  std::vector<size_t> FirstUses(std::span<const SpaceAccount::ValueFile> files) const {
    std::map<uint64_t, size_t> places;
    for (const SpaceAccount::ValueFile& file : files) places.emplace(file.number, places.size());
    std::vector<size_t> first_uses(tables_.size(), files.size());
    for (size_t i = 0; i < tables_.size(); ++i) {
      for (const uint64_t number : tables_[i].value_files) {
        if (const auto place = places.find(number); place != places.end())
          first_uses[i] = std::min(first_uses[i], place->second);
      }
    }
    return first_uses;
  }

  // Files share the cost of the tables that point into them, so many may pay where one does not.
  std::optional<SpaceJob> Collection() const {
    const std::vector<SpaceAccount::ValueFile> files = FilesThatMayPay();
    if (files.empty()) return std::nullopt;
    const std::vector<size_t> first_uses = FirstUses(files);
    std::vector<double> added_tables(files.size() + 1);
    for (size_t i = 0; i < tables_.size(); ++i)
      added_tables[first_uses[i]] += AsDouble(tables_[i].bytes);

    SpaceJob job;
    size_t count = 0;
    double gain = 0;
    double moved = 0;
    double rewritten = 0;
    for (size_t i = 0; i < files.size(); ++i) {
      gain += AsDouble(files[i].dead_bytes);
      moved += AsDouble(files[i].live_bytes);
      rewritten += added_tables[i];
      if (!files[i].is_overdue && !Pays(gain, moved + rewritten, rules_.threshold)) continue;
      job = {.gain = gain, .cost = moved + rewritten};
      count = i + 1;
      if (rules_.round_bytes == 0 ||
          moved >= std::max(AsDouble(rules_.round_bytes), kMovedBytesPerTableByte * rewritten))
        break;
    }
    for (size_t i = 0; i < count; ++i) job.value_files.push_back(files[i].number);

    while (job.first_table < tables_.size() &&
           (first_uses[job.first_table] >= count || !IsFree(job.first_table)))
      ++job.first_table;
    if (job.first_table == tables_.size()) return std::nullopt;
    uint64_t bytes = tables_[job.first_table].bytes;
    for (job.end_table = job.first_table + 1; CanGoOn(job) && first_uses[job.end_table] < count;
         ++job.end_table) {
      if ((bytes += tables_[job.end_table].bytes) > rules_.job_bytes) break;
    }
    return job;
  }

  const SpaceAccount& account_;
  const std::vector<SpaceAccount::Table>& tables_;
  const SpaceRules& rules_;
  const std::span<const RunId> busy_;
};

}  // namespace

std::optional<SpaceJob> PickSpaceJob(const SpaceAccount& account, const SpaceRules& rules,
                                     std::span<const RunId> busy) {
  return SpacePicker(account, rules, busy).Pick();
}

double ExcessDeadBytes(const SpaceAccount& account, uint64_t slice_bytes, uint64_t merging_bytes) {
  double dead = 0;
  double live = 0;
  for (const SpaceAccount::Table& table : account.tables) {
    dead += table.dead_bytes();
    live += AsDouble(table.bytes + table.value_bytes) - table.dead_bytes();
  }
  for (const SpaceAccount::ValueFile& file : account.value_files) dead += AsDouble(file.dead_bytes);
  const double unfinished = AsDouble(std::max(slice_bytes, merging_bytes));
  return dead - std::max(kMostSpareBytesPerLiveByte * live - unfinished, AsDouble(slice_bytes) / 2);
}

bool FlushPays(const SpaceAccount& account, double threshold) {
  double gain = account.memtable.dead_bytes();
  double cost = PurgeCost(account.memtable) + kFlushCost;
  for (const SpaceAccount::Table& table : account.tables) {
    const SpaceAccount::Holding flushed = {table.bytes, table.value_bytes,
                                           std::min(table.dead_share + table.dying_share, 1.0)};
    if (table.dying_share == 0 || !PurgePays(flushed, threshold)) continue;
    gain += flushed.dead_bytes();
    cost += PurgeCost(flushed);
  }
  return account.memtable.is_overdue || Pays(gain, cost, threshold);
}

}  // namespace winnow
