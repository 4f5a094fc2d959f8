#include "tools/sstdump/describe.h"

#include <utility>
#include <vector>

#include "tools/common/text.h"
#include "tools/common/units.h"

namespace winnow::tools::sstdump {
namespace {

std::string_view KindName(EntryKind kind) {
  if (kind == EntryKind::kRangeDelete) return "delete-range";
  return kind == EntryKind::kDelete ? "delete" : "put";
}

}  // namespace

// The middle goes, since keys such as URLs differ at their ends.
std::string Abridged(std::string_view bytes, bool hex, size_t columns) {
  std::string text = ShowBytes(bytes, hex);
  std::vector<size_t> starts;
  for (size_t at = 0; at < text.size(); ++at) {
    if ((text[at] & 0xc0) != 0x80) starts.push_back(at);
  }
  if (starts.size() <= columns) return text;
  const size_t head = (columns - 3) / 2;
  const size_t tail = columns - 3 - head;
  return Cat(text.substr(0, starts[head]), "...", text.substr(starts[starts.size() - tail]));
}

std::string_view LastOf(const KeyRange& range) {
  return {range.end.data(), range.end.size() - (EndsAtKey(range) ? 1 : 0)};
}

std::string RangeText(const KeyRange& range, bool hex) {
  constexpr size_t kColumns = 200;
  return Cat("from ", Abridged(range.begin, hex, kColumns),
             EndsAtKey(range) ? " through " : " up to ", Abridged(LastOf(range), hex, kColumns));
}

std::string EntryText(const Entry& entry, bool hex) {
  std::string text = Cat(ShowBytes(entry.key, hex), "\t", entry.sequence, "\t",
                         KindName(entry.kind), "\t", ShowBytes(entry.value, hex));
  if (entry.expiry != kNever) text += Cat("\t", FormatUtc(absl::FromUnixMicros(entry.expiry)));
  if (entry.claim != 0) text += Cat("\tclaim ", entry.claim);
  return text;
}

void AddEntryFields(const WholeEntry& entry, bool hex, Json& json) {
  json.Bytes("key", entry.key, hex)
      .Field("sequence", entry.sequence)
      .Field("kind", KindName(entry.kind));
  if (entry.kind != EntryKind::kDelete) {
    json.Bytes(entry.kind == EntryKind::kRangeDelete ? "end" : "value", entry.value, hex);
  }
  if (!entry.value_file.empty()) json.Field("value_file", entry.value_file);
  if (entry.claim != 0) json.Field("claim", entry.claim);
  if (entry.expiry != kNever) json.Field("expiry", FormatUtc(absl::FromUnixMicros(entry.expiry)));
}

Entry AsEntry(const RangeTombstone& tombstone) {
  return {tombstone.range.begin, tombstone.range.end, tombstone.sequence, EntryKind::kRangeDelete};
}

std::vector<Part> PartsOf(const Table& table) {
  const SectionDirectory& sections = table.sections();
  const auto part = [&sections](std::string name, Section section) {
    const BlockExtent extent = sections.Find(section);
    return Part{std::move(name), extent.begin, extent.bytes(), section};
  };
  std::vector<Part> parts = {
      {"header", 0, kFileHeaderBytes},
      {"data", sections.data_begin(), sections.data_end() - sections.data_begin()},
      part("range tombstones", Section::kRangeTombstones),
      part("filter", Section::kFilter),
      part("index", Section::kIndex),
      part("properties", Section::kProperties),
      {"footer", sections.footer.begin, sections.footer.bytes()}};
  if (table.symbols() != nullptr) {
    parts.push_back(
        {kSpareSymbolsPart, kFileHeaderBytes, sections.data_begin() - kFileHeaderBytes});
    parts.push_back(part("symbols", Section::kSymbols));
  }
  for (const SectionDirectory::Item& item : sections.items) {
    if (item.section < Section::kFirstOptional) continue;
    parts.push_back(part(SectionName(item.section), item.section));
  }
  return parts;
}

absl::StatusOr<std::optional<StoredFilter>> StoredFilter::Read(const Table& table) {
  WINNOW_ASSIGN_OR_RETURN(std::string block, table.ReadSection(Section::kFilter));
  if (block.empty()) return std::nullopt;
  const absl::StatusOr<TableFilterInfo> info = TableFilterInfo::Parse(block);
  if (!info.ok()) return InFile(table.path(), info.status());
  return StoredFilter{std::move(block), *info};
}

absl::StatusOr<std::optional<StoredRangeFilter>> StoredRangeFilter::Read(const Table& table) {
  WINNOW_ASSIGN_OR_RETURN(const std::string block, table.ReadSection(Section::kRangeFilter));
  if (block.empty()) return std::nullopt;
  const absl::Status status = RangeFilter::Load(block).status();
  if (!status.ok()) return InFile(table.path(), status);
  WINNOW_ASSIGN_OR_RETURN(const RangeFilterInfo info, RangeFilterInfo::Parse(block));
  return StoredRangeFilter{block.size(), info};
}

}  // namespace winnow::tools::sstdump
