// How items become keys. A short item is its own key. A long one, of kMaxKeyBytes or more, is
// stored in the value of a stand-in key: the item's start, and then a hash of all of it.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "winnow/set.h"

namespace winnow {

inline bool IsLongItem(std::string_view item) { return item.size() >= kMaxKeyBytes; }

// A stand-in has this much of its item, and sorts by that.
inline constexpr size_t kStandInStartBytes = kMaxKeyBytes - 16;

// InvalidArgument for an item or value that is over its limit.
absl::Status CheckMember(std::string_view item, std::string_view value);

// The item itself, or the first of the stand-ins that a long one may have.
std::string UsualKeyOf(std::string_view item);

// What is stored under an item's key. It may lie in `buffer`.
std::string_view StoredValueOf(std::string_view item, std::string_view value, std::string& buffer);
// The item and value that a key and its stored value stand for.
Member MemberOf(std::string_view key, std::string_view stored);

// The keys under which some items may be stored: first those of the short ones, in order.
class ItemKeys {
 public:
  // Each item must outlive this.
  explicit ItemKeys(std::span<const std::string_view> items);
  ItemKeys(const ItemKeys&) = delete;

  std::span<const std::string_view> keys() const { return keys_; }
  // The values of the keys from here on tell which item each holds.
  size_t first_long_key() const { return first_long_key_; }

  // An item's keys. A new item takes the first that is free.
  struct Places {
    size_t first;
    size_t end;
  };
  Places PlacesOf(size_t item) const {
    return places_.empty() ? Places{item, item + 1} : places_[item];
  }
  size_t ItemOf(size_t key) const { return owners_.empty() ? key : owners_[key]; }

 private:
  std::span<const std::string_view> keys_;
  size_t first_long_key_;
  // These are empty if no item is long.
  std::vector<std::string> stand_ins_;
  std::vector<std::string_view> all_keys_;
  std::vector<Places> places_;
  std::vector<size_t> owners_;
};

}  // namespace winnow
