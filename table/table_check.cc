#include "table/table_check.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "filter/range/range_filter.h"
#include "filter/table_filter.h"
#include "table/block_reader.h"
#include "table/prefix_rule.h"
#include "util/hash.h"
#include "util/quote.h"
#include "util/status.h"

namespace winnow {
namespace {

absl::Status WalkReadableBlocks(const Table& table, size_t first_block,
                                absl::FunctionRef<bool(size_t block, const Entry&)> visit,
                                absl::FunctionRef<void(const TableDamage&)> on_damage) {
  BlockReader reader;
  EntryGroup group;
  for (size_t block = first_block; block < table.index().block_count; ++block) {
    auto data = reader.Read(table, block, BlockReader::Access::kForwardScan);
    // What the disk could not read may lie in a block that was only read ahead.
    if (!data.ok()) data = reader.Read(table, block);
    if (data.ok() && !IsSoundBlock(*data, group)) data = table.MalformedBlock(block);
    if (!data.ok()) {
      if (!IsDamage(data.status())) return data.status();
      on_damage({data.status(), BlockRange(table, block)});
      continue;
    }
    for (size_t i = 0; i < data->group_count() && data->Decode(i, group); ++i) {
      for (const Entry& entry : group.entries()) {
        if (!visit(block, entry)) return absl::OkStatus();
      }
    }
  }
  return absl::OkStatus();
}

class TableChecker {
 public:
  explicit TableChecker(const Table& table) : table_(table) {}

  absl::StatusOr<TableCheck> Run() {
    WINNOW_RETURN_IF_ERROR(LoadFilter(Section::kFilter, &TableChecker::ParseFilter));
    WINNOW_RETURN_IF_ERROR(LoadFilter(Section::kRangeFilter, &TableChecker::ParseRangeFilter));
    WINNOW_RETURN_IF_ERROR(CheckUnreadSections());
    bool all_read = true;
    WINNOW_RETURN_IF_ERROR(WalkReadableBlocks(
        table_, 0,
        [&](size_t block, const Entry& entry) {
          CheckEntry(block, entry);
          return true;
        },
        [&](const TableDamage& damage) {
          all_read = false;
          check_.damage.push_back(damage);
        }));
    if (all_read) CheckProperties();
    check_.entries = found_.entries;
    return std::move(check_);
  }

 private:
  absl::Status LoadFilter(Section section, absl::Status (TableChecker::*parse)(std::string_view)) {
    const absl::StatusOr<std::string> block = table_.ReadSection(section);
    absl::Status status = block.status();
    if (block.ok() && !block->empty()) status = InFile(table_.path(), (this->*parse)(*block));
    // A store does without a filter that it does not know, as it does without a damaged one.
    if (!IsDamage(status) && !absl::IsUnimplemented(status)) return status;
    check_.damage.push_back({status});
    return absl::OkStatus();
  }

  absl::Status CheckUnreadSections() {
    WINNOW_RETURN_IF_ERROR(NoteIfDamage(table_.CheckSpareSymbols()));
    for (const SectionDirectory::Item& item : table_.sections().items) {
      if (IsKnownSection(item.section)) continue;
      WINNOW_RETURN_IF_ERROR(NoteIfDamage(table_.ReadSection(item.section).status()));
    }
    return absl::OkStatus();
  }

  absl::Status NoteIfDamage(const absl::Status& status) {
    if (!IsDamage(status)) return status;
    check_.damage.push_back({status});
    return absl::OkStatus();
  }

  // A key that passes at the full width passes at every narrower one.
  absl::Status ParseFilter(std::string_view block) {
    WINNOW_ASSIGN_OR_RETURN(const TableFilterInfo info, TableFilterInfo::Parse(block));
    WINNOW_ASSIGN_OR_RETURN(filter_, TableFilter::Load(block, info.stored_columns));
    prefix_rule_ = info.prefix;
    return absl::OkStatus();
  }

  absl::Status ParseRangeFilter(std::string_view block) {
    WINNOW_ASSIGN_OR_RETURN(range_filter_, RangeFilter::Load(block));
    return absl::OkStatus();
  }

  void CheckEntry(size_t block, const Entry& entry) {
    const bool is_first = found_.entries == 0;
    if (!is_first && !SortsBefore({.key = last_key_, .sequence = last_sequence_}, entry)) {
      NoteEntryFault("the order of entries breaks at", block, entry);
    }
    const bool is_new_key = is_first || !SameKey(last_key_, entry.key);
    if (is_new_key || block != last_block_) {
      if (!IndexLeadsTo(block, entry.key, is_new_key)) {
        NoteEntryFault("the index does not find", block, entry);
      }
      CheckFilter(block, entry);
    }
    if (is_first) found_.range.begin = entry.key;
    if (is_new_key) last_key_ = entry.key;
    last_sequence_ = entry.sequence;
    last_block_ = block;
    ++found_.entries;
    found_.keys += is_new_key;
    found_.deletes += entry.kind == EntryKind::kDelete;
    found_.expiring_entries += IsExpiring(entry.kind);
    if (entry.claim != 0) ++found_.claims[entry.claim];
    AddUse(entry, value_file_uses_);
    found_.key_bytes += entry.key.size();
    found_.value_bytes += entry.value.size();
    NoteSequence(entry.sequence);
  }

