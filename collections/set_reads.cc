// The calls that read a set.
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collections/item_iterator.h"
#include "collections/item_keys.h"
#include "collections/made_keys.h"
#include "collections/near/sketches.h"
#include "collections/set_state.h"
#include "db/read/filter_of_keys.h"
#include "util/out_of_memory.h"
#include "util/status.h"
#include "winnow/set.h"

namespace winnow {
namespace {

// Calls `on_member(index, value)` for each item that is one. It gets short items' values only if it
// `wants_values`.
absl::Status FindItems(const Set::State& set, std::span<const std::string_view> items,
                       bool wants_values, const ReadOptions& options, Spaces::OnFound on_member) {
  MadeKeys made;
  WINNOW_RETURN_IF_ERROR(made.Replace(set, items));
  const ItemKeys keys(items);
  return set.store.Find(set.space, keys.keys(), wants_values ? 0 : keys.first_long_key(), options,
                        [&](size_t key, std::string_view stored) {
                          const size_t item = keys.ItemOf(key);
                          if (key < keys.first_long_key()) return on_member(item, stored);
                          const Member member = MemberOf(keys.keys()[key], stored);
                          if (member.item == items[item]) on_member(item, member.value);
                        });
}

// None if the tally has no count that can be trusted.
absl::StatusOr<std::optional<uint64_t>> ReadCount(const Set::State& set,
                                                  const ReadOptions& options) {
  const std::string_view keys[] = {set.tally_key, kLastRepairRecord, kOwnKeysUntouchedRecord};
  std::optional<std::string> records[std::size(keys)];
  WINNOW_RETURN_IF_ERROR(
      set.store.Find(KeySpace::Records(), keys, 0, options,
                     [&](size_t i, std::string_view value) { records[i] = value; }));
  const auto& [record, last_repair, untouched] = records;
  if (!record || (set.space.is_own() && !untouched)) return std::optional<uint64_t>();
  WINNOW_ASSIGN_OR_RETURN(const SetTally tally, SetTally::Parse(*record));
  return tally.last_repair == last_repair.value_or("") ? tally.count : std::nullopt;
}

absl::StatusOr<uint64_t> CountByScan(const Set::State& set, const ReadOptions& options) {
  const Sequence before = set.store.last_sequence();
  IteratorOptions counted = {.snapshot = options.snapshot, .keys_only = true};
  if (set.description.key_rule.is_near()) counted.prefix = kTextRecordPrefix;
  const auto keys = set.store.NewIterator(set.space, counted);
  uint64_t count = 0;
  for (keys->SeekToFirst(); keys->Valid(); keys->Next()) ++count;
  WINNOW_RETURN_IF_ERROR(keys->status());
  if (set.store.keeps_time() || options.snapshot != nullptr || set.store.is_read_only())
    return count;
  if (set.space.is_own() && set.store.has_written_own_keys()) return count;

  // The answer stands even if it cannot be noted. An open claim may have counted an item that has
  // since been overwritten.
  const auto note = [&] {
    if (set.store.last_sequence() != before || set.store.claims().HasAnyIn(set.space))
      return absl::OkStatus();
    return set.ChangeAndSetCount(count, [](Update&, SetTally&) { return absl::OkStatus(); });
  };
  set.store.RunAlone(note).IgnoreError();
  return count;
}

}  // namespace

const std::string& Set::name() const { return state_->name; }

const KeyRule& Set::key_rule() const { return state_->description.key_rule; }

absl::StatusOr<absl::Duration> Set::GetTtl() const {
  return CatchOutOfMemory([&]() -> absl::StatusOr<absl::Duration> {
    WINNOW_ASSIGN_OR_RETURN(const auto record, ReadRecord(state_->store, state_->tally_key));
    WINNOW_ASSIGN_OR_RETURN(const SetTally tally, record ? SetTally::Parse(*record) : SetTally());
    return tally.ttl;
  });
}

absl::StatusOr<bool> Set::Contains(std::string_view item, const ReadOptions& options) const {
  bool is_member = false;
  WINNOW_RETURN_IF_ERROR(CatchOutOfMemory([&] {
    return FindItems(*state_, {&item, 1}, /*wants_values=*/false, options,
                     [&](size_t, std::string_view) { is_member = true; });
  }));
  return is_member;
}

Set::Flags Set::ContainsMany(const Items& items, const ReadOptions& options) const {
  return CatchOutOfMemory([&]() -> Flags {
    std::vector<uint8_t> is_member(items.span().size());
    WINNOW_RETURN_IF_ERROR(FindItems(*state_, items.span(), /*wants_values=*/false, options,
                                     [&](size_t i, std::string_view) { is_member[i] = 1; }));
    return is_member;
  });
}

DB::GetResult Set::Get(std::string_view item, const ReadOptions& options) const {
  std::optional<std::string> found;
  WINNOW_RETURN_IF_ERROR(CatchOutOfMemory([&] {
    return FindItems(*state_, {&item, 1}, /*wants_values=*/true, options,
                     [&](size_t, std::string_view value) { found = value; });
  }));
  return found;
}

absl::StatusOr<uint64_t> Set::Count(const ReadOptions& options) const {
  return CatchOutOfMemory([&]() -> absl::StatusOr<uint64_t> {
    WINNOW_ASSIGN_OR_RETURN(const std::optional<uint64_t> count, ReadCount(*state_, options));
    return count ? *count : CountByScan(*state_, options);
  });
}

absl::StatusOr<SetStats> Set::GetStats() const {
  WINNOW_ASSIGN_OR_RETURN(const uint64_t items, Count());
  const uint64_t repeats = state_->repeats;
  return SetStats{items, state_->new_items + repeats, repeats};
}

std::unique_ptr<Iterator> Set::NewIterator(const IteratorOptions& options) const {
  return NewItemIterator(state_->store, state_->space, options);
}

absl::StatusOr<RangeEstimate> Set::EstimateRange(std::string_view begin,
                                                 std::string_view end) const {
  return CatchOutOfMemory([&] {
    return state_->store.EstimateRange(state_->space, {std::string(begin), std::string(end)});
  });
}

absl::StatusOr<Explanation> Set::Explain(std::string_view item, const ReadOptions& options) const {
  return CatchOutOfMemory([&]() -> absl::StatusOr<Explanation> {
    std::span<const std::string_view> items(&item, 1);
    MadeKeys made;
    WINNOW_RETURN_IF_ERROR(made.Replace(*state_, items));
    return state_->store.Explain(state_->space, UsualKeyOf(items.front()), options);
  });
}

absl::StatusOr<BloomFilter> Set::ExportFilter(double false_positive_rate) const {
  WINNOW_RETURN_IF_ERROR(state_->CheckIsExact());
  return CatchOutOfMemory(
      [&] { return FilterOfKeys(*NewIterator({.keys_only = true}), false_positive_rate); });
}

int Set::Compare(std::string_view a, std::string_view b) {
  if (SharedLength(a, b) < kStandInStartBytes || a == b) return CompareKeys(a, b);
  const int order = CompareKeys(UsualKeyOf(a), UsualKeyOf(b));
  return order != 0 ? order : CompareKeys(a, b);
}

}  // namespace winnow
