#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "table/block_cache.h"
#include "table/block_reader.h"
#include "table/cursor.h"
#include "table/data_block.h"
#include "table/table.h"

namespace winnow {

// Walks the entries of a sorted run: tables in key order that do not overlap. The tables, the
// array of them, and any cache and counts must outlive it.
class TableCursor final : public Cursor {
 public:
  explicit TableCursor(std::span<const Table* const> tables, BlockCache* cache = nullptr,
                       BlockCounts* counts = nullptr)
      : tables_(tables), cache_(cache), reader_(counts) {}

  void TakeSeekStep(SeekStep step, std::string_view key) override;
  void SeekBefore(std::optional<std::string_view> key) override;

 private:
  void ShowNextBatch() override;
  void ShowPreviousBatch() override;

  // The last step of a seek, with the key's block loaded if its table has one.
  void ShowFromKey(std::string_view key);
  // Shows the first batch at or after the start of block `block_` of table `table_`.
  void ShowFromBlock();
  // Shows the last batch before the start of that block.
  void ShowBeforeBlock();
  // Loads the block's group where `key` would be, and counts its entries that are less.
  std::optional<size_t> LoadAround(std::string_view key);
  bool LoadBlock(BlockReader::Access scan);
  bool LoadGroup(size_t group);
  size_t block_count() const { return tables_[table_]->index().block_count(); }

  const std::span<const Table* const> tables_;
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