  // A search starts at the first segment whose limit is not less than the key, and goes on to the
  // next only from one that holds the key and has it as its limit.
  bool IndexLeadsTo(size_t block, std::string_view key, bool is_new_key) const {
    const PrefixCodedKeys& limits = table_.index().limits;
    const size_t segment = table_.index().SegmentOf(block);
    const size_t start = limits.LowerBound(key);
    if (start >= segment) return start == segment;
    const bool previous_was_read = found_.entries > 0 && last_block_ + 1 >= block;
    return limits.UpperBound(key) >= segment && !(is_new_key && previous_was_read);
  }

  void CheckFilter(size_t block, const Entry& entry) {
    // A filter that passes the least range around a key passes every wider one.
    if (range_filter_ && !range_filter_->MayHold(entry.key, KeyAfter(entry.key))) {
      NoteEntryFault("the range filter rejects", block, entry);
    }
    if (!filter_) return;
    if (!filter_->MayContain(HashKey(entry.key))) {
      NoteEntryFault("the filter rejects", block, entry);
    }
    const std::optional<std::string_view> prefix = PrefixOf(prefix_rule_, entry.key);
    if (prefix && !filter_->MayContain(HashPrefix(*prefix))) {
      NoteEntryFault("the filter rejects the prefix of", block, entry);
    }
  }

  void NoteSequence(Sequence sequence) {
    found_.smallest_sequence = std::min(found_.smallest_sequence, sequence);
    found_.largest_sequence = std::max(found_.largest_sequence, sequence);
  }

  void CheckProperties() {
    found_.value_file_uses.assign(value_file_uses_.begin(), value_file_uses_.end());
    if (found_.entries > 0) found_.range.end = KeyAfter(last_key_);
    for (const RangeTombstone& tombstone : table_.range_tombstones()) {
      found_.range.Cover(tombstone.range);
      NoteSequence(tombstone.sequence);
    }
    const TableProperties& stated = table_.properties();
    if (stated.range != found_.range) NoteFault("the properties give the wrong range of keys");
    if (found_.smallest_sequence == 0 || found_.largest_sequence > kMaxSequence) {
      NoteFault("holds a change with an impossible sequence");
    }
    const auto compare = [&](std::string_view name, uint64_t TableProperties::*field) {
      if (stated.*field == found_.*field) return;
      NoteFault(Cat("the properties give ", stated.*field, " as the ", name, ", which is ",
                    found_.*field));
    };
    compare("number of entries", &TableProperties::entries);
    compare("number of keys", &TableProperties::keys);
    compare("number of deletes", &TableProperties::deletes);
    compare("number of expiring entries", &TableProperties::expiring_entries);
    compare("size of the keys", &TableProperties::key_bytes);
    compare("size of the values", &TableProperties::value_bytes);
    compare("smallest sequence", &TableProperties::smallest_sequence);
    compare("largest sequence", &TableProperties::largest_sequence);
    if (stated.claims != found_.claims) NoteFault("the properties give the wrong claims");
    if (stated.value_file_uses != found_.value_file_uses) {
      NoteFault("the properties give the wrong uses of value files");
    }
  }

  // Each kind is listed once: a wrong filter would otherwise be listed for nearly every key.
  void NoteEntryFault(std::string_view fault, size_t block, const Entry& entry) {
    if (!entry_faults_.insert(fault).second) return;
    NoteFault(Cat(fault, " key ", QuoteStart(entry.key), " in the data block at offset ",
                  table_.index().offsets[block]));
  }

  void NoteFault(std::string_view fault) {
    check_.damage.push_back({DamageError(table_.path(), fault)});
  }

  const Table& table_;
  std::optional<TableFilter> filter_;
  std::optional<RangeFilter> range_filter_;
  PrefixRule prefix_rule_;
  ValueFileUses value_file_uses_;
  TableProperties found_ = {.smallest_sequence = kMaxSequence};
  std::string last_key_;
  Sequence last_sequence_ = 0;
  size_t last_block_ = 0;
  std::set<std::string_view> entry_faults_;
  TableCheck check_;
};

}  // namespace

absl::StatusOr<TableCheck> CheckTable(const Table& table) { return TableChecker(table).Run(); }

absl::Status VisitReadableEntries(const Table& table, std::string_view from,
                                  absl::FunctionRef<bool(const Entry&)> visit,
                                  absl::FunctionRef<void(const TableDamage&)> on_damage) {
  return WalkReadableBlocks(
      table, table.index().FirstBlockOf(table.index().limits.LowerBound(from)),
      [&](size_t, const Entry& entry) { return entry.key < from || visit(entry); }, on_damage);
}

KeyRange BlockRange(const Table& table, size_t block) {
  const PrefixCodedKeys& limits = table.index().limits;
  const size_t segment = table.index().SegmentOf(block);
  // The limit before counts too, since one key's versions may span two segments.
  return {segment == 0 ? table.range().begin : limits.key(segment - 1),
          KeyAfter(limits.key(segment))};
}

bool IsSoundBlock(const Block& block, EntryGroup& group) {
  std::string last_key;
  Entry previous;
  bool is_first = true;
  for (size_t i = 0; i < block.group_count(); ++i) {
    if (!block.Decode(i, group)) return false;
    for (const Entry& entry : group.entries()) {
      if ((!std::exchange(is_first, false) && !SortsBefore(previous, entry)) ||
          !block.Finds(entry)) {
        return false;
      }
      previous = entry;
    }
    last_key = previous.key;  // The next group takes the place of this one's keys.
    previous.key = last_key;
  }
  return true;
}

}  // namespace winnow
