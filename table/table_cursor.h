#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include <atomic>
#include "table/block_reader.h"
#include "table/cursor.h"
#include "table/sorted_run.h"

namespace winnow {

// Walks the entries of a sorted run. The run, and all that it is given, must outlive it.
class TableCursor final : public Cursor {
 public:
  // Whether every entry in a range, up to a sequence, is known to be deleted.
  using IsDeleted = std::function<bool(const KeyRange&, Sequence)>;

  // A damaged block ends the walk with its error, unless `is_deleted` says so of all that it may
  // hold. It adds the segments that it reads to `reads`.
  explicit TableCursor(SortedRun tables, IsDeleted is_deleted = nullptr,
                       std::atomic<uint64_t>* reads = nullptr, ReadAheadRoom* room = nullptr)
      : tables_(tables), is_deleted_(std::move(is_deleted)), reads_(reads), reader_(room) {
    WINNOW_ASSERT(IsSortedRun(tables));
  }

  void TakeSeekStep(SeekStep step, std::string_view key) override;
  void SeekBefore(std::optional<std::string_view> key) override;

 private:
  void LoadNextBatch() override;
  void LoadPreviousBatch() override;

  // These two find and load the block of `place_` at which `key` would be. They return false if
  // there is none, after an error, and if damage may be skipped. `block_` is then where a walk goes
  // on from.
  bool FindBlock(std::string_view key, bool forward);
  bool LoadFoundBlock(bool forward);
  // Loads the first batch at or after the start of block `block_` of table `table_`.
  void PositionAtBlock();
  // Loads the last batch before the start of that block.
  void PositionBeforeBlock();
  // Loads the block's group where `key` would be, and counts its entries that are less.
  std::optional<size_t> LoadAround(std::string_view key);
  // False after an error, and for a damaged block that may be skipped.
  bool LoadBlock(BlockReader::Access scan);
  bool LoadGroup(size_t group);
  // Counts the reads so far. Ends the walk on an error, unless the block may be skipped.
  bool Succeeded(const absl::Status& status);
  const Table& table() const { return *tables_[table_].table; }
  size_t block_count() const { return table().index().block_count; }

  const SortedRun tables_;
  const IsDeleted is_deleted_;
  std::atomic<uint64_t>* const reads_;
  BlockReader reader_;
  size_t table_ = 0;
  BlockReader::Place place_;
  bool has_found_block_ = false;
  size_t block_ = 0;
  size_t group_ = 0;
  uint64_t bytes_since_seek_ = 0;
  Block data_;
  EntryGroup batch_;
};

}  // namespace winnow
