#include "db/compaction/accountant.h"

#include <algorithm>
#include <set>
#include <utility>

#include "table/block_reader.h"

namespace winnow {
namespace {

constexpr Sequence kHidden = UINT64_MAX;
constexpr size_t kSampledTombstones = 16;
// The account is worth another look once this much more of a table has expired.
constexpr double kNotableShare = 1.0 / 16;

// For a table of an earlier format. Only a block itself tells whether it points to large values.
std::string ReadSample(const Table& table) {
  const PackedOffsets& offsets = table.index().offsets;
  const bool reads_all = table.properties().large_bytes > 0;
  EntrySampler sampler(table.data_bytes() / 128 + 1);
  BlockReader reader;
  for (size_t i = 0; i < table.index().block_count; ++i) {
    const uint64_t bytes = offsets[i + 1] - offsets[i];
    if (!reads_all && sampler.Skips(bytes)) continue;
    const auto block = reader.Read(
        table, i, reads_all ? BlockReader::Access::kForwardScan : BlockReader::Access::kRandom);
    if (block.ok()) sampler.AddBlock(*block, bytes);
  }
  return std::move(sampler).Encode();
}

}  // namespace

// The bytes of one sample, by what has become of them.
class Accountant::Tally {
 public:
  // Bytes that are dead from `end` on.
  void Add(double bytes, Micros end, Micros now) {
    all_ += bytes;
    if (end <= now) {
      dead_ += bytes;
    } else if (end != kNever) {
      expiring_.emplace_back(end, bytes);
    }
  }
  void AddDying(double bytes) { dying_ += bytes; }

  double dead_share() const { return dead_ == 0 ? 0 : dead_ / all_; }
  double dying_share() const { return dying_ == 0 ? 0 : dying_ / all_; }

  Micros NextExpiry() {
    std::sort(expiring_.begin(), expiring_.end());
    double bytes = 0;
    for (const auto& [end, more] : expiring_) {
      if ((bytes += more) >= kNotableShare * all_) return end;
    }
    return kNever;
  }

  void AddRangeTombstones(const Table& table, const Horizon& horizon,
                          const Neighbours& neighbours) {
    const std::vector<RangeTombstone>& tombstones = table.range_tombstones();
    const size_t count = std::min(tombstones.size(), kSampledTombstones);
    const auto bytes =
        static_cast<double>(table.sections().Find(Section::kRangeTombstones).bytes());
    for (size_t i = 0; i < count; ++i) {
      const RangeTombstone& tombstone = tombstones[i * tombstones.size() / count];
      const bool is_dead =
          tombstone.sequence <= horizon.oldest_sequence() && !neighbours.HoldBelow(tombstone.range);
      Add(bytes / static_cast<double>(count), is_dead ? 0 : kNever, 0);
    }
  }

