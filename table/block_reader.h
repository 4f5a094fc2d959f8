#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "table/block.h"
#include "table/table.h"
#include "table/table_window.h"
#include "util/scratch.h"

namespace winnow {

// Starts to fetch up to that many blocks into the processor's cache, if the table is mapped.
void FetchBlocks(const Table& table, size_t first, size_t count);

// Reads and searches data blocks for one thread, in buffers that it reuses. What it gives lasts
// until its next call.
class BlockReader {
 public:
  // Which blocks will be wanted next. A long scan reads ahead, which page faults would not do.
  enum class Access : uint8_t { kRandom, kForwardScan, kBackwardScan };

  // Where a search for some key starts.
  struct Place {
    // `hint` is what the table's filter says of the key.
    static Place Of(const Table& table, std::string_view key, std::optional<uint32_t> hint = {});

    // Each starts to fetch what the next step needs: the block's offset, and then its bytes.
    void FetchOffset(const Table& table) const {
      table.index().offsets.Prefetch(block, std::min(block + 1, table.index().block_count));
    }
    void FetchBlock(const Table& table) const;
    // A hint to start reading them from the disk.
    void WillRead(const Table& table) const;

    size_t segment = 0;  // The first that may hold the key. It may be one past the last.
    size_t block = 0;    // The one to try first.
    bool is_hinted = false;
  };

  // `room` may be null, and must outlive this.
  explicit BlockReader(ReadAheadRoom* room = nullptr) : window_(room) {}

  absl::StatusOr<Block> Read(const Table& table, size_t block, Access access = Access::kRandom);
  // How the block that Read gave was compressed.
  Compression compression() const { return compression_; }

  // Looks for the newest entry of `key` at or below `sequence`. Of the blocks that a key's versions
  // fill, it reads a number that grows with their logarithm.
  absl::StatusOr<Match> Find(const Table& table, const Place& place, std::string_view key,
                             Sequence sequence, Entry& found);
  absl::StatusOr<Match> Find(const Table& table, std::string_view key, Sequence sequence,
                             Entry& found) {
    return Find(table, Place::Of(table, key), key, sequence, found);
  }

  // A block before which all keys are less than `key`, and after which none is. It may be the first
  // of the next segment, or one past the last. The place must not come from a filter's hint.
  absl::StatusOr<size_t> FindBlock(const Table& table, const Place& place, std::string_view key);

  // How many times it has gone to another segment since the last call.
  uint64_t TakeReadCount() { return std::exchange(reads_, 0); }

  // Forgets what it has read, and frees any buffer that a huge block made large.
  void Release();

 private:
  // A block or a segment of some table.
  struct Part {
    bool operator==(const Part&) const = default;

    uint64_t table_identity = 0;
    size_t number = SIZE_MAX;
  };

  // Runs `read` on the table's mapping if it may, and by system calls if it may not or that fails.
  template <typename Reading>
  auto ReadByAnyMeans(const Table& table, bool may_map, const Reading& read);
  // Gets `needed` into the window. A system call reads all of `worthwhile`, which includes it.
  absl::Status Load(const Table& table, BlockExtent needed, BlockExtent worthwhile);
  void CountRead(const Table& table, size_t block);

  // Sets `cell_`. Unless the cell is `likely` to be the one that is wanted, it may leave the
  // values.
  absl::Status LoadHead(const Table& table, size_t block, bool is_likely);
  // Of `cell_`, which is that block. Unless the window holds them, `cell_` does not last.
  absl::Status LoadValues(const Table& table, size_t block, std::string_view& values);
  absl::StatusOr<DataBlock> LoadWhole(const Table& table, size_t block);
  absl::Status Unpack(const Table& table, size_t block, const PackedBytes& packed,
                      std::string_view& bytes);

  absl::StatusOr<Match> Bisect(const Table& table, const Place& place, std::string_view key,
                               Sequence sequence, Entry& found);
  absl::Status SearchWhole(const Table& table, size_t block, std::string_view key,
                           Sequence sequence, BlockSearch& search, Entry& found);
  absl::Status TakeEntry(const Table& table, size_t block, size_t index, Entry& found);

  TableWindow window_;
  bool uses_mapping_ = false;
  Cell cell_;
  Compression compression_ = Compression::kNone;
  Part unpacked_block_;
  std::string_view unpacked_;
  Scratch unpacked_buffer_;
  Part counted_segment_;
  uint64_t reads_ = 0;
};

}  // namespace winnow
