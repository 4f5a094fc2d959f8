// Codes text with a table of up to 255 symbols of 1 to 8 bytes, as FSST does (Boncz, Neumann and
// Leis, 2020). Each code is a byte: the number of a symbol, or an escape before a plain byte. No
// code refers to another, so a piece of a key is decoded or compared by itself.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "util/coding.h"
#include "util/keys.h"

namespace winnow {

// Safe on any codes, provided that a byte may be read after them.
class Symbols {
 public:
  static constexpr size_t kMostBytes = 8;
  static constexpr uint8_t kEscape = 255;

  struct Symbol {
    uint64_t mask() const { return ~uint64_t{0} >> (64 - 8 * size); }
    bool operator==(const Symbol&) const = default;

    uint64_t word = 0;  // Its bytes, from the lowest, and then zeros.
    size_t size = 1;
  };

  // Each symbol as its size (u8) and its bytes.
  static std::optional<Symbols> Parse(std::string_view encoded);
  std::string Encode() const;

  Symbols() { sizes_.fill(1); }

  size_t count() const { return count_; }
  Symbol operator[](size_t code) const { return {words_[code], sizes_[code]}; }
  // Needs count() to be below kEscape.
  void Add(Symbol symbol);

  // `out` has room for kMostBytes for each code. Returns the end of the text.
  [[gnu::always_inline]] char* Decode(std::string_view codes, char* out) const {
    for (const char *next = codes.data(), *end = next + codes.size(); next < end;) {
      const Symbol symbol = Take(next);
      StoreFixed(out, symbol.word);
      out += symbol.size;
    }
    return out;
  }

  // The order of the text and what `key` has from `matched` on, which it moves past the bytes that
  // are the same in both.
  [[gnu::always_inline]] int Compare(std::string_view codes, std::string_view key,
                                     size_t& matched) const {
    for (const char *next = codes.data(), *end = next + codes.size(); next < end;) {
      if (matched == key.size()) return 1;
      const Symbol symbol = Take(next);
      const uint64_t wanted = WordAt(key, matched);
      const uint64_t difference = (symbol.word ^ wanted) & symbol.mask();
      const size_t left = key.size() - matched;
      if (difference != 0 || symbol.size > left) {
        const size_t same = std::min(static_cast<size_t>(std::countr_zero(difference)) / 8, left);
        matched += same;
        if (same == left) return 1;
        return static_cast<uint8_t>(symbol.word >> 8 * same) -
               static_cast<uint8_t>(wanted >> 8 * same);
      }
      matched += symbol.size;
    }
    return matched == key.size() ? 0 : -1;
  }

 private:
  [[gnu::always_inline]] Symbol Take(const char*& next) const {
    const auto code = static_cast<uint8_t>(*next++);
    if (code == kEscape) [[unlikely]] {
      return {static_cast<uint8_t>(*next++)};
    }
    return (*this)[code];
  }

  std::array<uint64_t, 256> words_ = {};
  std::array<uint8_t, 256> sizes_;
  size_t count_ = 0;
};

}  // namespace winnow
