#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "table/symbols.h"

namespace winnow {

// Stretches of neighbouring keys, each in order.
using KeySample = std::vector<std::vector<std::string>>;

// Chooses symbols for some keys, and codes text with them.
class SymbolCoder {
 public:
  // Null if symbols would save a cell less than a tenth of what it stores of these keys.
  static std::shared_ptr<const SymbolCoder> Train(const KeySample& stretches);

  SymbolCoder();

  const Symbols& symbols() const { return symbols_; }
  // Codes what `key` has from `at` on. `out` has room for twice that. Returns the end of the codes.
  char* Code(std::string_view key, size_t at, char* out) const;

 private:
  // A symbol of one or two bytes is looked up by them. A longer one is filed under a hash of its
  // first bytes, as many as the greater of these that it has. One whose slot is taken is left out,
  // so that coding takes no search.
  static constexpr std::array<size_t, 2> kFiledBytes = {3, 5};
  static constexpr int kSlotBits = 11;

  // A slot has a code, and above it the size of its symbol.
  static constexpr uint16_t kEmptySlot = 1 << 8 | Symbols::kEscape;

  struct Coded {
    size_t code;
    size_t size;
  };

  static size_t SlotOf(uint64_t word, size_t bytes);
  void Add(Symbols::Symbol symbol);
  // The longest symbol that starts `word`, of which `left` bytes count; or the escape.
  Coded Match(uint64_t word, size_t left) const;
  // The best symbols among these, and among pairs of them that `texts` have side by side.
  std::unique_ptr<SymbolCoder> Improved(std::span<const std::string_view> texts, bool joins) const;

  Symbols symbols_;
  std::array<uint8_t, 1 << 8> byte_codes_;
  std::array<uint8_t, 1 << 16> pair_codes_;
  std::array<std::array<uint16_t, 1 << kSlotBits>, kFiledBytes.size()> slots_;
};

}  // namespace winnow
