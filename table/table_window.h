#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "table/table.h"
#include "util/scratch.h"

namespace winnow {

// The bytes that some scans may still take for reading ahead.
using ReadAheadRoom = std::atomic<int64_t>;

// One thread's copy of some bytes of a table. Nothing else reads a table's data, so nothing is ever
// checked or searched in a mapping, where it could change.
class TableWindow {
 public:
  // `room` may be null, and must outlive this.
  explicit TableWindow(ReadAheadRoom* room) : room_(room) {}
  TableWindow(const TableWindow&) = delete;
  ~TableWindow() {
    if (room_taken_ > 0) *room_ += room_taken_;
  }

  bool Holds(const Table& table, BlockExtent extent) const {
    return identity_ == table.id().identity && held_.begin <= extent.begin &&
           extent.end <= held_.end;
  }
  // Needs Holds. They last until the window moves, and Cell::kSlackBytes may be read after them.
  std::string_view Bytes(BlockExtent extent) const {
    return {bytes_ + (extent.begin - held_.begin), extent.bytes()};
  }

  // Needs a mapping, and MayUseMappings().
  void CopyMapped(const Table& table, BlockExtent extent);
  // By a system call.
  absl::Status Read(const Table& table, BlockExtent extent);
  // The same for `block` and some after or before it: twice as many bytes each time in a row.
  absl::Status ReadAhead(const Table& table, size_t block, bool forward);

  // Forgets the bytes, and frees a buffer that a huge block made large.
  void Release();

 private:
  char* MoveTo(const Table& table, BlockExtent extent);

  uint64_t identity_ = 0;
  BlockExtent held_;
  const char* bytes_ = nullptr;
  Scratch buffer_;
  uint64_t read_ahead_bytes_ = 0;
  ReadAheadRoom* room_;
  int64_t room_taken_ = 0;
};

// A reader's buffers are kept up to this size.
inline constexpr size_t kKeptBufferBytes = 256 << 10;

}  // namespace winnow
