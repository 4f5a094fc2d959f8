#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "table/cell.h"
#include "table/symbol_coder.h"
#include "util/scratch.h"

namespace winnow {

// Makes cells, one after another.
class CellBuilder {
 public:
  // `coder` may be null, and must outlive this.
  explicit CellBuilder(const SymbolCoder* coder) : coder_(coder) {}

  // `shared` is exactly how many leading bytes the key shares with the one added before it, and
  // `is_new_key` whether it is another. Needs size() to be below kGroupEntries.
  void Add(const Entry& entry, size_t shared, bool is_new_key);

  size_t size() const { return count_; }
  size_t first_key_bytes() const { return first_key_bytes_; }
  // Roughly what the head takes.
  size_t head_bytes() const { return text_bytes_ + kUsualFieldBytes * count_; }
  // What the symbols have saved. It wraps around if they have cost more.
  size_t saved_bytes() const { return plain_text_bytes_ - text_bytes_; }
  std::string_view values() const { return values_; }

  // Returns the head with its size, as its check covers it, for values() that are to be stored as
  // `packed`. It has Cell::kSlackBytes after it, and lasts until the next call.
  std::string_view EncodeHead(const PackedBytes& packed);
  // Starts the next cell.
  void Clear();

 private:
  static constexpr size_t kUsualFieldBytes = 6;
  using Integers = std::array<uint64_t, kGroupEntries>;

  void AddText(std::string_view key, size_t start);

  const SymbolCoder* const coder_;
  uint8_t flags_ = 0;
  size_t count_ = 0;
  std::string texts_;  // The first key, and then each rest. Only the first `text_bytes_` count.
  size_t text_bytes_ = 0;
  size_t plain_text_bytes_ = 0;
  size_t first_key_bytes_ = 0;
  Integers shared_ = {};
  std::array<char, kGroupEntries> differing_ = {};
  Integers rest_ends_ = {};
  Integers sequences_ = {};
  Integers kinds_ = {};
  Integers expiries_ = {};
  Integers claims_ = {};
  Integers value_ends_ = {};
  std::string values_;
  Scratch head_;
};

}  // namespace winnow
