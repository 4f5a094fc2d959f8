#include "table/table_cursor.h"
#include "util/prefetch.h"

#include <algorithm>

namespace winnow {
namespace {

// After this many blocks in a row, a walk counts as a long scan.
constexpr size_t kShortScanBlocks = 8;

}  // namespace

void TableCursor::TakeSeekStep(SeekStep step, std::string_view key) {
  if (step == SeekStep::kFindIndex) {
    const auto ends_before = [&](const Table* table) {
      return CompareKeys(table->range().end, key) <= 0;
    };
    table_ =
        static_cast<size_t>(std::ranges::partition_point(tables_, ends_before) - tables_.begin());
    blocks_since_seek_ = 0;
  }
  if (table_ == tables_.size() || !status().ok()) return ShowNothing();
  const Table& table = *tables_[table_];
  switch (step) {
    case SeekStep::kFindIndex:
      return table.index().limits.Prefetch(key);
    case SeekStep::kSearchIndex:
      block_ = table.index().limits.LowerBound(key);
      return BlockReader::Prefetch(table, block_, cache_);
    case SeekStep::kFetch:
      if (block_ < block_count()) LoadBlock(BlockReader::Access::kRandom);
      return;
    case SeekStep::kShow:
      return ShowFromKey(key);
  }
}

void TableCursor::ShowFromKey(std::string_view key) {
  if (block_ == block_count()) return ShowFromBlock();
  const std::optional<size_t> less = LoadAround(key);
  if (!less) return;
  if (*less == batch_.entries().size()) return ShowNextBatch();
  Show(batch_.entries(), *less);
  for (const Entry& next : batch_.entries().subspan(*less)) FetchLine(next.value.data());
}

void TableCursor::SeekBefore(std::optional<std::string_view> key) {
  const auto begins_before = [&](const Table* table) {
    return !key || table->range().begin < *key;
  };
  table_ =
      static_cast<size_t>(std::ranges::partition_point(tables_, begins_before) - tables_.begin());
  blocks_since_seek_ = 0;
  if (table_ == 0) return ShowNothing();
  --table_;
  block_ = key ? tables_[table_]->index().limits.LowerBound(*key) : block_count();
  if (block_ == block_count()) return ShowBeforeBlock();
  if (!LoadBlock(BlockReader::Access::kRandom)) return;
  const std::optional<size_t> less = LoadAround(*key);
  if (!less) return;
  if (*less == 0) return ShowPreviousBatch();
  Show(batch_.entries(), *less - 1);
}

std::optional<size_t> TableCursor::LoadAround(std::string_view key) {
  if (!LoadGroup(data_.GroupBefore(key))) return std::nullopt;
  const auto is_less = [&](const Entry& entry) { return CompareKeys(entry.key, key) < 0; };
  const std::span<const Entry> entries = batch_.entries();
  return static_cast<size_t>(std::ranges::partition_point(entries, is_less) - entries.begin());
}

void TableCursor::ShowNextBatch() {
  if (group_ + 1 == data_.group_count()) {
    ++block_;
    return ShowFromBlock();
  }
  if (LoadGroup(group_ + 1)) Show(batch_.entries(), 0);
}

void TableCursor::ShowPreviousBatch() {
  if (group_ == 0) return ShowBeforeBlock();
  if (LoadGroup(group_ - 1)) Show(batch_.entries(), batch_.entries().size() - 1);
}

void TableCursor::ShowFromBlock() {
  for (; block_ == block_count(); block_ = 0) {
    if (++table_ == tables_.size()) return ShowNothing();
  }
  if (LoadBlock(BlockReader::Access::kForwardScan) && LoadGroup(0)) Show(batch_.entries(), 0);
}

void TableCursor::ShowBeforeBlock() {
  for (; block_ == 0; block_ = block_count()) {
    if (table_ == 0) return ShowNothing();
    --table_;
  }
  --block_;
  if (LoadBlock(BlockReader::Access::kBackwardScan) && LoadGroup(data_.group_count() - 1)) {
    Show(batch_.entries(), batch_.entries().size() - 1);
  }
}

bool TableCursor::LoadBlock(BlockReader::Access scan) {
  const auto access = ++blocks_since_seek_ > kShortScanBlocks ? scan : BlockReader::Access::kRandom;
  const absl::StatusOr<DataBlock> data = reader_.Read(*tables_[table_], block_, cache_, access);
  if (data.ok()) {
    data_ = *data;
  } else {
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
