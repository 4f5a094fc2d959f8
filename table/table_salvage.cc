#include "table/table_salvage.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "table/file_header.h"
#include "table/table_check.h"
#include "table/table_format.h"
#include "table/table_index.h"
#include "util/running_checksum.h"
#include "util/status.h"

namespace winnow {
namespace {

std::string_view BytesOf(const BlockExtent& block, std::string_view file) {
  return file.substr(block.begin, block.bytes());
}

// Finds blocks with no index: a block ends where the bytes since its start match the checksum that
// follows them.
class BlockFinder {
 public:
  BlockFinder(std::string_view bytes, uint64_t identity)
      : bytes_(bytes), identity_(identity), steps_left_(64 * bytes.size() + (32 << 20)) {}

  std::vector<BlockExtent> FindAll() {
    std::vector<BlockExtent> blocks;
    uint64_t expected = kFileHeaderBytes;
    for (uint64_t begin = expected; begin < bytes_.size() && steps_left_ > 0; ++begin) {
      const bool is_guess = begin != expected;
      if (is_guess && !MayBeTrailer(begin - kBlockTrailerBytes, is_guess)) continue;
      if (const std::optional<uint64_t> end = FindEnd(begin, is_guess)) {
        blocks.push_back({begin, *end});
        expected = *end;
        begin = *end - 1;
      }
    }
    return blocks;
  }

 private:
  // Past damage the start of a block must be guessed too. That is quadratic, so it looks only for
  // blocks of known kinds up to this size, and the whole search has a limit on its steps.
  static constexpr uint64_t kGuessedBlockBytes = 16 << 10;

  bool MayBeTrailer(uint64_t offset, bool is_guess) const {
    const char tag = bytes_[offset];
    const std::optional<Section> section = SectionOfTag(tag);
    const bool is_tag = section ? !is_guess || IsKnownSection(*section)
                                : IsKnownCompression(static_cast<Compression>(tag));
    return is_tag && LoadFixed<uint64_t>(&bytes_[offset + 1]) != 0;
  }

  std::optional<uint64_t> FindEnd(uint64_t begin, bool is_guess) {
    const uint64_t reach =
        is_guess ? std::min(begin + kGuessedBlockBytes, bytes_.size()) : bytes_.size();
    checksum_.Restart();
    uint64_t added = begin;
    for (uint64_t tag = begin; tag + kBlockTrailerBytes <= reach && steps_left_ > 0; ++tag) {
      --steps_left_;
      if (!MayBeTrailer(tag, is_guess)) continue;
      checksum_.Add(bytes_.substr(added, tag + 1 - added));
      added = tag + 1;
      if (checksum_.Value(identity_ + begin) == LoadFixed<uint64_t>(&bytes_[added])) {
        return tag + kBlockTrailerBytes;
      }
    }
    return std::nullopt;
  }

  const std::string_view bytes_;
  const uint64_t identity_;
  uint64_t steps_left_;
  RunningChecksum checksum_;
};

struct BlockMap {
  std::vector<BlockExtent> data = {};
  std::optional<uint64_t> data_end = {};       // None if it is not known.
  std::optional<BlockExtent> tombstones = {};  // Likewise; empty if the table has none.
};

BlockMap MapByFooter(std::string_view bytes, uint32_t version, uint64_t identity,
                     const SectionDirectory& sections) {
  const uint64_t data_end = sections.data_end();
  BlockMap map = {.data_end = data_end, .tombstones = sections.Find(Section::kRangeTombstones)};
  const BlockExtent stored = sections.Find(Section::kIndex);
  const auto block = CheckBlock(BytesOf(stored, bytes), identity, stored.begin);
  const auto index = block.ok() ? ParseIndex(block->bytes, version, data_end) : std::nullopt;
  if (!index) map.data = BlockFinder(bytes.substr(0, data_end), identity).FindAll();
  for (size_t i = 0; index && i < index->block_count(); ++i) {
    map.data.push_back({index->offsets[i], index->offsets[i + 1]});
  }
  return map;
}

absl::StatusOr<BlockMap> MapBySearch(std::string_view bytes, uint64_t identity) {
  BlockMap map;
  bool past_data = false;
  for (const BlockExtent& block : BlockFinder(bytes, identity).FindAll()) {
    const std::optional<Section> section = SectionOfTag(bytes[block.end - kBlockTrailerBytes]);
    if (section) WINNOW_RETURN_IF_ERROR(CheckSectionIsUsable(*section));
    if (past_data) continue;
    if (!section) {
      map.data.push_back(block);
      continue;
    }
    // Damage just before a later section may have been the range tombstones.
    const bool follows_data =
        block.begin == (map.data.empty() ? kFileHeaderBytes : map.data.back().end);
    if (section == Section::kRangeTombstones || follows_data) {
      map.data_end = block.begin;
      map.tombstones = section == Section::kRangeTombstones ? block : BlockExtent{};
    }
    past_data = true;
  }
  return map;
}

// The header may be lost, so a footer's version is the one under which its checksum is right.
absl::StatusOr<BlockMap> MapBlocks(std::string_view bytes, uint64_t identity) {
  for (uint32_t version = kFirstFormatVersion; version <= kFormatVersion; ++version) {
    const auto sections = ParseFooter(bytes, version, identity, bytes.size());
    if (sections.ok()) return MapByFooter(bytes, version, identity, *sections);
    if (!IsDamage(sections.status())) return sections.status();
  }
  return MapBySearch(bytes, identity);
}

class TableSalvager {
 public:
  TableSalvager(std::string_view bytes, uint64_t identity, const KeyRange& range,
                absl::FunctionRef<absl::Status(const Entry&)> keep)
      : bytes_(bytes), identity_(identity), range_(range), keep_(keep) {}

