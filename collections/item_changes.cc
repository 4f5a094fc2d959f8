#include "collections/item_changes.h"

#include <algorithm>
#include <map>
#include <set>

#include "collections/item_keys.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr size_t kMostItemsInAWrite = 16 << 10;
constexpr size_t kMostBytesInAWrite = 8 << 20;

template <typename Element>
std::span<Element> PartOf(std::span<Element> all, size_t first, size_t count) {
  return all.empty() ? all : all.subspan(first, count);
}

// Works out one write's puts.
class Adder {
 public:
  Adder(const Addition& addition, const ItemKeys& keys, Update& update, absl::Duration set_ttl)
      : addition_(addition),
        keys_(keys),
        update_(update),
        usual_expiry_(update.ExpiryAfter(addition.ttl.value_or(set_ttl))) {}

  absl::StatusOr<CountChange> AddAll() && {
    for (size_t item = 0; item < addition_.items.size(); ++item) {
      std::optional<size_t> key = keys_.PlacesOf(item).first;
      if (IsLongItem(addition_.items[item])) [[unlikely]] {
        key = PlaceLongItem(item);
        if (!key)
          return absl::ResourceExhaustedError("too many long items have the same start and hash");
      }
      Add(item, *key);
    }
    return count_;
  }

 private:
  std::string_view ValueOf(size_t item) const {
    return addition_.values.empty() ? "" : addition_.values[item];
  }

  Micros ExpiryOf(size_t item) const {
    if (addition_.expiries.empty() || !addition_.expiries[item]) return usual_expiry_;
    return absl::ToUnixMicros(*addition_.expiries[item]);
  }

  // The key that has the item, or else the first that is free.
  std::optional<size_t> PlaceLongItem(size_t item) const {
    const std::string_view wanted = addition_.items[item];
    std::optional<size_t> free;
    for (auto [key, end] = keys_.PlacesOf(item); key < end; ++key) {
      const ReadSet::Key& found = update_.key(key);
      if (const auto put = put_items_.find(&found); put != put_items_.end()) {
        if (addition_.items[put->second] == wanted) return key;
      } else if (found.is_taken()) {
        if (MemberOf(keys_.keys()[key], found.value).item == wanted) return key;
      } else if (!free) {
        free = key;
      }
    }
    return free;
  }

  void Add(size_t item, size_t key) {
    const ReadSet::Key& found = update_.key(key);
    const bool needs_history = key >= keys_.first_long_key() || !addition_.first_values.empty() ||
                               addition_.if_present != IfPresent::kKeep;
    if (!needs_history) [[likely]] {
      addition_.is_new[item] = !found.is_taken() && !update_.is_repeated(key);
      if (addition_.is_new[item]) Put(item, key, /*is_new=*/true);
      return;
    }

    const auto earlier = put_items_.find(&found);
    const bool has_earlier = earlier != put_items_.end();
    const bool is_new = !has_earlier && !found.is_taken();
    addition_.is_new[item] = is_new;
    if (!addition_.first_values.empty()) {
      addition_.first_values[item].reset();
      if (!is_new)
        addition_.first_values[item] =
            has_earlier ? ValueOf(earlier->second) : MemberOf(keys_.keys()[key], found.value).value;
    }
    const Micros expiry = has_earlier     ? ExpiryOf(earlier->second)
                          : found.is_held ? 0
                                          : found.expiry;
    if (is_new || addition_.if_present == IfPresent::kReplace ||
        (addition_.if_present == IfPresent::kKeepLongerLived && ExpiryOf(item) > expiry)) {
      count_.voids_count |= found.is_held;  // Its claim has counted it.
      put_items_[&found] = item;
      Put(item, key, is_new);
    }
  }

  void Put(size_t item, size_t key, bool is_new) {
    const Micros expiry = ExpiryOf(item);
    update_.Put(key, key < keys_.first_long_key() ? ValueOf(item) : LongValueOf(item, key), expiry);
    count_.items += is_new;
    count_.voids_count |= expiry != kNever;
  }

  std::string_view LongValueOf(size_t item, size_t key) {
    const std::string_view whole = addition_.items[item];
    return keys_.keys()[key] == whole ? ValueOf(item)
                                      : StoredValueOf(whole, ValueOf(item), buffer_);
  }

  const Addition& addition_;
  const ItemKeys& keys_;
  Update& update_;
  const Micros usual_expiry_;
  CountChange count_;
  std::map<const ReadSet::Key*, size_t> put_items_;  // Where the answers need it.
  std::string buffer_;
};

}  // namespace

