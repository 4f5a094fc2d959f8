// The parts of an SSTable other than its data blocks and filter. docs/formats.md has the layout:
//
//   header | data blocks | range tombstones | filter | index | properties | footer
//
// Parsers are safe on any bytes. Their messages do not name the file.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "table/compression.h"
#include "table/entry.h"
#include "util/key_search.h"

namespace winnow {

// A stored block is its bytes, a tag for its encoding and compression, and a checksum that is
// salted with the table's identity and the block's offset.
inline constexpr size_t kBlockTrailerBytes = 9;
void AppendBlock(std::string& out, const PackedBytes& block, uint64_t identity, uint64_t offset);
// The same but for the bytes themselves, for a block that is too large to copy.
void AppendBlockTrailer(std::string& out, const PackedBytes& block, uint64_t identity,
                        uint64_t offset);
absl::StatusOr<PackedBytes> CheckBlock(std::string_view stored, uint64_t identity, uint64_t offset);

// The blocks between the data and the footer, in file order. None is compressed.
enum class Section : uint8_t { kRangeTombstones, kFilter, kIndex, kProperties };
inline constexpr size_t kSectionCount = 4;
std::string_view SectionName(Section section);

// Each section has a tag of its own, so that a table that has lost its footer can still be told
// apart block by block.
void AppendSection(std::string& out, Section section, std::string_view bytes, uint64_t identity,
                   uint64_t offset);
inline constexpr uint8_t kFirstSectionTag = 0xf0;
constexpr std::optional<Section> SectionOfTag(char tag) {
  const auto index = static_cast<uint8_t>(static_cast<uint8_t>(tag) - kFirstSectionTag);
  return index < kSectionCount ? std::optional(static_cast<Section>(index)) : std::nullopt;
}

// Where each section starts, and lastly where the footer does. An absent section has no bytes.
using SectionOffsets = std::array<uint64_t, kSectionCount + 1>;
inline constexpr size_t kFooterBytes = 8 * kSectionCount + 16;
std::string EncodeFooter(const SectionOffsets& offsets, uint64_t identity);
absl::StatusOr<SectionOffsets> ParseFooter(std::string_view footer, uint64_t identity,
                                           uint64_t file_bytes);

struct TableProperties {
  // From the first key to just after the last, and around every range tombstone.
  KeyRange range = {};
  uint64_t entries = 0;
  uint64_t keys = 0;  // Distinct.
  uint64_t deletes = 0;
  uint64_t expiring_entries = 0;
  uint64_t key_bytes = 0;
  uint64_t value_bytes = 0;
  uint64_t uncompressed_data_bytes = 0;
  Sequence smallest_sequence = 0;
  Sequence largest_sequence = 0;
  // When a quarter of the entries, or of their bytes, will have expired.
  Micros reclaim_time = kNever;
  // What the writer asked for. Each block has its own tag.
  Compression compression = Compression::kNone;
  // Roughly how many of the keys older tables had too, when this one was written.
  std::optional<uint64_t> replaced_keys = {};
};
std::string EncodeProperties(const TableProperties& properties);
std::optional<TableProperties> ParseProperties(std::string_view bytes);

std::string EncodeRangeTombstones(std::span<const RangeTombstone> tombstones);
std::optional<std::vector<RangeTombstone>> ParseRangeTombstones(std::string_view bytes);

// Finds a key's data block. Each block has a limit: a key that is not less than any in the block,
// and less than the next block's first, unless one key's versions span the two.
struct TableIndex {
  size_t block_count() const { return limits.size(); }
  size_t memory_bytes() const { return limits.memory_bytes() + 8 * offsets.capacity(); }

  SortedKeys limits = {};
  PageVector<uint64_t> offsets = {};  // Of each block, and lastly of the end of the data.
};

class TableIndexBuilder {
 public:
  // `next_key` is the first key of the block that follows, if one does.
  void Add(uint64_t stored_bytes, std::string_view last_key,
           std::optional<std::string_view> next_key);
  std::string Finish() const;

 private:
  std::string blocks_;  // Each one's size and whole limit.
  std::string shared_prefix_;
};
std::optional<TableIndex> ParseIndex(std::string_view bytes, uint64_t data_end);

}  // namespace winnow
