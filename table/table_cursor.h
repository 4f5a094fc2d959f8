#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "table/block_cache.h"
#include "table/block_reader.h"
#include "table/cursor.h"
#include "table/data_block.h"
#include "table/sorted_run.h"

namespace winnow {

// Walks the entries of a sorted run. The run, and all that it is given, must outlive it.
class TableCursor final : public Cursor {
 public:
  // Whether every entry in a range, up to a sequence, is known to be deleted.
  using IsDeleted = std::function<bool(const KeyRange&, Sequence)>;

  // A damaged block ends the walk with its error, unless `is_deleted` says so of all that it may
  // hold.
  explicit TableCursor(SortedRun tables, IsDeleted is_deleted = nullptr,
                       BlockCache* cache = nullptr, BlockCounts* counts = nullptr,
                       ReadAheadRoom* room = nullptr)
      : tables_(tables), is_deleted_(std::move(is_deleted)), cache_(cache), reader_(counts, room) {
    WINNOW_ASSERT(IsSortedRun(tables));
  }

  void TakeSeekStep(SeekStep step, std::string_view key) override;
  void SeekBefore(std::optional<std::string_view> key) override;

 private:
  void LoadNextBatch() override;
  void LoadPreviousBatch() override;

  // The last step of a seek, with the key's block loaded if its table has one.
  void PositionAtKey(std::string_view key);
  // Loads the first batch at or after the start of block `block_` of table `table_`.
  void PositionAtBlock();
  // Loads the last batch before the start of that block.
  void PositionBeforeBlock();
  // Loads the block's group where `key` would be, and counts its entries that are less.
  std::optional<size_t> LoadAround(std::string_view key);
  // False after an error, and for a damaged block that may be skipped.
  bool LoadBlock(BlockReader::Access scan);
  bool LoadGroup(size_t group);
  size_t block_count() const { return tables_[table_]->index().block_count(); }

  const SortedRun tables_;
  const IsDeleted is_deleted_;
  BlockCache* const cache_;
  BlockReader reader_;
  size_t table_ = 0;
  size_t block_ = 0;
  size_t group_ = 0;
  size_t blocks_since_seek_ = 0;
  DataBlock data_;
  EntryGroup batch_;
};

}  // namespace winnow
