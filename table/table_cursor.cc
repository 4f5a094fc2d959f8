#include "table/table_cursor.h"

#include <algorithm>
#include <span>

#include "table/table_check.h"
#include "util/prefetch.h"

namespace winnow {
namespace {

// After this many blocks in a row, a walk counts as a long scan.
constexpr size_t kShortScanBlocks = 8;

}  // namespace

void TableCursor::TakeSeekStep(SeekStep step, std::string_view key) {
  if (step == SeekStep::kFindIndex) {
    const auto ends_before = [&](const TableRef& table) {
      return CompareKeys(table->range().end, key) <= 0;
    };
    table_ =
        static_cast<size_t>(std::ranges::partition_point(tables_, ends_before) - tables_.begin());
    blocks_since_seek_ = 0;
  }
  if (table_ == tables_.size() || !status().ok()) return SetInvalid();
  const Table& table = *tables_[table_].table;
  switch (step) {
    case SeekStep::kFindIndex:
      return table.index().limits.Prefetch(key);
    case SeekStep::kSearchIndex:
      block_ = table.index().limits.LowerBound(key);
      return BlockReader::Prefetch(table, block_, cache_);
    case SeekStep::kFetch:
      while (block_ < block_count() && !LoadBlock(BlockReader::Access::kRandom) && status().ok()) {
        ++block_;
      }
      return;
    case SeekStep::kPosition:
      return PositionAtKey(key);
  }
}

void TableCursor::PositionAtKey(std::string_view key) {
  if (block_ == block_count()) return PositionAtBlock();
  const std::optional<size_t> less = LoadAround(key);
  if (!less) return;
  if (*less == batch_.entries().size()) return LoadNextBatch();
  SetBatch(batch_.entries(), *less);
  for (const Entry& next : batch_.entries().subspan(*less)) FetchLine(next.value.data());
}

void TableCursor::SeekBefore(std::optional<std::string_view> key) {
  const auto begins_before = [&](const TableRef& table) {
    return !key || table->range().begin < *key;
  };
  table_ =
      static_cast<size_t>(std::ranges::partition_point(tables_, begins_before) - tables_.begin());
  blocks_since_seek_ = 0;
  if (table_ == 0) return SetInvalid();
  --table_;
  block_ = key ? tables_[table_]->index().limits.LowerBound(*key) : block_count();
  if (block_ == block_count()) return PositionBeforeBlock();
  if (!LoadBlock(BlockReader::Access::kRandom)) return PositionBeforeBlock();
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
  const auto access = ++blocks_since_seek_ > kShortScanBlocks ? scan : BlockReader::Access::kRandom;
  const Table& table = *tables_[table_].table;
  const absl::StatusOr<DataBlock> data = reader_.Read(table, block_, cache_, access);
  if (data.ok()) {
    data_ = *data;
  } else if (!IsDamage(data.status()) || !is_deleted_ ||
             !is_deleted_(BlockRange(table, block_), table.properties().largest_sequence)) {
    Fail(data.status());
  }
  return data.ok();
}

bool TableCursor::LoadGroup(size_t group) {
  group_ = group;
  const bool decoded = data_.Decode(group, batch_);
  if (!decoded) Fail(tables_[table_]->MalformedBlock(block_));
  return decoded;
}

}  // namespace winnow
