// Keys order as unsigned bytes, always.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "util/coding.h"

namespace winnow {

[[gnu::always_inline]] inline size_t SharedLength(std::string_view a, std::string_view b) {
  const size_t limit = std::min(a.size(), b.size());
  size_t length = 0;
  for (; length + 8 <= limit; length += 8) {
    const uint64_t difference =
        LoadFixed<uint64_t>(a.data() + length) ^ LoadFixed<uint64_t>(b.data() + length);
    if (difference != 0) return length + static_cast<size_t>(std::countr_zero(difference)) / 8;
  }
  if (limit >= 8) {  // The last word overlaps bytes that are known to be equal.
    const uint64_t difference =
        LoadFixed<uint64_t>(a.data() + limit - 8) ^ LoadFixed<uint64_t>(b.data() + limit - 8);
    return limit - 8 + static_cast<size_t>(std::countr_zero(difference)) / 8;
  }
  while (length < limit && a[length] == b[length]) ++length;
  return length;
}

// The order of two keys whose SharedLength is known.
inline int CompareAfterShared(std::string_view a, std::string_view b, size_t shared) {
  if (shared == a.size() || shared == b.size()) return (a.size() > shared) - (b.size() > shared);
  return static_cast<uint8_t>(a[shared]) - static_cast<uint8_t>(b[shared]);
}

// As string_view::compare, but with no call to memcmp, which costs more than a short key does.
[[gnu::always_inline]] inline int CompareKeys(std::string_view a, std::string_view b) {
  return CompareAfterShared(a, b, SharedLength(a, b));
}

[[gnu::always_inline]] inline bool SameKey(std::string_view a, std::string_view b) {
  // Neighbours share their starts, and a branch on their sizes alone would often be mispredicted.
  if (std::min(a.size(), b.size()) >= 8 &&
      ((a.size() ^ b.size()) | (LoadFixed<uint64_t>(a.data() + a.size() - 8) ^
                                LoadFixed<uint64_t>(b.data() + b.size() - 8))) != 0) {
    return false;
  }
  return a.size() == b.size() && SharedLength(a, b) == a.size();
}

// As std::copy for places that do not overlap, but with no call for a short key.
[[gnu::always_inline]] inline char* CopyKey(std::string_view key, char* to) {
  const size_t size = key.size();
  const auto copy_both_ends = [&]<size_t kBytes>() __attribute__((always_inline)) {
    std::memcpy(to, key.data(), kBytes);
    std::memcpy(to + size - kBytes, key.data() + size - kBytes, kBytes);
  };
  if (size < 4) {
    for (size_t i = 0; i < size; ++i) to[i] = key[i];
  } else if (size < 8) {
    copy_both_ends.operator()<4>();
  } else if (size <= 16) {
    copy_both_ends.operator()<8>();
  } else if (size <= 32) {
    copy_both_ends.operator()<16>();
  } else if (size <= 64) {
    copy_both_ends.operator()<32>();
  } else {
    std::memcpy(to, key.data(), size);
  }
  return to + size;
}

// The 8 bytes after the first `skip`, padded with zeros, as an integer that orders like them.
inline uint64_t KeyHead(std::string_view key, size_t skip) {
  if (skip + 8 <= key.size()) return __builtin_bswap64(LoadFixed<uint64_t>(key.data() + skip));
  uint64_t head = 0;
  for (size_t i = skip; i < key.size(); ++i) {
    head |= uint64_t{static_cast<uint8_t>(key[i])} << (56 - 8 * (i - skip));
  }
  return head;
}

// Up to 8 bytes of `key` from `at`, which is within it, as a little-endian integer.
[[gnu::always_inline]] inline uint64_t WordAt(std::string_view key, size_t at) {
  if (key.size() >= 8) [[likely]] {
    const size_t start = std::min(at, key.size() - 8);
    return LoadFixed<uint64_t>(key.data() + start) >> 8 * (at - start);
  }
  uint64_t word = 0;
  for (size_t i = key.size(); i-- > at;) word = word << 8 | static_cast<uint8_t>(key[i]);
  return word;
}

// The least key that is greater than `key`.
inline std::string KeyAfter(std::string_view key) { return std::string(key).append(1, '\0'); }

// The least key that is greater than all that start with `prefix`, if there is one.
inline std::optional<std::string> KeyAfterPrefix(std::string_view prefix) {
  while (prefix.ends_with('\xff')) prefix.remove_suffix(1);
  if (prefix.empty()) return std::nullopt;
  std::string after(prefix);
  after.back() = static_cast<char>(static_cast<uint8_t>(after.back()) + 1);
  return after;
}

// The keys in [begin, end).
struct KeyRange {
  bool empty() const { return begin >= end; }
  bool Contains(std::string_view key) const { return begin <= key && key < end; }
  bool Overlaps(const KeyRange& other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }
  // Grows to the least range that holds `other` too.
  void Cover(const KeyRange& other) {
    if (other.empty()) return;
    if (empty()) *this = other;
    if (other.begin < begin) begin = other.begin;
    if (other.end > end) end = other.end;
  }
  bool operator==(const KeyRange&) const = default;

  std::string begin = {};
  std::string end = {};
};

// The range that holds `key` alone.
inline KeyRange RangeOfKey(std::string_view key) { return {std::string(key), KeyAfter(key)}; }

// Empty if they do not overlap.
inline KeyRange Intersection(const KeyRange& a, const KeyRange& b) {
  return {std::max(a.begin, b.begin), std::min(a.end, b.end)};
}

}  // namespace winnow
