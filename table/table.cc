#include "table/table.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "util/status.h"

namespace winnow {

absl::StatusOr<Table> Table::Open(FileSystem& files, const Path& path) {
  Table table;
  table.path_ = path.text();
  WINNOW_ASSIGN_OR_RETURN(table.file_, files.OpenFile(path));
  WINNOW_RETURN_IF_ERROR(table.ReadEnds());
  WINNOW_RETURN_IF_ERROR(table.ReadSections());
  return table;
}

absl::StatusOr<std::shared_ptr<const Table>> Table::OpenShared(FileSystem& files,
                                                               const Path& path) {
  WINNOW_ASSIGN_OR_RETURN(Table table, Open(files, path));
  return std::make_shared<const Table>(std::move(table));
}

absl::Status Table::ReadEnds() {
  WINNOW_ASSIGN_OR_RETURN(const uint64_t size, file_->Size());
  std::string header(std::min(size, kFileHeaderBytes), '\0');
  std::string footer(std::min(size, kMostFooterBytes), '\0');
  WINNOW_RETURN_IF_ERROR(file_->ReadAt(0, header));
  WINNOW_RETURN_IF_ERROR(file_->ReadAt(size - footer.size(), footer));
  const std::string_view magic = FileMagic(FileType::kTable);
  if (!header.starts_with(magic) && !footer.ends_with(magic)) {
    return absl::InvalidArgumentError(
        Cat(path_, ": is not a Winnow table", size == 0 ? ": it is empty" : " (no magic number)"));
  }
  const absl::StatusOr<FileHeader> parsed = ParseFileHeader(FileType::kTable, header);
  if (!parsed.ok()) return InFile(path_, parsed.status());
  id_ = parsed->id;
  format_version_ = parsed->version;
  auto sections = ParseFooter(footer, format_version_, id_.identity, size);
  if (!sections.ok()) return InFile(path_, sections.status());
  sections_ = *std::move(sections);
  return absl::OkStatus();
}

absl::Status Table::ReadSections() {
  const auto load = [this](Section section, const auto& parse, auto& result) -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(const std::string bytes, ReadSection(section));
    auto parsed = parse(bytes);
    if (!parsed) {
      return BlockError(absl::DataLossError("malformed contents"), SectionName(section),
                        sections_.Find(section).begin);
    }
    result = *std::move(parsed);
    return absl::OkStatus();
  };
  const auto parse_index = [this](std::string_view bytes) {
    return ParseIndex(bytes, format_version_, {sections_.data_begin(), sections_.data_end()});
  };
  Symbols symbols;
  WINNOW_RETURN_IF_ERROR(load(Section::kSymbols, Symbols::Parse, symbols));
  if (symbols.count() > 0) symbols_ = std::make_unique<const Symbols>(symbols);
  WINNOW_RETURN_IF_ERROR(load(Section::kRangeTombstones, ParseRangeTombstones, range_tombstones_));
  WINNOW_RETURN_IF_ERROR(load(Section::kIndex, parse_index, index_));
  const auto parse_properties = [this](std::string_view bytes) {
    return ParseProperties(bytes, format_version_);
  };
  return load(Section::kProperties, parse_properties, properties_);
}

absl::StatusOr<std::string> Table::ReadSection(Section section) const {
  return ReadSectionAt(section, sections_.Find(section));
}

absl::Status Table::CheckSpareSymbols() const {
  return ReadSectionAt(Section::kSymbols, {kFileHeaderBytes, sections_.data_begin()}).status();
}

absl::StatusOr<std::string> Table::ReadSectionAt(Section section, BlockExtent extent) const {
  const auto [offset, end] = extent;
  std::string stored(end - offset, '\0');
  if (stored.empty()) return stored;
  WINNOW_RETURN_IF_ERROR(file_->ReadAt(offset, stored));
  absl::StatusOr<PackedBytes> block = CheckBlock(stored, id_.identity, offset);
  if (block.ok() && block->compression != Compression::kNone) {
    block = absl::UnimplementedError("a compression that needs a newer Winnow");
  }
  if (!block.ok()) return BlockError(block.status(), SectionName(section), offset);
  stored.resize(block->bytes.size());
  return stored;
}

void Table::WillRead(size_t first, size_t end) const {
  const BlockExtent extent = index_.Extent(first, end);
  if (first < end) file_->WillRead(extent.begin, extent.bytes());
}

absl::Status Table::DataBlockError(const absl::Status& fault, size_t block) const {
  return BlockError(fault, "data", index_.offsets[block]);
}

absl::Status Table::MalformedBlock(size_t block) const {
  return DataBlockError(absl::DataLossError("malformed contents"), block);
}

absl::Status Table::BlockError(const absl::Status& fault, std::string_view kind,
                               uint64_t offset) const {
  return InFile(
      path_, Reworded(fault, Cat(MessageOf(fault), " in the ", kind, " block at offset ", offset)));
}

}  // namespace winnow
