#include "table/table_cursor.h"

#include <algorithm>
#include <span>

#include "table/table_check.h"

namespace winnow {
namespace {

// After this many stored bytes in a row, a walk counts as a long scan.
constexpr uint64_t kShortScanBytes = 8 << 10;

}  // namespace

void TableCursor::TakeSeekStep(SeekStep step, std::string_view key) {
  if (step == SeekStep::kFindIndex) {
    const auto ends_before = [&](const TableRef& table) {
      return CompareKeys(table->range().end, key) <= 0;
    };
    table_ =
        static_cast<size_t>(std::ranges::partition_point(tables_, ends_before) - tables_.begin());
    bytes_since_seek_ = 0;
  }
  if (table_ == tables_.size() || !status().ok()) return SetInvalid();
  switch (step) {
    case SeekStep::kFindIndex:
      return table().index().PrefetchBlocksFor(key);
    case SeekStep::kSearchIndex:
      place_ = BlockReader::Place::Of(table(), key);
      return place_.FetchOffset(table());
    case SeekStep::kFetch:
      return place_.FetchBlock(table());
    case SeekStep::kFindBlock:
      has_found_block_ = FindBlock(key, /*forward=*/true);
      return FetchBlocks(table(), block_, 2);
    case SeekStep::kPosition:
      break;
  }
  if (!has_found_block_ || !LoadFoundBlock(/*forward=*/true)) return PositionAtBlock();
  const std::optional<size_t> less = LoadAround(key);
  if (!less) return;
  *less == batch_.entries().size() ? LoadNextBatch() : SetBatch(batch_.entries(), *less);
}

bool TableCursor::FindBlock(std::string_view key, bool forward) {
  block_ = place_.block;
  const absl::StatusOr<size_t> block = reader_.FindBlock(table(), place_, key);
  if (!Succeeded(block.status())) {
    block_ = table().index().FirstBlockOf(place_.segment + (forward ? 1 : 0));
    return false;
  }
  block_ = *block;
  return block_ < block_count();
}

bool TableCursor::LoadFoundBlock(bool forward) {
  if (LoadBlock(BlockReader::Access::kRandom)) return true;
  block_ += forward ? 1 : 0;
  return false;
}

void TableCursor::SeekBefore(std::optional<std::string_view> key) {
  const auto begins_before = [&](const TableRef& table) {
    return !key || table->range().begin < *key;
  };
  table_ =
      static_cast<size_t>(std::ranges::partition_point(tables_, begins_before) - tables_.begin());
  bytes_since_seek_ = 0;
  if (table_ == 0) return SetInvalid();
  --table_;
  block_ = block_count();
  if (key) place_ = BlockReader::Place::Of(table(), *key);
  if (!key || !FindBlock(*key, /*forward=*/false) || !LoadFoundBlock(/*forward=*/false))
    return PositionBeforeBlock();
  const std::optional<size_t> less = LoadAround(*key);
  if (!less) return;
  if (*less == 0) return LoadPreviousBatch();
  SetBatch(batch_.entries(), *less - 1);
}

std::optional<size_t> TableCursor::LoadAround(std::string_view key) {
  if (!LoadGroup(data_.GroupBefore(key))) return std::nullopt;
  const auto is_less = [&](const Entry& entry) { return CompareKeys(entry.key, key) < 0; };
  const std::span<const Entry> entries = batch_.entries();
  return static_cast<size_t>(std::ranges::partition_point(entries, is_less) - entries.begin());
}

void TableCursor::LoadNextBatch() {
  if (group_ + 1 == data_.group_count()) {
    ++block_;
    return PositionAtBlock();
  }
  if (LoadGroup(group_ + 1)) SetBatch(batch_.entries(), 0);
}

void TableCursor::LoadPreviousBatch() {
  if (group_ == 0) return PositionBeforeBlock();
  if (LoadGroup(group_ - 1)) SetBatch(batch_.entries(), batch_.entries().size() - 1);
}

void TableCursor::PositionAtBlock() {
  for (; status().ok(); ++block_) {
    for (; block_ == block_count(); block_ = 0) {
      if (++table_ == tables_.size()) return SetInvalid();
    }
    if (LoadBlock(BlockReader::Access::kForwardScan) && LoadGroup(0)) {
      return SetBatch(batch_.entries(), 0);
    }
  }
}

void TableCursor::PositionBeforeBlock() {
  while (status().ok()) {
    for (; block_ == 0; block_ = block_count()) {
      if (table_ == 0) return SetInvalid();
      --table_;
    }
    --block_;
    if (LoadBlock(BlockReader::Access::kBackwardScan) && LoadGroup(data_.group_count() - 1)) {
      return SetBatch(batch_.entries(), batch_.entries().size() - 1);
    }
  }
}

bool TableCursor::LoadBlock(BlockReader::Access scan) {
  const auto access = bytes_since_seek_ > kShortScanBytes ? scan : BlockReader::Access::kRandom;
  if (access == BlockReader::Access::kRandom) {
    bytes_since_seek_ += table().index().Extent(block_, block_ + 1).bytes();
  }
  const absl::StatusOr<Block> data = reader_.Read(table(), block_, access);
  if (data.ok()) data_ = *data;
  return Succeeded(data.status());
}

bool TableCursor::Succeeded(const absl::Status& status) {
  if (const uint64_t reads = reader_.TakeReadCount(); reads > 0 && reads_ != nullptr) {
    reads_->fetch_add(reads, std::memory_order_relaxed);
  }
  if (status.ok()) return true;
  if (!IsDamage(status) || !is_deleted_ ||
      !is_deleted_(BlockRange(table(), block_), table().properties().largest_sequence)) {
    Fail(status);
  }
  return false;
}

bool TableCursor::LoadGroup(size_t group) {
  group_ = group;
  const bool decoded = data_.Decode(group, batch_);
  if (!decoded) Fail(tables_[table_]->MalformedBlock(block_));
  return decoded;
}

}  // namespace winnow