 private:
  double all_ = 0;
  double dead_ = 0;
  double dying_ = 0;
  std::vector<std::pair<Micros, double>> expiring_;
};

SpaceAccount AccountOfSizes(const ReadView& view) {
  const Memtable& memtable = *view.memtables.front();
  SpaceAccount account = {.memtable = {memtable.used_bytes(), memtable.large_bytes()}};
  const Version& version = view.tree->version();
  for (const Run& run : version.runs) {
    for (const TableRef& table : run.tables) {
      const TableProperties& properties = table->properties();
      account.tables.push_back(
          {{table->file_bytes(), properties.large_bytes}, run.id, table->id().number});
      for (const auto& use : properties.value_file_uses)
        account.tables.back().value_files.push_back(use.first);
    }
  }
  std::set<uint64_t> in_quarantine;
  for (const TableRef& table : version.quarantine) {
    for (const auto& use : table->properties().value_file_uses) in_quarantine.insert(use.first);
  }
  for (const ValueFileRef& file : view.values->files()) {
    if (file.is_logged || file->is_damaged() || in_quarantine.contains(file.number())) continue;
    account.value_files.push_back({file.number(), file.live_bytes, file.dead_bytes()});
  }
  return account;
}

SpaceAccount Accountant::Review(const ReadView& view, const Horizon& horizon, Depth depth) {
  SpaceAccount account = AccountOfSizes(view);
  std::map<uint64_t, Ledger> earlier = std::exchange(ledgers_, {});
  fates_.clear();
  is_behind_ = false;
  bool may_read_sample = true;
  auto next = account.tables.begin();
  for (size_t place = 0; const Run& run : view.tree->version().runs) {
    Neighbours neighbours(view.tree, ++place);
    for (const TableRef& table : run.tables) {
      SpaceAccount::Table& row = *next++;
      ledgers_.insert(earlier.extract(table->id().identity));
      Ledger& ledger = ledgers_[table->id().identity];
      if (table->format_version() < 3 && !ledger.sample) {
        is_behind_ |= !may_read_sample;
        if (!std::exchange(may_read_sample, depth == Depth::kAll)) continue;
        ledger.sample = ReadSample(*table.table);
      }
      Tally tally;
      JudgeEntries(view, horizon, ledger.sample ? *ledger.sample : table->properties().sample,
                   ledger, depth != Depth::kTables, neighbours, tally);
      tally.AddRangeTombstones(*table.table, horizon, neighbours);
      row.dead_share = tally.dead_share();
      row.dying_share = tally.dying_share();
      account.next_expiry = std::min(account.next_expiry, tally.NextExpiry());
    }
  }
  if (depth != Depth::kTables) JudgeMemtable(view, horizon, account);
  return account;
}

// An entry counts as dead only if a purge would drop it or make a delete of it. So purging ends.
void Accountant::JudgeEntries(const ReadView& view, const Horizon& horizon, std::string_view sample,
                              Ledger& ledger, bool with_memtables, Neighbours& neighbours,
                              Tally& tally) {
  size_t index = 0;
  ForEachSampled(sample, [&](const Entry& entry, double bytes) {
    if (index == ledger.unchanged_up_to.size()) ledger.unchanged_up_to.push_back(entry.sequence);
    Sequence& known = ledger.unchanged_up_to[index++];
    const Sequence stripe = horizon.StripeOf(entry.sequence).sequence;
    if (const Sequence last = std::min(stripe, view.flushed_sequence); known < last) {
      known = neighbours.ChangeAbove(entry.key, {known + 1, last}) ? kHidden : last;
    }
    const bool is_dead = known == kHidden || (entry.kind == EntryKind::kDelete &&
                                              !neighbours.HoldBelow(entry.key, entry.sequence));
    const Micros end = is_dead ? 0 : EndOf(entry, horizon);
    tally.Add(bytes, end, horizon.time);
    if (with_memtables && end > horizon.time &&
        MemtablesChange(view, entry.key, {entry.sequence + 1, stripe}))
      tally.AddDying(bytes);
  });
}

void Accountant::JudgeMemtable(const ReadView& view, const Horizon& horizon,
                               SpaceAccount& account) {
  const std::shared_ptr<const Memtable>& memtable = view.memtables.front();
  // It is put back afterwards, so that running out of memory counts no entry twice.
  MemtableLedger ledger = std::exchange(memtable_, {});
  if (ledger.memtable.lock() != memtable) ledger = {memtable};
  ledger.next = memtable->ForEachEntry(ledger.next, [&](const Entry& entry, size_t bytes) {
    ledger.sampler.Add(entry, static_cast<double>(bytes));
  });
  memtable_ = std::move(ledger);

  Tally tally;
  double entry_bytes = 0;
  memtable_.sampler.ForEach([&](const Entry& entry, double bytes) {
    const Sequence stripe = horizon.StripeOf(entry.sequence).sequence;
    const bool is_dead = MemtablesChange(view, entry.key, {entry.sequence + 1, stripe}) ||
                         (entry.kind == EntryKind::kDelete && stripe == horizon.oldest_sequence() &&
                          !view.tree->MayHold(entry.key, 0));
    tally.Add(bytes, is_dead ? 0 : EndOf(entry, horizon), horizon.time);
    entry_bytes += bytes;
  });
  const auto all_bytes = static_cast<double>(account.memtable.bytes + account.memtable.value_bytes);
  account.memtable.dead_share = tally.dead_share() * std::min(entry_bytes / all_bytes, 1.0);
  account.next_expiry = std::min(account.next_expiry, tally.NextExpiry());
}

Micros Accountant::EndOf(const Entry& entry, const Horizon& horizon) {
  if (entry.claim != 0) {
    if (!fates_.contains(entry.claim)) fates_.emplace(entry.claim, fate_of_(entry.claim));
    const ClaimFate fate = fates_.at(entry.claim);
    if (fate.commit == 0) return fate.is_abandoned ? 0 : kNever;
  }
  // A snapshot's time stands still.
  const Moment stripe = horizon.StripeOf(entry.sequence);
  return stripe.sequence == kMaxSequence || entry.expiry <= stripe.time ? entry.expiry : kNever;
}

}  // namespace winnow
