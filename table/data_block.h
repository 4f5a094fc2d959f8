// A data block that is compressed whole, as it is before that: sorted entries with
// prefix-compressed keys, and then their values. Tables have these under zstd, and in format
// versions 1 and 2.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "table/entry.h"
#include "table/entry_group.h"

namespace winnow {

class DataBlockBuilder {
 public:
  // `shared` is exactly how many leading bytes the key shares with the one added before it.
  void Add(const Entry& entry, size_t shared);

  size_t size_bytes() const { return keys_.size() + values_.size(); }

  // Returns the block, which lasts until the next Finish or Trim, and starts a new one.
  std::string_view Finish();
  // Frees the memory of the last block.
  void Trim() { std::string().swap(block_); }

 private:
  std::string group_starts_;
  std::string keys_;
  std::string values_;
  std::string block_;
  size_t entry_count_ = 0;
};

// Reads a block in place. Safe on any bytes: each call reports a malformed block.
class DataBlock {
 public:
  static std::optional<DataBlock> Parse(std::string_view bytes);

  size_t size_bytes() const { return keys_.size() + values_.size(); }
  size_t group_count() const { return group_starts_.size() / 8 + 1; }

  // The last group whose first key is less than `key`, or else the first group.
  size_t GroupBefore(std::string_view key) const;
  // A group that is decoded is never empty.
  bool Decode(size_t group, EntryGroup& out) const;

  // Looks for the newest entry of `key` at or below `sequence`, without rebuilding any key.
  std::optional<Match> Find(std::string_view key, Sequence sequence, Entry& found) const;

 private:
  class GroupReader;

  std::string_view group_starts_;
  std::string_view keys_;
  std::string_view values_;
};

}  // namespace winnow
