#pragma once

#include <cstddef>
#include <string_view>

#include "table/cell.h"
#include "table/data_block.h"
#include "table/entry_group.h"

namespace winnow {

// A data block of either layout, with its values, as its entries are read in order. Safe on any
// bytes: each call reports a malformed block.
class Block {
 public:
  Block() = default;
  explicit Block(const DataBlock& whole) : whole_(whole) {}
  // The cell must outlive this.
  Block(const Cell& cell, std::string_view values) : cell_(&cell), values_(values) {}

  // Without the codec's compression.
  size_t size_bytes() const {
    return cell_ != nullptr ? cell_->head_bytes() + values_.size() : whole_.size_bytes();
  }
  size_t group_count() const { return cell_ != nullptr ? 1 : whole_.group_count(); }
  // The last group whose first key is less than `key`, or else the first group.
  size_t GroupBefore(std::string_view key) const {
    return cell_ != nullptr ? 0 : whole_.GroupBefore(key);
  }
  // A group that is decoded is never empty.
  bool Decode(size_t group, EntryGroup& out) const {
    return cell_ != nullptr ? cell_->Decode(values_, out) : whole_.Decode(group, out);
  }

  // Whether a search for the entry's key, at its sequence, finds it.
  bool Finds(const Entry& entry) const {
    Entry found;
    if (cell_ != nullptr) {
      const BlockSearch search = cell_->Search(entry.key, entry.sequence);
      if (search.match == Match::kFound) cell_->FieldsOf(search.index, found);
      return search.match == Match::kFound && found.sequence == entry.sequence;
    }
    return whole_.Find(entry.key, entry.sequence, found) == Match::kFound &&
           found.sequence == entry.sequence;
  }

 private:
  DataBlock whole_;
  const Cell* cell_ = nullptr;
  std::string_view values_;
};

}  // namespace winnow
