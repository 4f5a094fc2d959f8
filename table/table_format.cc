#include "table/table_format.h"

#include <algorithm>

#include "table/file_header.h"
#include "util/coding.h"
#include "util/hash.h"
#include "util/running_checksum.h"

namespace winnow {
namespace {

// The counts among the properties, in file order.
constexpr uint64_t TableProperties::*kCountedProperties[] = {
    &TableProperties::entries,
    &TableProperties::keys,
    &TableProperties::deletes,
    &TableProperties::expiring_entries,
    &TableProperties::key_bytes,
    &TableProperties::value_bytes,
    &TableProperties::uncompressed_data_bytes,
    &TableProperties::smallest_sequence,
    &TableProperties::largest_sequence};

void AppendTagged(std::string& out, std::string_view bytes, uint8_t tag, uint64_t salt) {
  const size_t start = out.size();
  out.append(bytes);
  AppendFixed(out, tag);
  AppendFixed(out, Checksum({out.data() + start, out.size() - start}, salt));
}

}  // namespace

void AppendBlock(std::string& out, const PackedBytes& block, uint64_t identity, uint64_t offset) {
  // The tag's high four bits are encoding 0.
  AppendTagged(out, block.bytes, static_cast<uint8_t>(block.compression), identity + offset);
}

void AppendBlockTrailer(std::string& out, const PackedBytes& block, uint64_t identity,
                        uint64_t offset) {
  const auto tag = static_cast<char>(block.compression);
  RunningChecksum checksum;
  checksum.Add(block.bytes);
  checksum.Add({&tag, 1});
  out += tag;
  AppendFixed(out, checksum.Value(identity + offset));
}

void AppendSection(std::string& out, Section section, std::string_view bytes, uint64_t identity,
                   uint64_t offset) {
  AppendTagged(out, bytes, kFirstSectionTag | static_cast<uint8_t>(section), identity + offset);
}

absl::StatusOr<PackedBytes> CheckBlock(std::string_view stored, uint64_t identity,
                                       uint64_t offset) {
  if (stored.size() < kBlockTrailerBytes) return absl::DataLossError("too few bytes");
  const std::string_view checked = stored.substr(0, stored.size() - sizeof(uint64_t));
  if (LoadFixed<uint64_t>(stored.data() + checked.size()) != Checksum(checked, identity + offset)) {
    return absl::DataLossError("checksum mismatch");
  }
  const char tag = checked.back();
  const auto compression = SectionOfTag(tag) ? Compression::kNone : static_cast<Compression>(tag);
  if (!IsKnownCompression(compression)) {
    return absl::UnimplementedError("an encoding or compression that needs a newer Winnow");
  }
  return PackedBytes{compression, checked.substr(0, checked.size() - 1)};
}

std::string_view SectionName(Section section) {
  constexpr std::string_view kNames[] = {"range tombstone", "filter", "index", "properties"};
  return kNames[static_cast<size_t>(section)];
}

std::string EncodeFooter(const SectionOffsets& offsets, uint64_t identity) {
  std::string footer;
  for (size_t i = 0; i < kSectionCount; ++i) AppendFixed(footer, offsets[i]);
  AppendFixed(footer, Checksum(footer, identity + offsets.back()));
  return footer.append(FileMagic(FileType::kTable));
}

absl::StatusOr<SectionOffsets> ParseFooter(std::string_view footer, uint64_t identity,
                                           uint64_t file_bytes) {
  if (!footer.ends_with(FileMagic(FileType::kTable))) {
    return absl::DataLossError("has no footer: it is cut short or damaged");
  }
  Decoder in(footer);
  SectionOffsets offsets;
  for (size_t i = 0; i < kSectionCount; ++i) offsets[i] = in.Fixed<uint64_t>();
  offsets.back() = file_bytes - kFooterBytes;
  if (footer != EncodeFooter(offsets, identity)) {
    return absl::DataLossError("checksum mismatch in the footer");
  }
  if (offsets.front() < kFileHeaderBytes || !std::is_sorted(offsets.begin(), offsets.end())) {
    return absl::DataLossError("the footer's offsets are out of order");
  }
  return offsets;
}

std::string EncodeProperties(const TableProperties& properties) {
  std::string out;
  AppendSized(out, properties.range.begin);
  AppendSized(out, properties.range.end);
  for (const auto field : kCountedProperties) AppendVarint(out, properties.*field);
  AppendFixed(out, properties.reclaim_time);
  AppendFixed(out, properties.compression);
  if (properties.replaced_keys) AppendVarint(out, *properties.replaced_keys);
  return out;
}

std::optional<TableProperties> ParseProperties(std::string_view bytes) {
  Decoder in(bytes);
  TableProperties properties;
  properties.range.begin = in.Sized();
  properties.range.end = in.Sized();
  for (const auto field : kCountedProperties) properties.*field = in.Varint();
  properties.reclaim_time = in.Fixed<Micros>();
  properties.compression = in.Fixed<Compression>();
  if (!in.empty()) properties.replaced_keys = in.Varint();
  // Any further bytes are optional properties of a later version.
  if (!in.ok() || properties.range.empty()) return std::nullopt;
  return properties;
}

std::string EncodeRangeTombstones(std::span<const RangeTombstone> tombstones) {
  std::string out;
  for (const RangeTombstone& tombstone : tombstones) {
    AppendSized(out, tombstone.range.begin);
    AppendSized(out, tombstone.range.end);
    AppendVarint(out, tombstone.sequence);
  }
  return out;
}

std::optional<std::vector<RangeTombstone>> ParseRangeTombstones(std::string_view bytes) {
  std::vector<RangeTombstone> tombstones;
  for (Decoder in(bytes); !in.empty();) {
    tombstones.push_back({{std::string(in.Sized()), std::string(in.Sized())}, in.Varint()});
    if (!in.ok() || tombstones.back().range.empty()) return std::nullopt;
  }
  return tombstones;
}

void TableIndexBuilder::Add(uint64_t stored_bytes, std::string_view last_key,
                            std::optional<std::string_view> next_key) {
  std::string_view limit = last_key;
  if (next_key) {
    const size_t distinct = SharedLength(last_key, *next_key) + 1;
    if (distinct < std::min(last_key.size(), next_key->size())) {
      limit = next_key->substr(0, distinct);
    }
  }
  if (blocks_.empty()) shared_prefix_ = limit;
  shared_prefix_.resize(SharedLength(shared_prefix_, limit));
  AppendVarint(blocks_, stored_bytes);
  AppendSized(blocks_, limit);
}

std::string TableIndexBuilder::Finish() const {
  std::string out;
  AppendSized(out, shared_prefix_);
  for (Decoder in(blocks_); !in.empty();) {
    AppendVarint(out, in.Varint());
    AppendSized(out, in.Sized().substr(shared_prefix_.size()));
  }
  return out;
}

std::optional<TableIndex> ParseIndex(std::string_view bytes, uint64_t data_end) {
  Decoder in(bytes);
  const std::string_view prefix = in.Sized();
  PageVector<std::string_view> suffixes;
  PageVector<uint64_t> offsets = {kFileHeaderBytes};
  while (!in.empty()) {
    const uint64_t stored_bytes = in.Varint();
    if (stored_bytes < kBlockTrailerBytes || stored_bytes > data_end - offsets.back()) in.Fail();
    offsets.push_back(offsets.back() + stored_bytes);
    suffixes.push_back(in.Sized());
  }
  if (!in.ok() || offsets.back() != data_end || !std::is_sorted(suffixes.begin(), suffixes.end())) {
    return std::nullopt;
  }
  return TableIndex{SortedKeys(prefix, suffixes), {offsets.begin(), offsets.end()}};
}

}  // namespace winnow
