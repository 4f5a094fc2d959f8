#include "collections/item_keys.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "util/coding.h"
#include "util/hash.h"
#include "util/status.h"

namespace winnow {
namespace {

// Items with the same start and hash take the hashes that follow. Each is looked for under all of
// these, so that a discard leaves no hole to stop at.
constexpr uint64_t kStandInsPerItem = 4;

// After a long item's value, unless that is empty.
using ValueSize = uint32_t;

std::string StandIn(std::string_view item, uint64_t hash) {
  return Cat(item.substr(0, kStandInStartBytes), absl::Hex(hash, absl::kZeroPad16));
}

bool StandsFor(std::string_view key, std::string_view item) {
  uint64_t hash = 0;
  const char* const end = key.data() + key.size();
  return IsLongItem(item) && item.starts_with(key.substr(0, kStandInStartBytes)) &&
         std::from_chars(key.data() + kStandInStartBytes, end, hash, 16).ptr == end &&
         hash - HashKey(item) < kStandInsPerItem;
}

}  // namespace

absl::Status CheckMember(std::string_view item, std::string_view value) {
  const auto too_large = [](std::string_view what, size_t bytes) {
    return absl::InvalidArgumentError(
        Cat(what, " of ", bytes, " bytes is over the limit of ", kMaxItemBytes, " bytes"));
  };
  static_assert(kMaxItemBytes == kMaxValueBytes);
  if (item.size() > kMaxItemBytes) return too_large("an item", item.size());
  if (value.size() > kMaxValueBytes) return too_large("a value", value.size());
  const size_t both = item.size() + value.size() + sizeof(ValueSize);
  if (IsLongItem(item) && !value.empty() && both > kMaxValueBytes)
    return too_large("an item with its value", both);
  return absl::OkStatus();
}

std::string UsualKeyOf(std::string_view item) {
  return IsLongItem(item) ? StandIn(item, HashKey(item)) : std::string(item);
}

std::string_view StoredValueOf(std::string_view item, std::string_view value, std::string& buffer) {
  if (!IsLongItem(item)) return value;
  if (value.empty()) return item;
  buffer = Cat(item, value);
  AppendFixed(buffer, static_cast<ValueSize>(value.size()));
  return buffer;
}

// The hash tells the two forms apart, and both from a key of the greatest length that is just a
// key.
Member MemberOf(std::string_view key, std::string_view stored) {
  if (!IsLongItem(key) || !IsLongItem(stored)) return {key, stored};
  if (StandsFor(key, stored)) return {stored};
  const std::string_view both = stored.substr(0, stored.size() - sizeof(ValueSize));
  const size_t value_size =
      std::min<size_t>(LoadFixed<ValueSize>(both.data() + both.size()), both.size());
  const std::string_view item = both.substr(0, both.size() - value_size);
  return StandsFor(key, item) ? Member{item, both.substr(item.size())} : Member{key, stored};
}

ItemKeys::ItemKeys(std::span<const std::string_view> items) : keys_(items) {
  const auto long_items = static_cast<size_t>(std::ranges::count_if(items, IsLongItem));
  first_long_key_ = items.size() - long_items;
  if (long_items == 0) return;

  places_.resize(items.size());
  stand_ins_.reserve(long_items * kStandInsPerItem);  // So that the views stay true.
  const auto add_keys = [&](size_t i) {
    const std::string_view item = items[i];
    places_[i].first = all_keys_.size();
    if (IsLongItem(item)) {
      const uint64_t hash = HashKey(item);
      for (uint64_t step = 0; step < kStandInsPerItem; ++step) {
        all_keys_.push_back(stand_ins_.emplace_back(StandIn(item, hash + step)));
      }
    }
    // The store's own calls can write a long item that is no longer than this.
    if (item.size() <= kMaxKeyBytes) all_keys_.push_back(item);
    places_[i].end = all_keys_.size();
    owners_.resize(all_keys_.size(), i);
  };
  for (const bool is_long : {false, true}) {
    for (size_t i = 0; i < items.size(); ++i) {
      if (IsLongItem(items[i]) == is_long) add_keys(i);
    }
  }
  keys_ = all_keys_;
}

}  // namespace winnow
