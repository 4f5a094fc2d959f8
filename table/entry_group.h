#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "table/entry.h"
#include "util/scratch.h"

namespace winnow {

// A data block's entries come in groups of at most this many. A group's first key is stored whole.
inline constexpr size_t kGroupEntries = 32;

// One group, decoded. The values point into the block.
class EntryGroup {
 public:
  std::span<const Entry> entries() const { return {entries_.data(), size_}; }

 private:
  friend class Cell;
  friend class DataBlock;

  std::array<Entry, kGroupEntries> entries_;
  size_t size_ = 0;
  Scratch key_bytes_;
};

}  // namespace winnow
