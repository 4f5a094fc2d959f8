#include "table/table.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "util/assert.h"
#include "util/prefetch.h"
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
    return ParseIndex(bytes, format_version_, sections_.data_end());
  };
  WINNOW_RETURN_IF_ERROR(load(Section::kRangeTombstones, ParseRangeTombstones, range_tombstones_));
  WINNOW_RETURN_IF_ERROR(load(Section::kIndex, parse_index, index_));
  const auto parse_properties = [this](std::string_view bytes) {
    return ParseProperties(bytes, format_version_);
  };
  return load(Section::kProperties, parse_properties, properties_);
}

absl::StatusOr<std::string> Table::ReadSection(Section section) const {
  const auto [offset, end] = sections_.Find(section);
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

absl::StatusOr<std::string_view> Table::ReadStoredBlocks(size_t first, size_t end,
                                                         Scratch& into) const {
  WINNOW_ASSERT(first < end && end <= index_.block_count());
  const std::span<char> stored = into.Take(index_.offsets[end] - index_.offsets[first]);
  WINNOW_RETURN_IF_ERROR(file_->ReadAt(index_.offsets[first], stored));
  return std::string_view(stored.data(), stored.size());
}

std::string_view Table::MappedBlock(size_t block) const {
  const std::string_view stored(mapping_.get() + index_.offsets[block],
                                mapping_.get() + index_.offsets[block + 1]);
  FetchLines(stored.data(), std::min<size_t>(stored.size(), 2048));
  return stored;
}

void Table::WillRead(size_t block) const {
  if (block == index_.block_count()) return;
  file_->WillRead(index_.offsets[block], index_.offsets[block + 1] - index_.offsets[block]);
}

absl::StatusOr<Table::CheckedBlock> Table::CheckDataBlock(size_t block,
                                                          std::string_view stored) const {
  const uint64_t offset = index_.offsets[block];
  const absl::StatusOr<PackedBytes> packed = CheckBlock(stored, id_.identity, offset);
  if (!packed.ok()) return BlockError(packed.status(), "data", offset);
  const std::optional<size_t> size = UncompressedSize(*packed);
  if (!size) return MalformedBlock(block);
  return CheckedBlock{*packed, *size};
}

absl::Status Table::MalformedBlock(size_t block) const {
  return BlockError(absl::DataLossError("malformed contents"), "data", index_.offsets[block]);
}

absl::Status Table::BlockError(const absl::Status& fault, std::string_view kind,
                               uint64_t offset) const {
  return InFile(
      path_, Reworded(fault, Cat(MessageOf(fault), " in the ", kind, " block at offset ", offset)));
}

}  // namespace winnow
