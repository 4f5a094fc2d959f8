#include "table/block_reader.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "util/status.h"

namespace winnow {
namespace {

// A scan's reads double from the first size to the second, which still fits a core's cache.
constexpr uint64_t kFirstReadAheadBytes = 4 << 10;
constexpr uint64_t kMostReadAheadBytes = 64 << 10;
constexpr size_t kKeptBufferBytes = 256 << 10;
constexpr size_t kMostFetchedBytes = 2176;

}  // namespace

BlockReader::Place BlockReader::Approach(const Table& table, size_t block,
                                         const BlockCache* cache) {
  if (cache == nullptr) return {block};
  Place place = {block, cache->Find({table.id().identity, block})};
  // Where keys are all that a block has, a search may want any part of it.
  if (table.properties().value_bytes < table.properties().key_bytes / 4) {
    FetchLines(place.cached.bytes.data(), std::min(place.cached.bytes.size(), kMostFetchedBytes));
  }
  return place;
}

absl::StatusOr<DataBlock> BlockReader::Read(const Table& table, size_t block, BlockCache* cache,
                                            Access access) {
  if (!current_.Holds(table, block)) {
    current_ = {};
    if (access != Access::kRandom) cache = nullptr;
    table.index().offsets.Prefetch(block);
    cached_ = cache != nullptr ? cache->Find({table.id().identity, block}) : CachedBlock();
    if (cached_) {
      UseCached(table, block);
    } else {
      if (counts_ != nullptr) counts_->reads.fetch_add(1, std::memory_order_relaxed);
      WINNOW_RETURN_IF_ERROR(ReadFromFile(table, block, cache, access));
      current_ = {table.id().identity, block, block + 1};
    }
  }
  const std::optional<DataBlock> parsed = DataBlock::Parse(bytes_);
  if (!parsed) return table.MalformedBlock(block);
  return *parsed;
}

void BlockReader::UseCached(const Table& table, size_t block) {
  if (counts_ != nullptr) counts_->cache_hits.fetch_add(1, std::memory_order_relaxed);
  bytes_ = cached_.bytes;
  current_ = {table.id().identity, block, block + 1};
}

absl::Status BlockReader::ReadFromFile(const Table& table, size_t block, BlockCache* cache,
                                       Access access) {
  WINNOW_ASSIGN_OR_RETURN(const std::string_view stored, ReadStored(table, block, access));
  WINNOW_ASSIGN_OR_RETURN(const auto checked, table.CheckDataBlock(block, stored));
  bytes_ = checked.packed.bytes;
  if (checked.packed.compression != Compression::kNone) {
    const std::span<char> out = uncompressed_.Take(checked.size);
    if (!Uncompress(checked.packed, out)) return table.MalformedBlock(block);
    bytes_ = {out.data(), out.size()};
  }
  if (cache != nullptr) cache->Offer({table.id().identity, block}, bytes_);
  return absl::OkStatus();
}

uint64_t BlockReader::LongerReadAhead() {
  const uint64_t bytes =
      std::clamp(2 * read_ahead_bytes_, kFirstReadAheadBytes, kMostReadAheadBytes);
  const int64_t more = static_cast<int64_t>(bytes) - room_taken_;
  if (room_ == nullptr || more <= 0) return bytes;
  if (room_->load(std::memory_order_relaxed) < more) return static_cast<uint64_t>(room_taken_);
  *room_ -= more;
  room_taken_ += more;
  return bytes;
}

absl::StatusOr<std::string_view> BlockReader::ReadStored(const Table& table, size_t block,
                                                         Access access) {
  const PackedOffsets& offsets = table.index().offsets;
  // A scan reads ahead, which page faults would not do for it.
  if (access == Access::kRandom && table.is_mapped()) return table.MappedBlock(block);
  if (!stored_span_.Holds(table, block)) {
    read_ahead_bytes_ = access == Access::kRandom ? 0 : LongerReadAhead();
    size_t first = block;
    size_t end = block + 1;
    // It stops short of a block that does not fit, which may be huge and never be wanted.
    if (access == Access::kForwardScan) {
      const size_t blocks = table.index().block_count();
      while (end < blocks && offsets[end + 1] - offsets[first] <= read_ahead_bytes_) ++end;
    } else if (access == Access::kBackwardScan) {
      while (first > 0 && offsets[end] - offsets[first - 1] <= read_ahead_bytes_) --first;
    }
    stored_span_ = {};
    WINNOW_ASSIGN_OR_RETURN(stored_bytes_, table.ReadStoredBlocks(first, end, stored_));
    stored_span_ = {table.id().identity, first, end};
  }
  return stored_bytes_.substr(offsets[block] - offsets[stored_span_.first],
                              offsets[block + 1] - offsets[block]);
}

absl::StatusOr<Match> BlockReader::Find(const Table& table, std::string_view key, Sequence sequence,
                                        BlockCache* cache, Entry& found, Place* place) {
  const PrefixCodedKeys& limits = table.index().limits;
  size_t low = place != nullptr ? place->block : limits.LowerBound(key);
  if (low == limits.size()) return Match::kNone;
  if (place != nullptr && place->cached && !current_.Holds(table, low)) {
    cached_ = std::move(place->cached);
    UseCached(table, low);
  }
  absl::StatusOr<Match> match = FindInBlock(table, low, key, sequence, cache, found);
  if (!match.ok() || *match != Match::kTooNew) return match;

  // Older versions may follow, up to the first block whose limit is greater than the key. Find the
  // first block that is not all too new. The steps start small, since most snapshots are recent.
  const size_t end = std::min(limits.UpperBound(key) + 1, limits.size());
  size_t high = end;
  for (size_t step = 1; high - low > 1; step = std::min(2 * step, end)) {
    const size_t block = low + std::min(step, (high - low) / 2);
    match = FindInBlock(table, block, key, sequence, cache, found);
    if (!match.ok()) return match;
    (*match == Match::kTooNew ? low : high) = block;
  }
  if (high == end) return Match::kTooNew;
  WINNOW_ASSIGN_OR_RETURN(const Match last, FindInBlock(table, high, key, sequence, cache, found));
  return std::max(last, Match::kTooNew);
}

absl::StatusOr<Match> BlockReader::FindInBlock(const Table& table, size_t block,
                                               std::string_view key, Sequence sequence,
                                               BlockCache* cache, Entry& found) {
  WINNOW_ASSIGN_OR_RETURN(const DataBlock data, Read(table, block, cache));
  const std::optional<Match> match = data.Find(key, sequence, found);
  if (!match) return table.MalformedBlock(block);
  return *match;
}

void BlockReader::Release() {
  current_ = {};
  stored_span_ = {};
  cached_ = {};
  stored_.Trim(kKeptBufferBytes);
  uncompressed_.Trim(kKeptBufferBytes);
}

}  // namespace winnow