absl::Status Addition::Check() const {
  for (size_t i = 0; i < items.size(); ++i) {
    const std::string_view value = values.empty() ? "" : values[i];
    if (items[i].size() + value.size() > kMaxKeyBytes)
      WINNOW_RETURN_IF_ERROR(CheckMember(items[i], value));
  }
  return CheckTtl(ttl);
}

Addition Addition::PartFrom(size_t first) const {
  size_t count = 0;
  for (size_t bytes = 0;
       first + count < items.size() && count < kMostItemsInAWrite && bytes < kMostBytesInAWrite;
       ++count) {
    bytes += items[first + count].size() + (values.empty() ? 0 : values[first + count].size());
  }
  return {PartOf(items, first, count),
          PartOf(values, first, count),
          PartOf(expiries, first, count),
          ttl,
          if_present,
          PartOf(is_new, first, count),
          PartOf(first_values, first, count)};
}

void CountChange::ApplyTo(SetTally& tally) const {
  if (voids_count) tally.count.reset();
  if (tally.count) *tally.count += static_cast<uint64_t>(items);
}

absl::Status AddItems(Set::State& set, const Addition& addition, Holding* holding) {
  const ItemKeys keys(addition.items);
  const size_t first_with_value = addition.first_values.empty() ? keys.first_long_key() : 0;
  CountChange count;
  const auto decide = [&](Update& update, SetTally& tally) -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(count, Adder(addition, keys, update, tally.ttl).AddAll());
    if (holding == nullptr) count.ApplyTo(tally);
    return absl::OkStatus();
  };
  const bool puts_absent_keys = addition.if_present == IfPresent::kKeep &&
                                !addition.items.empty() && first_with_value == keys.keys().size();
  WINNOW_RETURN_IF_ERROR(set.Change({.space = set.space,
                                     .keys = keys.keys(),
                                     .first_with_value = first_with_value,
                                     .claim = holding == nullptr ? nullptr : &holding->claim,
                                     .puts_absent_keys = puts_absent_keys},
                                    decide));
  if (holding != nullptr) {
    holding->count = {holding->count.items + count.items,
                      holding->count.voids_count || count.voids_count};
  }
  const auto new_items = static_cast<size_t>(count.items);
  if (new_items > 0) set.new_items += new_items;
  if (new_items < addition.items.size()) set.repeats += addition.items.size() - new_items;
  return absl::OkStatus();
}

absl::Status HoldItems(Set::State& set, const Addition& addition, Holding& holding) {
  for (size_t done = 0; done < addition.items.size();) {
    const Addition part = addition.PartFrom(done);
    WINNOW_RETURN_IF_ERROR(AddItems(set, part, &holding));
    done += part.items.size();
  }
  return absl::OkStatus();
}

absl::Status CommitItems(const Set::State& set, const Holding& holding) {
  const auto count = [&](Update&, SetTally& tally) {
    holding.count.ApplyTo(tally);
    return absl::OkStatus();
  };
  return holding.claim == 0 ? set.Change(count) : set.Commit(holding.claim, count);
}

void ReleaseItems(const Set::State& set, const Holding& holding) {
  if (holding.claim != 0 && !set.store.is_inherited()) set.store.claims().Release(holding.claim);
}

absl::Status DiscardItems(const Set::State& set, std::span<const std::string_view> items,
                          std::span<uint8_t> was_member) {
  const ItemKeys keys(items);
  return set.Change(
      {set.space, keys.keys(), keys.first_long_key()}, [&](Update& update, SetTally& tally) {
        std::ranges::fill(was_member, 0);
        std::set<const ReadSet::Key*> long_keys;  // Different items may come to the same one.
        for (size_t key = 0; key < keys.keys().size(); ++key) {
          const ReadSet::Key& found = update.key(key);
          const std::string_view item = items[keys.ItemOf(key)];
          const std::string_view name = keys.keys()[key];
          // A stand-in names its item too, as where a scan of the store's own keys has shown it.
          const bool is_it = found.is_present &&
                             (key < keys.first_long_key()
                                  ? !update.is_repeated(key)
                                  : (name == item || MemberOf(name, found.value).item == item) &&
                                        long_keys.insert(&found).second);
          if (!is_it) continue;
          update.Delete(key);
          was_member[keys.ItemOf(key)] = 1;
          CountChange{-1}.ApplyTo(tally);
        }
        return absl::OkStatus();
      });
}

}  // namespace winnow
