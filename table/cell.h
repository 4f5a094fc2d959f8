// A cell is a data block of one group, whose keys take a few cache lines and are searched as they
// are stored. docs/formats.md has the layout:
//
//   check | head (sized) | and if it has values: check | the values, compressed together
//
// The head has all but the values, in a column for each field, so a search reads no value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include <string>
#include "filter/instruction_set.h"
#include "table/column.h"
#include "table/compression.h"
#include "table/entry.h"
#include "table/entry_group.h"
#include "table/symbols.h"

namespace winnow {

// The first byte of a head. Its lowest two bits are the compression of the values.
enum CellFlags : uint8_t {
  kCellCompression = 3,
  kCellHasValues = 1 << 2,
  kCellHasKinds = 1 << 3,  // Otherwise all are plain puts.
  kCellHasExpiries = 1 << 4,
  kCellHasClaims = 1 << 5,
  kCellIsCoded = 1 << 6,    // With the table's symbols.
  kCellContinues = 1 << 7,  // Its first key is the last of the cell before.
};

inline constexpr size_t kCellCheckBytes = sizeof(uint32_t);
// `salt` is the table's identity plus the offset of the check.
uint32_t CellCheck(std::string_view bytes, uint64_t salt);
// What follows the check at the start of `stored`, if the check is right.
std::optional<std::string_view> CheckedCellPart(std::string_view stored, uint64_t salt);

// Where a search for one key's newest entry, at or below some sequence, stands after one block.
struct BlockSearch {
  enum class Next : uint8_t { kEarlier, kDone, kLater };

  Next next = Next::kDone;  // Which blocks may have a better answer.
  Match match = Match::kNone;
  size_t index = 0;  // Of the entry in a cell, if it was found.
};

// Reads a head in place. Safe on any bytes, if kSlackBytes may be read after them.
class Cell {
 public:
  static constexpr size_t kSlackBytes = 32;

  // The size of the check and the head that start `stored`. It is 0 if they are cut short.
  static uint64_t StoredHeadBytes(std::string_view stored);

  // `head` is what its check covers. `symbols` may be null. False if it is malformed.
  bool Parse(std::string_view head, const Symbols* symbols);

  size_t size() const { return count_; }
  size_t head_bytes() const { return head_bytes_; }
  bool is_coded() const { return symbols_ != nullptr; }
  // As they are stored after the head, with their check. It is 0 if all the values are empty.
  uint64_t stored_value_bytes() const { return stored_value_bytes_; }
  Compression compression() const { return static_cast<Compression>(flags_ & kCellCompression); }

  BlockSearch Search(std::string_view key, Sequence sequence,
                     InstructionSet set = BestInstructionSet()) const;

  // Where an entry's value lies among the uncompressed ones.
  struct ValuePlace {
    bool empty() const { return begin == end; }
    // Sets the entry's value. False if the entry is malformed.
    bool Fill(Entry& entry, std::string_view values) const;

    uint64_t begin = 0;
    uint64_t end = 0;
  };
  // Sets all of `entry` but its key and its value.
  ValuePlace FieldsOf(size_t index, Entry& entry) const;

  // False if it is malformed.
  bool Decode(std::string_view values, EntryGroup& out) const;
  // The same for a cell whose values are lost. It leaves out the entries that had one.
  bool DecodeThoseWithNoValue(EntryGroup& out) const;

 private:
  struct Position {
    size_t less;  // How many entries have lesser keys.
    bool is_equal;
  };

  template <InstructionSet kSet>
  Position Locate(std::string_view key) const;
  WINNOW_TARGET_AVX2 Position LocateAvx2(std::string_view key) const;
  template <InstructionSet kSet>
  size_t NextNotKnownToBeLess(size_t index, size_t matched, uint8_t wanted) const;
  int Compare(std::string_view text, std::string_view key, size_t& matched) const;
  bool DecodeKeys(EntryGroup& out) const;
  char* Expand(std::string_view text, char* out) const;

  // These three are for every entry but the first. A key is the `shared` bytes of the one before,
  // a byte that differs, and a rest. For the same key again, `shared` is its size plus 1.
  uint64_t shared(size_t index) const { return shared_[index - 1]; }
  uint8_t differing(size_t index) const { return static_cast<uint8_t>(differing_[index - 1]); }
  std::string_view rest(size_t index) const;

  uint8_t flags_ = 0;
  size_t count_ = 0;
  size_t head_bytes_ = 0;
  const Symbols* symbols_ = nullptr;
  std::string_view first_key_;
  Column shared_;
  std::string_view differing_;
  Column rest_ends_;
  std::string_view rests_;
  Column sequences_;
  Column kinds_;
  Column expiries_;
  Column claims_;
  Column value_ends_;
  uint64_t stored_value_bytes_ = 0;
};

// A copy of `head` in `buffer`, with the slack that a Cell needs.
inline std::string_view WithSlack(std::string_view head, std::string& buffer) {
  return {buffer.assign(head).append(Cell::kSlackBytes, '\0').data(), head.size()};
}

}  // namespace winnow
