#include "table/table_salvage.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "table/block_finder.h"
#include "table/file_header.h"
#include "table/table_check.h"
#include "table/table_format.h"
#include "table/table_index.h"
#include "util/status.h"

namespace winnow {
namespace {

std::string_view BytesOf(const BlockExtent& block, std::string_view file) {
  return file.substr(block.begin, block.bytes());
}

struct BlockMap {
  std::vector<FoundBlock> data = {};
  uint64_t data_begin = kFileHeaderBytes;
  std::optional<uint64_t> data_end = {};       // None if it is not known.
  std::optional<BlockExtent> tombstones = {};  // Likewise; empty if the table has none.
  std::vector<BlockExtent> symbols = {};       // Each copy, which may be damaged.
};

std::optional<Section> SectionOf(const FoundBlock& block, std::string_view file) {
  return block.is_cell ? std::nullopt : SectionOfTag(file[block.extent.end - kBlockTrailerBytes]);
}

// The footer of a later version than `least_version` may be no different, while its index is.
std::optional<TableIndex> IndexOfAnyVersion(std::string_view bytes, uint32_t least_version,
                                            BlockExtent data) {
  for (uint32_t version = least_version; version <= kFormatVersion; ++version) {
    if (std::optional<TableIndex> index = ParseIndex(bytes, version, data)) return index;
  }
  return std::nullopt;
}

BlockMap MapByFooter(std::string_view bytes, uint32_t version, uint64_t identity,
                     const SectionDirectory& sections) {
  const BlockExtent data = {sections.data_begin(), sections.data_end()};
  BlockMap map = {.data_begin = data.begin,
                  .data_end = data.end,
                  .tombstones = sections.Find(Section::kRangeTombstones),
                  .symbols = {sections.Find(Section::kSymbols), {kFileHeaderBytes, data.begin}}};
  const BlockExtent stored = sections.Find(Section::kIndex);
  const auto block = CheckBlock(BytesOf(stored, bytes), identity, stored.begin);
  const auto index = block.ok() ? IndexOfAnyVersion(block->bytes, version, data) : std::nullopt;
  if (!index) map.data = FindBlocks(bytes.substr(0, data.end), identity);
  std::erase_if(map.data,
                [&](const FoundBlock& found) { return SectionOf(found, bytes).has_value(); });
  for (size_t i = 0; index && i < index->block_count; ++i) {
    map.data.push_back({index->Extent(i, i + 1), index->has_cells});
  }
  return map;
}

absl::StatusOr<BlockMap> MapBySearch(std::string_view bytes, uint64_t identity) {
  BlockMap map;
  bool past_data = false;
  for (const FoundBlock& found : FindBlocks(bytes, identity)) {
    const BlockExtent block = found.extent;
    const std::optional<Section> section = SectionOf(found, bytes);
    if (section) WINNOW_RETURN_IF_ERROR(CheckSectionIsUsable(*section));
    if (section == Section::kSymbols) map.symbols.push_back(block);
    if (past_data) continue;
    if (!section) {
      map.data.push_back(found);
      continue;
    }
    if (section == Section::kSymbols && block.begin == kFileHeaderBytes) {
      map.data_begin = block.end;
      continue;
    }
    // Damage just before a later section may have been the range tombstones.
    const bool follows_data =
        block.begin == (map.data.empty() ? map.data_begin : map.data.back().extent.end);
    if (section == Section::kRangeTombstones || follows_data) {
      map.data_end = block.begin;
      map.tombstones = section == Section::kRangeTombstones ? block : BlockExtent{};
    }
    past_data = true;
  }
  return map;
}

// The header may be lost, so a footer's version is the first under which its checksum is right.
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
    for (const BlockExtent& copy : map.symbols) {
      const auto packed = CheckBlock(BytesOf(copy, bytes_), identity_, copy.begin);
      if (packed.ok() && !symbols_) symbols_ = Symbols::Parse(packed->bytes);
    }
    saved_end_ = map.data_begin;
    for (const FoundBlock& block : map.data) WINNOW_RETURN_IF_ERROR(SaveDataBlock(block));
    if (map.data_end != saved_end_) AddGapUpTo(range_.end);
    if (!map.tombstones || !SaveTombstones(*map.tombstones) || dropped_entries_) {
      salvage_.gaps.assign(range_.empty() ? 0 : 1, range_);
    }
    return std::move(salvage_);
  }

 private:
  void AddGapUpTo(const std::string& end) {
    KeyRange gap = {std::max(key_at_saved_end_, range_.begin), std::min(end, range_.end)};
    if (!gap.empty()) salvage_.gaps.push_back(std::move(gap));
  }

  // These two give none for a block that is damaged. Of a cell whose head is intact, the deletes
  // and other entries with no value can still be read, so they are saved here.
  absl::StatusOr<std::optional<Block>> ReadCell(const BlockExtent& extent) {
    const std::string_view stored = BytesOf(extent, bytes_);
    const uint64_t head_bytes = std::min<uint64_t>(Cell::StoredHeadBytes(stored), stored.size());
    const uint64_t salt = identity_ + extent.begin;
    const auto head = CheckedCellPart(stored.substr(0, head_bytes), salt);
    if (!head || !cell_.Parse(WithSlack(*head, head_), symbols_ ? &*symbols_ : nullptr)) {
      return std::nullopt;
    }
    if (cell_.stored_value_bytes() == 0) return Block(cell_, {});
    auto values = CheckedCellPart(stored.substr(head_bytes), salt + head_bytes);
    if (values) values = Uncompressed({cell_.compression(), *values}, uncompressed_);
    if (values) return Block(cell_, *values);
    if (!cell_.DecodeThoseWithNoValue(group_)) return std::nullopt;
    for (const Entry& entry : group_.entries()) WINNOW_RETURN_IF_ERROR(SaveEntry(entry));
    return std::nullopt;
  }

  absl::StatusOr<std::optional<Block>> ReadWhole(const BlockExtent& extent) {
    const auto packed = CheckBlock(BytesOf(extent, bytes_), identity_, extent.begin);
    if (!packed.ok() && !IsDamage(packed.status())) return packed.status();
    const auto raw = packed.ok() ? Uncompressed(*packed, uncompressed_) : std::nullopt;
    const auto whole = raw ? DataBlock::Parse(*raw) : std::nullopt;
    return whole ? std::optional(Block(*whole)) : std::nullopt;
  }

  absl::Status SaveDataBlock(const FoundBlock& found) {
    const BlockExtent& block = found.extent;
    WINNOW_ASSIGN_OR_RETURN(const std::optional<Block> data,
                            found.is_cell ? ReadCell(block) : ReadWhole(block));
    if (!data || !IsSoundBlock(*data, group_)) return absl::OkStatus();

    for (size_t i = 0; i < data->group_count() && data->Decode(i, group_); ++i) {
      // A gap takes in the keys on both sides of it, whose versions may have gone on inside it.
      if (i == 0 && block.begin != saved_end_) {
        AddGapUpTo(KeyAfter(group_.entries().front().key));
      }
      for (const Entry& entry : group_.entries()) WINNOW_RETURN_IF_ERROR(SaveEntry(entry));
    }
    saved_end_ = block.end;
    key_at_saved_end_ = last_key_;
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
  std::optional<Symbols> symbols_;
  std::string head_;
  Cell cell_;
  Scratch uncompressed_;
  EntryGroup group_;
  uint64_t saved_end_ = kFileHeaderBytes;  // Of the last block that was saved whole.
  std::string key_at_saved_end_;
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
