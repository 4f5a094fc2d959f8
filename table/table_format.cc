#include "table/table_format.h"

#include <algorithm>

#include "util/coding.h"
#include "util/hash.h"
#include "util/running_checksum.h"
#include "util/status.h"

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

// A footer ends with its checksum and the magic number.
constexpr size_t kFooterEndBytes = 16;
constexpr size_t kDirectoryItemBytes = 9;
// Version 1 had the offsets of four fixed sections in place of a directory.
constexpr Section kVersion1Sections[] = {Section::kRangeTombstones, Section::kFilter,
                                         Section::kIndex, Section::kProperties};

// The bytes that a footer's checksum covers, if the checksum is right.
std::optional<std::string_view> CheckedDirectory(std::string_view tail, uint32_t version,
                                                 uint64_t identity, uint64_t file_bytes) {
  if (tail.size() <= kFooterEndBytes) return std::nullopt;
  const size_t end = tail.size() - kFooterEndBytes;
  const size_t size = version == 1 ? 8 * std::size(kVersion1Sections)
                                   : kDirectoryItemBytes * static_cast<uint8_t>(tail[end - 1]) + 1;
  if (size > end) return std::nullopt;
  const std::string_view directory = tail.substr(end - size, size);
  const uint64_t salt = identity + file_bytes - kFooterEndBytes - size;
  if (LoadFixed<uint64_t>(&tail[end]) != Checksum(directory, salt)) return std::nullopt;
  return directory;
}

absl::Status CheckDirectory(const SectionDirectory& directory) {
  for (const auto& item : directory.items) {
    if (item.extent.begin >= item.extent.end) {
      return absl::DataLossError("the footer's offsets are out of order");
    }
    const bool is_first = &item == &directory.items.front();
    if (!SectionOfTag(static_cast<char>(item.section)) ||
        directory.Find(item.section).begin != item.extent.begin ||
        (item.section == Section::kRangeTombstones && !is_first)) {
      return absl::DataLossError("the footer lists a section that cannot be there");
    }
    WINNOW_RETURN_IF_ERROR(CheckSectionIsUsable(item.section));
  }
  if (directory.data_end() < directory.data_begin()) {
    return absl::DataLossError("the footer's offsets are out of order");
  }
  return absl::OkStatus();
}

}  // namespace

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
  AppendTagged(out, bytes, static_cast<uint8_t>(section), identity + offset);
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

std::string SectionName(Section section) {
  if (section == Section::kSymbols) return "symbols";
  constexpr const char* kNames[] = {"range tombstone", "filter", "index", "properties",
                                    "range filter"};
  const auto tag = static_cast<size_t>(section);
  return IsKnownSection(section) ? kNames[tag - static_cast<size_t>(Section::kRangeTombstones)]
                                 : Cat("section 0x", absl::Hex(tag));
}

absl::Status CheckSectionIsUsable(Section section) {
  if (IsKnownSection(section) || section >= Section::kFirstOptional) return absl::OkStatus();
  return absl::UnimplementedError(
      Cat("needs ", SectionName(section), ", which this Winnow cannot read; use a newer one"));
}

BlockExtent SectionDirectory::Find(Section section) const {
  const auto item = std::ranges::find(items, section, &Item::section);
  return item == items.end() ? BlockExtent{} : item->extent;
}

std::string EncodeFooter(std::span<const SectionDirectory::Item> items, uint64_t identity) {
  std::string footer;
  for (const auto& [section, extent] : items) {
    AppendFixed(footer, section);
    AppendFixed(footer, extent.begin);
  }
  AppendFixed(footer, static_cast<uint8_t>(items.size()));
  AppendFixed(footer, Checksum(footer, identity + items.back().extent.end));
  return footer.append(FileMagic(FileType::kTable));
}

absl::StatusOr<SectionDirectory> ParseFooter(std::string_view tail, uint32_t version,
                                             uint64_t identity, uint64_t file_bytes) {
  if (!tail.ends_with(FileMagic(FileType::kTable))) {
    return absl::DataLossError("has no footer: it is cut short or damaged");
  }
  const auto checked = CheckedDirectory(tail, version, identity, file_bytes);
  if (!checked) return absl::DataLossError("checksum mismatch in the footer");
  SectionDirectory directory = {
      .footer = {file_bytes - kFooterEndBytes - checked->size(), file_bytes}};
  std::vector<SectionDirectory::Item>& items = directory.items;
  for (Decoder in(*checked); in.remaining() >= sizeof(uint64_t);) {
    const Section section = version == 1 ? kVersion1Sections[items.size()] : in.Fixed<Section>();
    const auto begin = in.Fixed<uint64_t>();
    if (!items.empty()) items.back().extent.end = begin;
    items.push_back({section, {begin, directory.footer.begin}});
  }
  if (version == 1) std::erase_if(items, [](const auto& item) { return item.extent.bytes() == 0; });
  WINNOW_RETURN_IF_ERROR(CheckDirectory(directory));
  return directory;
}

std::string EncodeProperties(const TableProperties& properties) {
  std::string out;
  AppendSized(out, properties.range.begin);
  AppendSized(out, properties.range.end);
  for (const auto field : kCountedProperties) AppendVarint(out, properties.*field);
  AppendFixed(out, properties.compression);
  AppendVarint(out, properties.replaced_keys.value_or(properties.deletes));
  AppendVarint(out, properties.value_file_uses.size());
  for (const auto& [file, bytes] : properties.value_file_uses) {
    AppendVarint(out, file);
    AppendVarint(out, bytes);
  }
  AppendVarint(out, properties.claims.size());
  for (const auto& [claim, entries] : properties.claims) {
    AppendVarint(out, claim);
    AppendVarint(out, entries);
  }
  AppendSized(out, properties.sample);
  return out;
}

std::optional<TableProperties> ParseProperties(std::string_view bytes, uint32_t version) {
  Decoder in(bytes);
  TableProperties properties;
  properties.range.begin = in.Sized();
  properties.range.end = in.Sized();
  for (const auto field : kCountedProperties) properties.*field = in.Varint();
  // Versions 1 and 2 have two estimates that are no longer used, and may end early.
  const bool is_old = version < 3;
  if (is_old) in.Fixed<Micros>();
  properties.compression = in.Fixed<Compression>();
  if (!is_old || !in.empty()) properties.replaced_keys = in.Varint();
  if (!is_old || !in.empty()) {
    if (is_old) in.Varint();
    for (uint64_t left = in.Varint(); left > 0 && in.ok(); --left) {
      const uint64_t file = in.Varint();
      properties.large_bytes += properties.value_file_uses.emplace_back(file, in.Varint()).second;
    }
  }
  for (uint64_t left = is_old ? 0 : in.Varint(); left > 0 && in.ok(); --left) {
    const ClaimId claim = in.Varint();
    properties.claims[claim] = in.Varint();
  }
  if (!is_old) properties.sample = in.Sized();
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

}  // namespace winnow