  absl::StatusOr<TableSalvage> Run() {
    WINNOW_ASSIGN_OR_RETURN(const BlockMap map, MapBlocks(bytes_, identity_));
    for (const BlockExtent& block : map.data) WINNOW_RETURN_IF_ERROR(SaveDataBlock(block));
    if (map.data_end != saved_end_) AddGapUpTo(range_.end);
    if (!map.tombstones || !SaveTombstones(*map.tombstones) || dropped_entries_) {
      salvage_.gaps.assign(range_.empty() ? 0 : 1, range_);
    }
    return std::move(salvage_);
  }

 private:
  void AddGapUpTo(const std::string& end) {
    KeyRange gap = {std::max(last_key_, range_.begin), std::min(end, range_.end)};
    if (!gap.empty()) salvage_.gaps.push_back(std::move(gap));
  }

  absl::Status SaveDataBlock(const BlockExtent& block) {
    const absl::StatusOr<PackedBytes> packed =
        CheckBlock(BytesOf(block, bytes_), identity_, block.begin);
    if (!packed.ok()) return IsDamage(packed.status()) ? absl::OkStatus() : packed.status();
    const std::optional<size_t> size = UncompressedSize(*packed);
    if (!size) return absl::OkStatus();
    const std::span<char> raw = uncompressed_.Take(*size);
    if (!Uncompress(*packed, raw)) return absl::OkStatus();
    const std::optional<DataBlock> data = DataBlock::Parse({raw.data(), raw.size()});
    if (!data || !IsSoundBlock(*data, group_)) return absl::OkStatus();

    for (size_t i = 0; i < data->group_count() && data->Decode(i, group_); ++i) {
      // A gap takes in the keys on both sides of it, whose versions may have gone on inside it.
      if (i == 0 && block.begin != saved_end_) {
        AddGapUpTo(KeyAfter(group_.entries().front().key));
      }
      for (const Entry& entry : group_.entries()) WINNOW_RETURN_IF_ERROR(SaveEntry(entry));
    }
    saved_end_ = block.end;
    return absl::OkStatus();
  }

  absl::Status SaveEntry(const Entry& entry) {
    if (entry.sequence == 0 ||
        !SortsBefore({.key = last_key_, .sequence = last_sequence_}, entry)) {
      dropped_entries_ = true;
      return absl::OkStatus();
    }
    last_key_ = entry.key;
    last_sequence_ = entry.sequence;
    return keep_(entry);
  }

  bool SaveTombstones(const BlockExtent& block) {
    if (block.begin == block.end) return true;
    const absl::StatusOr<PackedBytes> packed =
        CheckBlock(BytesOf(block, bytes_), identity_, block.begin);
    auto tombstones = packed.ok() ? ParseRangeTombstones(packed->bytes) : std::nullopt;
    if (!tombstones) return false;
    salvage_.range_tombstones = *std::move(tombstones);
    return 0 == std::erase_if(salvage_.range_tombstones, [](const RangeTombstone& tombstone) {
             return tombstone.sequence == 0 || tombstone.sequence > kMaxSequence;
           });
  }

  const std::string_view bytes_;
  const uint64_t identity_;
  const KeyRange& range_;
  const absl::FunctionRef<absl::Status(const Entry&)> keep_;
  Scratch uncompressed_;
  EntryGroup group_;
  uint64_t saved_end_ = kFileHeaderBytes;
  std::string last_key_;
  Sequence last_sequence_ = kMaxSequence + 1;
  bool dropped_entries_ = false;  // From intact blocks, which only a faulty writer can cause.
  TableSalvage salvage_;
};

}  // namespace

absl::StatusOr<TableSalvage> SalvageTable(std::string_view bytes, uint64_t identity,
                                          const KeyRange& range,
                                          absl::FunctionRef<absl::Status(const Entry&)> keep) {
  return TableSalvager(bytes, identity, range, keep).Run();
}

}  // namespace winnow
