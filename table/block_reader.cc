#include "table/block_reader.h"

#include <algorithm>

#include "util/mapping.h"
#include "util/prefetch.h"
#include "util/status.h"

namespace winnow {
namespace {

// Up to this many bytes cost little more than the system call that reads them.
constexpr uint64_t kMostBytesOnAGuess = 8 << 10;
constexpr uint64_t kMostFetchedBytes = 2048;

BlockExtent StartOf(BlockExtent extent, uint64_t most_bytes) {
  return {extent.begin, std::min(extent.end, extent.begin + most_bytes)};
}

// Cells with values have fewer keys.
uint64_t UsualHeadBytes(const Table& table) {
  return table.properties().value_bytes > table.properties().key_bytes / 2 ? 128 : 256;
}

void FetchStart(const Table& table, size_t first, size_t end, uint64_t most_bytes) {
  const BlockExtent extent = StartOf(table.index().Extent(first, end), most_bytes);
  FetchLines(table.mapping() + extent.begin, extent.bytes());
  FetchLine(table.mapping() + extent.end - 1);
}

absl::Status ChecksumMismatch(const Table& table, size_t block) {
  return table.DataBlockError(absl::DataLossError("checksum mismatch"), block);
}

}  // namespace

void FetchBlocks(const Table& table, size_t first, size_t count) {
  const size_t end = std::min(first + count, table.index().block_count);
  if (table.mapping() != nullptr && first < end) FetchStart(table, first, end, kMostFetchedBytes);
}

BlockReader::Place BlockReader::Place::Of(const Table& table, std::string_view key,
                                          std::optional<uint32_t> hint) {
  const TableIndex& index = table.index();
  const size_t segment = index.SegmentFor(key);
  const size_t first = index.FirstBlockOf(segment);
  const size_t count = index.FirstBlockOf(segment + 1) - first;
  if (hint && *hint < count) return {segment, first + *hint, true};
  return {segment, first + (count - std::min<size_t>(count, 1)) / 2, count == 1};
}

void BlockReader::Place::FetchBlock(const Table& table) const {
  if (is_hinted || table.mapping() == nullptr) return FetchBlocks(table, block, 1);
  // The heads that the first three steps of a bisection may read.
  const size_t first = table.index().FirstBlockOf(segment);
  const size_t end = table.index().FirstBlockOf(segment + 1);
  const size_t stride = (end - first + 7) / 8;
  for (size_t each = first + stride - 1; each + 1 < end; each += stride) {
    FetchStart(table, each, each + 1, UsualHeadBytes(table));
  }
}

void BlockReader::Place::WillRead(const Table& table) const {
  if (is_hinted) return table.WillRead(block, block + 1);
  table.WillRead(table.index().FirstBlockOf(segment), table.index().FirstBlockOf(segment + 1));
}

// A mapping shows an I/O error only as zeros, so the system call says what is wrong.
template <typename Reading>
auto BlockReader::ReadByAnyMeans(const Table& table, bool may_map, const Reading& read) {
  uses_mapping_ = may_map && table.mapping() != nullptr && MayUseMappings();
  while (true) {
    auto result = read();
    if (result.ok()) return result;
    window_.Release();
    if (!std::exchange(uses_mapping_, false)) return result;
  }
}

inline absl::Status BlockReader::Load(const Table& table, BlockExtent needed,
                                      BlockExtent worthwhile) {
  if (window_.Holds(table, needed)) return absl::OkStatus();
  if (!uses_mapping_) return window_.Read(table, worthwhile);
  window_.CopyMapped(table, needed);
  return absl::OkStatus();
}

inline void BlockReader::CountRead(const Table& table, size_t block) {
  const Part segment = {table.id().identity, table.index().SegmentOf(block)};
  reads_ += std::exchange(counted_segment_, segment) != segment;
}

absl::Status BlockReader::LoadHead(const Table& table, size_t block, bool is_likely) {
  const TableIndex& index = table.index();
  const BlockExtent cell = index.Extent(block, block + 1);
  const BlockExtent start = StartOf(cell, is_likely ? kMostBytesOnAGuess : UsualHeadBytes(table));
  BlockExtent worthwhile = StartOf(cell, kMostBytesOnAGuess);
  if (!is_likely && !uses_mapping_) {
    const size_t segment = index.SegmentOf(block);
    const BlockExtent all =
        index.Extent(index.FirstBlockOf(segment), index.FirstBlockOf(segment + 1));
    if (all.bytes() <= kMostBytesOnAGuess) worthwhile = all;
  }
  CountRead(table, block);
  WINNOW_RETURN_IF_ERROR(Load(table, start, worthwhile));
  const BlockExtent head = StartOf(cell, Cell::StoredHeadBytes(window_.Bytes(start)));
  WINNOW_RETURN_IF_ERROR(Load(table, head, head));
  const auto checked = CheckedCellPart(window_.Bytes(head), table.id().identity + head.begin);
  if (!checked) return ChecksumMismatch(table, block);
  if (!cell_.Parse(*checked, table.symbols()) ||
      cell_.stored_value_bytes() != cell.end - head.end) {
    return table.MalformedBlock(block);
  }
  return absl::OkStatus();
}

absl::Status BlockReader::LoadValues(const Table& table, size_t block, std::string_view& values) {
  compression_ = cell_.compression();
  if (cell_.stored_value_bytes() == 0) return absl::OkStatus();
  if (unpacked_block_ == Part{table.id().identity, block}) {
    values = unpacked_;
    return absl::OkStatus();
  }
  const uint64_t end = table.index().offsets[block + 1];
  const BlockExtent extent = {end - cell_.stored_value_bytes(), end};
  WINNOW_RETURN_IF_ERROR(Load(table, extent, extent));
  const auto checked = CheckedCellPart(window_.Bytes(extent), table.id().identity + extent.begin);
  if (!checked) return ChecksumMismatch(table, block);
  return Unpack(table, block, {compression_, *checked}, values);
}

absl::StatusOr<DataBlock> BlockReader::LoadWhole(const Table& table, size_t block) {
  std::string_view bytes = unpacked_;
  CountRead(table, block);
  if (unpacked_block_ != Part{table.id().identity, block}) {
    const BlockExtent extent = table.index().Extent(block, block + 1);
    WINNOW_RETURN_IF_ERROR(Load(table, extent, extent));
    const auto packed = CheckBlock(window_.Bytes(extent), table.id().identity, extent.begin);
    if (!packed.ok()) return table.DataBlockError(packed.status(), block);
    compression_ = packed->compression;
    WINNOW_RETURN_IF_ERROR(Unpack(table, block, *packed, bytes));
  }
  const std::optional<DataBlock> parsed = DataBlock::Parse(bytes);
  if (!parsed) return table.MalformedBlock(block);
  return *parsed;
}

absl::Status BlockReader::Unpack(const Table& table, size_t block, const PackedBytes& packed,
                                 std::string_view& bytes) {
  unpacked_block_ = {};
  const std::optional<std::string_view> unpacked = Uncompressed(packed, unpacked_buffer_);
  if (!unpacked) return table.MalformedBlock(block);
  bytes = unpacked_ = *unpacked;
  if (packed.compression != Compression::kNone) unpacked_block_ = {table.id().identity, block};
  return absl::OkStatus();
}

absl::StatusOr<Block> BlockReader::Read(const Table& table, size_t block, Access access) {
  const BlockExtent extent = table.index().Extent(block, block + 1);
  return ReadByAnyMeans(table, access == Access::kRandom, [&]() -> absl::StatusOr<Block> {
    if (access == Access::kRandom || window_.Holds(table, extent)) {
      WINNOW_RETURN_IF_ERROR(Load(table, extent, extent));
    } else {
      WINNOW_RETURN_IF_ERROR(window_.ReadAhead(table, block, access == Access::kForwardScan));
    }
    if (!table.index().has_cells) {
      WINNOW_ASSIGN_OR_RETURN(const DataBlock whole, LoadWhole(table, block));
      return Block(whole);
    }
    std::string_view values;
    WINNOW_RETURN_IF_ERROR(LoadHead(table, block, /*is_likely=*/true));
    WINNOW_RETURN_IF_ERROR(LoadValues(table, block, values));
    return Block(cell_, values);
  });
}

absl::StatusOr<size_t> BlockReader::FindBlock(const Table& table, const Place& place,
                                              std::string_view key) {
  if (place.is_hinted) return place.block;
  return ReadByAnyMeans(table, /*may_map=*/true, [&]() -> absl::StatusOr<size_t> {
    size_t low = table.index().FirstBlockOf(place.segment);
    for (size_t high = table.index().FirstBlockOf(place.segment + 1); low < high;) {
      const size_t block = (low + high - 1) / 2;
      WINNOW_RETURN_IF_ERROR(LoadHead(table, block, /*is_likely=*/high - low == 1));
      const BlockSearch::Next next = cell_.Search(key, kMaxSequence).next;
      if (next == BlockSearch::Next::kDone) return block;
      next == BlockSearch::Next::kEarlier ? high = block : low = block + 1;
    }
    return low;
  });
}

absl::StatusOr<Match> BlockReader::Find(const Table& table, const Place& place,
                                        std::string_view key, Sequence sequence, Entry& found) {
  return ReadByAnyMeans(table, /*may_map=*/true,
                        [&] { return Bisect(table, place, key, sequence, found); });
}

// A hint only says where to start. A key is absent only if the blocks that were read show that.
absl::StatusOr<Match> BlockReader::Bisect(const Table& table, const Place& place,
                                          std::string_view key, Sequence sequence, Entry& found) {
  using Next = BlockSearch::Next;
  const TableIndex& index = table.index();
  const size_t segment_end = index.FirstBlockOf(place.segment + 1);
  size_t low = index.FirstBlockOf(place.segment);
  size_t high = segment_end;
  Match match = Match::kNone;
  bool is_likely = place.is_hinted;
  for (size_t block = place.block; low < high; block = (low + high - 1) / 2) {
    BlockSearch search;
    if (index.has_cells) [[likely]] {
      WINNOW_RETURN_IF_ERROR(LoadHead(table, block, std::exchange(is_likely, false)));
      search = cell_.Search(key, sequence);
    } else {
      WINNOW_RETURN_IF_ERROR(SearchWhole(table, block, key, sequence, search, found));
    }
    if (search.match == Match::kFound && (search.next == Next::kDone || block == low)) {
      if (index.has_cells) WINNOW_RETURN_IF_ERROR(TakeEntry(table, block, search.index, found));
      found.key = key;
      return Match::kFound;
    }
    if (search.match == Match::kTooNew) match = Match::kTooNew;
    if (search.next == Next::kDone) break;
    if (search.next == Next::kEarlier) {
      high = search.match == Match::kFound ? block + 1 : block;
      continue;
    }
    low = block + 1;
    // Older versions may follow, up to the first segment whose limit is greater than the key.
    if (low == segment_end && search.match == Match::kTooNew) {
      high = index.FirstBlockOf(index.limits.UpperBound(key) + 1);
    }
  }
  return match;
}

absl::Status BlockReader::SearchWhole(const Table& table, size_t block, std::string_view key,
                                      Sequence sequence, BlockSearch& search, Entry& found) {
  WINNOW_ASSIGN_OR_RETURN(const DataBlock whole, LoadWhole(table, block));
  const std::optional<Match> match = whole.Find(key, sequence, found);
  if (!match) return table.MalformedBlock(block);
  search = {*match == Match::kTooNew ? BlockSearch::Next::kLater : BlockSearch::Next::kEarlier,
            *match};
  return absl::OkStatus();
}

inline absl::Status BlockReader::TakeEntry(const Table& table, size_t block, size_t index,
                                           Entry& found) {
  Cell::ValuePlace value = cell_.FieldsOf(index, found);
  std::string_view values;
  if (value.empty()) {
    value = {};
  } else {
    WINNOW_RETURN_IF_ERROR(LoadValues(table, block, values));
  }
  if (!value.Fill(found, values)) return table.MalformedBlock(block);
  return absl::OkStatus();
}

void BlockReader::Release() {
  counted_segment_ = unpacked_block_ = {};
  window_.Release();
  unpacked_buffer_.Trim(kKeptBufferBytes);
}

}  // namespace winnow
