#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "table/block_cache.h"
#include "table/data_block.h"
#include "table/table.h"
#include "util/scratch.h"

namespace winnow {

struct BlockCounts {
  std::atomic<uint64_t> reads = 0;  // From files.
  std::atomic<uint64_t> cache_hits = 0;
};

// The bytes that some scans may still take for reading ahead.
using ReadAheadRoom = std::atomic<int64_t>;

// Gets one thread its data blocks, from the cache or from files, in buffers that it reuses.
class BlockReader {
 public:
  // Which blocks will be wanted next. A long scan reads ahead, and stays out of the cache.
  enum class Access : uint8_t { kRandom, kForwardScan, kBackwardScan };

  // The first block that may hold some key, and its bytes if the cache has them.
  struct Place {
    size_t block = 0;
    CachedBlock cached = {};
  };

  // Either may be null, and must outlive this.
  explicit BlockReader(BlockCounts* counts = nullptr, ReadAheadRoom* room = nullptr)
      : counts_(counts), room_(room) {}
  BlockReader(const BlockReader&) = delete;
  ~BlockReader() {
    if (room_taken_ > 0) *room_ += room_taken_;
  }

  // A hint that Read comes soon. `block` may be one past the last.
  static void Prefetch(const Table& table, size_t block, const BlockCache* cache) {
    table.index().offsets.Prefetch(block);
    if (cache != nullptr) cache->Prefetch({table.id().identity, block});
  }

  // For a Find that comes soon. It starts to fetch the block's keys if they are cached.
  static Place Approach(const Table& table, size_t block, const BlockCache* cache);

  // The block lasts until the next call. `cache` may be null.
  absl::StatusOr<DataBlock> Read(const Table& table, size_t block, BlockCache* cache,
                                 Access access = Access::kRandom);

  // Looks for the newest entry of `key` at or below `sequence`, which lasts until the next call.
  // Of the blocks that a key's versions fill, it reads a number that grows with their logarithm.
  // It uses up `place`, if that is given.
  absl::StatusOr<Match> Find(const Table& table, std::string_view key, Sequence sequence,
                             BlockCache* cache, Entry& found, Place* place = nullptr);

  // About the last block that was read.
  bool holds_block_of(const Table& table) const { return current_.Holds(table, current_.first); }
  bool came_from_cache() const { return static_cast<bool>(cached_); }

  // Lets go of the last block, and of any buffer that a huge one made large.
  void Release();

 private:
  // Which of a table's blocks a buffer holds.
  struct Span {
    bool Holds(const Table& table, size_t block) const {
      return identity == table.id().identity && first <= block && block < end;
    }

    uint64_t identity = 0;
    size_t first = 0;
    size_t end = 0;
  };

  absl::StatusOr<Match> FindInBlock(const Table& table, size_t block, std::string_view key,
                                    Sequence sequence, BlockCache* cache, Entry& found);
  // The next size of a scan's reads.
  uint64_t LongerReadAhead();
  void UseCached(const Table& table, size_t block);
  absl::Status ReadFromFile(const Table& table, size_t block, BlockCache* cache, Access access);
  absl::StatusOr<std::string_view> ReadStored(const Table& table, size_t block, Access access);

  Span current_;
  std::string_view bytes_;  // In `cached_`, `uncompressed_`, `stored_` or a table's mapping.
  CachedBlock cached_;
  Scratch uncompressed_;

  Span stored_span_;
  std::string_view stored_bytes_;
  Scratch stored_;
  uint64_t read_ahead_bytes_ = 0;

  BlockCounts* counts_;
  ReadAheadRoom* room_;
  int64_t room_taken_ = 0;
};

}  // namespace winnow
