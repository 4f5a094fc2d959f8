#include "table/block_reader.h"

#include <algorithm>
#include <optional>
#include <span>

#include "util/prefetch.h"
#include "util/status.h"

namespace winnow {
namespace {

// A scan's reads double from the first size to the second, which still fits a core's cache.
constexpr uint64_t kFirstReadAheadBytes = 4 << 10;
constexpr uint64_t kMostReadAheadBytes = 64 << 10;
constexpr size_t kKeptBufferBytes = 256 << 10;

}  // namespace

absl::StatusOr<DataBlock> BlockReader::Read(const Table& table, size_t block, BlockCache* cache,
                                            Access access) {
  if (!current_.Holds(table, block)) {
    current_ = {};
    if (access != Access::kRandom) cache = nullptr;
    FetchLine(&table.index().offsets[block]);
    cached_ = cache != nullptr ? cache->Find({table.id().identity, block}) : CachedBlock();
    if (counts_ != nullptr) {
      (cached_ ? counts_->cache_hits : counts_->reads).fetch_add(1, std::memory_order_relaxed);
    }
    if (cached_) {
      bytes_ = cached_.bytes;
    } else {
      WINNOW_RETURN_IF_ERROR(ReadFromFile(table, block, cache, access));
    }
    current_ = {table.id().identity, block, block + 1};
  }
  const std::optional<DataBlock> parsed = DataBlock::Parse(bytes_);
  if (!parsed) return table.MalformedBlock(block);
  return *parsed;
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

absl::StatusOr<std::string_view> BlockReader::ReadStored(const Table& table, size_t block,
                                                         Access access) {
  const std::span<const uint64_t> offsets = table.index().offsets;
  if (!stored_span_.Holds(table, block)) {
    read_ahead_bytes_ =
        access == Access::kRandom
            ? 0
            : std::clamp(2 * read_ahead_bytes_, kFirstReadAheadBytes, kMostReadAheadBytes);
    size_t first = block;
    size_t end = block + 1;
    while (offsets[end] - offsets[first] < read_ahead_bytes_) {
      const bool forward = access == Access::kForwardScan;
      if (forward ? end + 1 == offsets.size() : first == 0) break;
      forward ? ++end : --first;
    }
    stored_span_ = {};
    WINNOW_ASSIGN_OR_RETURN(stored_bytes_, table.ReadStoredBlocks(first, end, stored_));
    stored_span_ = {table.id().identity, first, end};
  }
  return stored_bytes_.substr(offsets[block] - offsets[stored_span_.first],
                              offsets[block + 1] - offsets[block]);
}

absl::StatusOr<Match> BlockReader::Find(const Table& table, std::string_view key, Sequence sequence,
                                        BlockCache* cache, Entry& found) {
  const SortedKeys& limits = table.index().limits;
  Match best = Match::kNone;
  for (size_t block = limits.LowerBound(key); block < limits.size(); ++block) {
    WINNOW_ASSIGN_OR_RETURN(const DataBlock data, Read(table, block, cache));
    const std::optional<Match> match = data.Find(key, sequence, found);
    if (!match) return table.MalformedBlock(block);
    best = std::max(best, *match);
    // Only a key whose versions here are all too new can go on in the next block.
    if (*match != Match::kTooNew || !limits.Equals(block, key)) break;
  }
  return best;
}

void BlockReader::Release() {
  current_ = {};
  stored_span_ = {};
  cached_ = {};
  stored_.Trim(kKeptBufferBytes);
  uncompressed_.Trim(kKeptBufferBytes);
}

}  // namespace winnow
