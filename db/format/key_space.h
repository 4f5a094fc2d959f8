// How the keys that callers give lie among the keys that are stored.
//
// A store's own keys are stored as they are. All else lies under one reserved prefix: the keys of
// each collection, and the records about them. An own key that happens to begin with the prefix is
// stored with one more byte after it, which keeps it in order and apart from all that.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/fixed_array.h"
#include "absl/container/inlined_vector.h"
#include "table/entry.h"
#include "util/keys.h"
#include "winnow/options.h"

namespace winnow {

// A store keeps its prefix for ever. It is the usual one unless an earlier release, which reserved
// nothing, left a key under that. So no upgrade has to move a key.
class ReservedPrefix {
 public:
  static constexpr uint16_t kUsual = 1;

  // None, as in a store that only an earlier release has written.
  ReservedPrefix() = default;
  // 0 is none.
  explicit ReservedPrefix(uint16_t number);

  uint16_t number() const { return number_; }
  std::string_view bytes() const { return {bytes_.data(), size_}; }
  // All that is under the prefix and is not an own key.
  KeyRange range() const;

 private:
  uint16_t number_ = 0;
  uint8_t size_ = 0;
  std::array<char, 10> bytes_ = {};
};

// False for nearly every key: each reserved prefix starts with these two bytes.
inline bool MayBeReserved(std::string_view key) {
  return key.size() >= 2 && key[0] == '\xff' && key[1] == '\xff';
}

// Keys that are apart from those of every other space. As it is made, it is the store's own keys.
class KeySpace {
 public:
  // A key for each committed claim that an entry may still have. Its sequence is the commit's.
  static KeySpace Commits() { return KeySpace(std::string(1, '\0')); }
  // What collections note about themselves, and the two keys below.
  static KeySpace Records() { return KeySpace("\x01"); }
  static KeySpace Numbered(uint64_t number);
  // The tasks of the frontier that belongs to the set of this number.
  static KeySpace Tasks(uint64_t number);

  KeySpace() = default;
  bool operator==(const KeySpace&) const = default;
  bool is_own() const { return tag_.empty(); }
  // What follows the reserved prefix in each of its stored keys.
  const std::string& tag() const { return tag_; }

 private:
  explicit KeySpace(std::string tag) : tag_(std::move(tag)) {}

  std::string tag_;
};

// A record that the store deletes before its own calls write anything.
inline constexpr std::string_view kOwnKeysUntouchedRecord = "u";
// A record to which each Repair gives a new value.
inline constexpr std::string_view kLastRepairRecord = "r";

// A short form of a number that sorts as the number does, and that starts no other.
std::string OrderedNumber(uint64_t number);
uint64_t ParseOrderedNumber(std::string_view bytes);

// Turns one space's keys into stored keys, and back. It keeps their order.
class KeyMap {
 public:
  KeyMap(const ReservedPrefix& reserved, const KeySpace& space);

  // With no reserved prefix, a store has only its own keys. Nothing else here may be called then.
  bool is_void() const { return !is_own_ && reserved_.number() == 0; }
  bool is_own() const { return is_own_; }

  // Whether a key and its stored form differ. Either may be given.
  bool Changes(std::string_view key) const {
    return !is_own_ ||
           (MayBeReserved(key) && reserved_.number() != 0 && key.starts_with(reserved_.bytes()));
  }
  // Whether a stored key between two of this space's is another space's.
  bool Skips(std::string_view stored) const {
    return Changes(stored) && !stored.starts_with(prefix());
  }
  KeyRange skipped() const { return reserved_.range(); }

  size_t StoredSize(std::string_view key) const {
    return PrefixOf(key).size() + RestOf(key).size();
  }
  // `out` has room for it. Returns its end.
  char* Store(std::string_view key, char* out) const {
    return CopyKey(RestOf(key), CopyKey(PrefixOf(key), out));
  }
  std::string Stored(std::string_view key) const;
  // The result may lie in `buffer`.
  std::string_view KeyOf(std::string_view stored, std::string& buffer) const;

  // At most two stored ranges, none of them empty, that hold just this space's keys in `range`.
  absl::InlinedVector<KeyRange, 2> StoredRanges(const KeyRange& range) const;
  absl::InlinedVector<KeyRange, 2> AllStoredRanges() const;
  IteratorOptions StoredLimits(IteratorOptions limits) const;

 private:
  std::string_view prefix() const { return {prefix_.data(), prefix_size_}; }
  // The two parts of a key's stored form.
  std::string_view PrefixOf(std::string_view key) const { return Changes(key) ? prefix() : ""; }
  std::string_view RestOf(std::string_view key) const {
    return is_own_ && Changes(key) ? key.substr(reserved_.bytes().size()) : key;
  }

  ReservedPrefix reserved_;
  bool is_own_;
  // Of the stored keys that differ.
  std::array<char, kMaxStoredKeyBytes - kMaxKeyBytes> prefix_;
  size_t prefix_size_;
};

// Every key that a space can have.
KeyRange AllKeys();

// The stored forms of some keys. Those that are the same are not copied.
class StoredKeys {
 public:
  StoredKeys(const KeyMap& map, std::span<const std::string_view> keys);
  StoredKeys(const StoredKeys&) = delete;

  std::span<const std::string_view> keys() const { return keys_; }

 private:
  std::span<const std::string_view> keys_;
  absl::FixedArray<char> bytes_;
  absl::InlinedVector<std::string_view, 2> changed_;
};

}  // namespace winnow
