#include "table/table_window.h"

#include <algorithm>
#include <cstring>

#include "table/cell.h"
#include "util/status.h"

namespace winnow {
namespace {

// A scan's reads double from the first size to the second, which still fits a core's cache.
constexpr uint64_t kFirstReadAheadBytes = 4 << 10;
constexpr uint64_t kMostReadAheadBytes = 64 << 10;

}  // namespace

char* TableWindow::MoveTo(const Table& table, BlockExtent extent) {
  held_ = {};
  read_ahead_bytes_ = 0;
  char* const bytes = buffer_.Take(extent.bytes() + Cell::kSlackBytes).data();
  std::memset(bytes + extent.bytes(), 0, Cell::kSlackBytes);
  identity_ = table.id().identity;
  bytes_ = bytes;
  return bytes;
}

void TableWindow::CopyMapped(const Table& table, BlockExtent extent) {
  std::memcpy(MoveTo(table, extent), table.mapping() + extent.begin, extent.bytes());
  held_ = extent;
}

absl::Status TableWindow::Read(const Table& table, BlockExtent extent) {
  WINNOW_RETURN_IF_ERROR(
      table.file().ReadAt(extent.begin, {MoveTo(table, extent), extent.bytes()}));
  held_ = extent;
  return absl::OkStatus();
}

absl::Status TableWindow::ReadAhead(const Table& table, size_t block, bool forward) {
  uint64_t bytes = std::clamp(2 * read_ahead_bytes_, kFirstReadAheadBytes, kMostReadAheadBytes);
  if (const int64_t more = static_cast<int64_t>(bytes) - room_taken_;
      room_ != nullptr && more > 0) {
    if (room_->load(std::memory_order_relaxed) >= more) {
      *room_ -= more;
      room_taken_ += more;
    }
    bytes = static_cast<uint64_t>(room_taken_);
  }
  // It stops short of a block that does not fit, which may be huge and never be wanted.
  const TableIndex& index = table.index();
  size_t first = block;
  size_t end = block + 1;
  while (forward && end < index.block_count && index.Extent(first, end + 1).bytes() <= bytes) ++end;
  while (!forward && first > 0 && index.Extent(first - 1, end).bytes() <= bytes) --first;
  absl::Status status = Read(table, index.Extent(first, end));
  read_ahead_bytes_ = bytes;
  return status;
}

void TableWindow::Release() {
  held_ = {};
  buffer_.Trim(kKeptBufferBytes);
}

}  // namespace winnow
