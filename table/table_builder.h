#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "filter/range/range_filter_builder.h"
#include "table/cell_builder.h"
#include "table/data_block.h"
#include "table/entry_sample.h"
#include "table/file_header.h"
#include "table/table_format.h"
#include "table/table_index.h"
#include "util/file_system.h"
#include "util/page_buffer.h"
#include "util/scratch.h"
#include "winnow/options.h"

namespace winnow {

// Below this many keys, a ribbon's fixed costs outweigh what it saves over Bloom.
inline constexpr size_t kLeastRibbonKeys = 1024;

struct TableOptions {
  // Of a block that is compressed whole. The sizes of cells and segments follow from it.
  size_t block_bytes = 2048;
  // Under zstd, which is for saving space, blocks are compressed whole. Otherwise they are cells.
  Compression compression = Compression::kLz4;
  FilterOptions filter = {};
  // A ribbon is stored this much wider than filter.bits_per_key, so that a reader can choose.
  int spare_ribbon_columns = 6;
  // The file is written in pieces of this size. Where a file system caches a piece of 2 MiB as one
  // huge page, a lookup in it is spared a miss in the TLB.
  size_t write_bytes = size_t{128} << 10;
  // Only a hint, which saves growing the array of hashes.
  size_t expected_keys = 0;
  // Asked about a sample of the keys, to estimate TableProperties::replaced_keys.
  std::function<bool(std::string_view key)> older_table_has = nullptr;
  // For the keys in cells, unless there is to be no compression.
  std::shared_ptr<const SymbolCoder> coder = nullptr;
};

constexpr bool CodesKeys(Compression compression) {
  return compression != Compression::kNone && compression != Compression::kZstd;
}

// Writes one SSTable. It needs at least one entry or range tombstone.
class TableBuilder {
 public:
  TableBuilder(std::unique_ptr<WritableFile> file, const FileId& id, const TableOptions& options);

  // Entries come in sorted order; one that does not is an Internal error.
  absl::Status Add(const Entry& entry);
  void AddRangeTombstone(RangeTombstone tombstone);
  // Builds the filters, writes all that is left, and syncs the file.
  absl::Status Finish();

  uint64_t file_bytes() const { return written_bytes_ + unwritten_.size(); }
  uint64_t key_count() const { return properties_.keys; }
  std::string_view last_key() const { return last_key_; }
  // After Finish.
  const KeyRange& range() const { return properties_.range; }

 private:
  bool BlockEndsBefore(const Entry& entry, size_t shared) const;
  void NoteKey(std::string_view key, size_t shared);
  void NoteSequence(Sequence sequence);
  absl::Status EndBlock(std::optional<std::string_view> next_key);
  bool CellIsFullFor(size_t entry_bytes) const;
  // Each appends the block, and lets the sample see it.
  absl::Status AppendCell();
  absl::Status AppendWholeBlock();
  // Large bytes are written from where they lie.
  absl::Status Append(std::string_view bytes);
  // WriteOut writes everything, and WritePieces leaves any part of a piece.
  absl::Status WriteOut() { return Write(unwritten_.size()); }
  absl::Status WritePieces();
  absl::Status Write(size_t bytes);
  int ChooseSegmentBits() const;
  absl::StatusOr<std::string> BuildFilter(int segment_bits);

  const std::unique_ptr<WritableFile> file_;
  const FileId id_;
  const TableOptions options_;
  const bool wants_filter_;
  const SymbolCoder* const coder_;

  std::string unwritten_;
  uint64_t written_bytes_ = 0;
  std::optional<CellBuilder> cell_;
  DataBlockBuilder block_;  // If there are no cells.
  Scratch compressed_;
  TableIndexBuilder index_;
  std::string last_key_;
  uint64_t sampled_keys_ = 0;
  uint64_t replaced_samples_ = 0;
  EntrySampler sampler_;
  uint64_t block_large_bytes_ = 0;
  ValueFileUses value_file_uses_;
  Sequence last_sequence_ = 0;
  PageVector<uint64_t> hashes_;
  PageVector<uint8_t> cell_hashes_;  // How many of them each cell has.
  size_t earlier_hashes_ = 0;        // Their sum.
  std::optional<RangeFilterBuilder> range_filter_;
  std::vector<RangeTombstone> tombstones_;
  TableProperties properties_;
};

}  // namespace winnow
