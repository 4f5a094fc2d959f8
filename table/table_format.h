// The parts of an SSTable other than its data blocks, filter and index. docs/formats.md has the
// layout:
//
//   header | any symbols | data blocks | sections | footer, with a directory of the sections
//
// Parsers are safe on any bytes. Their messages do not name the file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "table/compression.h"
#include "table/entry.h"
#include "table/file_header.h"
#include "table/value_address.h"

namespace winnow {

// A section, or a data block other than a cell, is stored as its bytes, a tag for its encoding and
// compression, and a checksum that is salted with the table's identity and the block's offset.
inline constexpr size_t kBlockTrailerBytes = 9;
// Appends all but the bytes themselves.
void AppendBlockTrailer(std::string& out, const PackedBytes& block, uint64_t identity,
                        uint64_t offset);
absl::StatusOr<PackedBytes> CheckBlock(std::string_view stored, uint64_t identity, uint64_t offset);

// The blocks between the data and the footer. None is compressed. Each kind is its block's tag, so
// that a table that has lost its footer can still be told apart block by block.
enum class Section : uint8_t {
  // Later versions number from here the sections that a reader cannot do without.
  kFirstRequired = 0xe8,
  // No key can be read without these, so a copy lies before the data, where a cut cannot take it.
  kSymbols = 0xe8,
  kRangeTombstones = 0xf0,  // It comes first in a table that has it.
  kFilter = 0xf1,
  kIndex = 0xf2,
  kProperties = 0xf3,
  // And from here to 0xfe, those that a reader may ignore.
  kFirstOptional = 0xf4,
  kRangeFilter = 0xf4,
};
constexpr bool IsKnownSection(Section section) {
  return section == Section::kSymbols ||
         (section >= Section::kRangeTombstones && section <= Section::kRangeFilter);
}
// A store does without one of these if it is damaged, so Table::Open does not read them.
constexpr bool IsFilterSection(Section section) {
  return section == Section::kFilter || section == Section::kRangeFilter;
}
constexpr std::optional<Section> SectionOfTag(char tag) {
  const auto section = static_cast<Section>(tag);
  return section >= Section::kFirstRequired && tag != '\xff' ? std::optional(section)
                                                             : std::nullopt;
}
// Such as "filter" or "section 0xf7".
std::string SectionName(Section section);
// Unimplemented for a section that this version does not know, and cannot do without.
absl::Status CheckSectionIsUsable(Section section);

void AppendSection(std::string& out, Section section, std::string_view bytes, uint64_t identity,
                   uint64_t offset);

// A stored block's place in its file, trailer included.
struct BlockExtent {
  uint64_t bytes() const { return end - begin; }

  uint64_t begin = 0;
  uint64_t end = 0;
};

// What a footer says. The sections lie back to back between the data and the footer.
struct SectionDirectory {
  struct Item {
    Section section;
    BlockExtent extent;
  };

  uint64_t data_begin() const { return kFileHeaderBytes + Find(Section::kSymbols).bytes(); }
  uint64_t data_end() const { return items.empty() ? footer.begin : items.front().extent.begin; }
  // It has no bytes if the table has no such section.
  BlockExtent Find(Section section) const;

  std::vector<Item> items = {};  // In file order.
  BlockExtent footer = {};
};
// No footer is longer.
inline constexpr size_t kMostFooterBytes = 256;
std::string EncodeFooter(std::span<const SectionDirectory::Item> items, uint64_t identity);
// `tail` is the end of a file of that format version, and holds all of any footer.
absl::StatusOr<SectionDirectory> ParseFooter(std::string_view tail, uint32_t version,
                                             uint64_t identity, uint64_t file_bytes);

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
  // What the writer asked for. Each block has its own tag.
  Compression compression = Compression::kNone;
  // Roughly how many of the keys older tables had too, when this one was written.
  std::optional<uint64_t> replaced_keys = {};
  // What its large puts need of each value file, as pairs in order of the files' numbers.
  std::vector<std::pair<uint64_t, uint64_t>> value_file_uses = {};
  uint64_t large_bytes = 0;  // The sum of those.
  // The claims that its entries have, and how many entries have each.
  std::map<ClaimId, uint64_t> claims = {};
  // As EntrySampler encodes it. A table of version 1 or 2 has none.
  std::string sample = {};
};
std::string EncodeProperties(const TableProperties& properties);
std::optional<TableProperties> ParseProperties(std::string_view bytes, uint32_t version);

std::string EncodeRangeTombstones(std::span<const RangeTombstone> tombstones);
std::optional<std::vector<RangeTombstone>> ParseRangeTombstones(std::string_view bytes);

}  // namespace winnow
