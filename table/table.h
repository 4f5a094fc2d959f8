#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "table/file_header.h"
#include "table/symbols.h"
#include "table/table_format.h"
#include "table/table_index.h"
#include "util/file_system.h"

namespace winnow {

// An open SSTable. Its index, properties and range tombstones are in memory; its data blocks and
// filter are read on request. Immutable and thread-safe. Every error names the file.
class Table {
 public:
  // InvalidArgument if the file is not a table at all, DataLoss if it is a damaged one, and
  // Unimplemented if a newer Winnow wrote it.
  static absl::StatusOr<Table> Open(FileSystem& files, const Path& path);
  static absl::StatusOr<std::shared_ptr<const Table>> OpenShared(FileSystem& files,
                                                                 const Path& path);

  // Before the table is shared. If the file cannot be mapped, it is read as before.
  void Map(Inheritance inheritance) { mapping_ = file_->Map(sections_.data_end(), inheritance); }
  // Null if it is not mapped. See util/mapping.h for how it may be read.
  const char* mapping() const { return mapping_.get(); }

  const std::string& path() const { return path_; }
  const FileId& id() const { return id_; }
  uint32_t format_version() const { return format_version_; }
  uint64_t file_bytes() const { return sections_.footer.end; }
  // With those of its large values.
  uint64_t data_bytes() const { return file_bytes() + properties_.large_bytes; }
  const SectionDirectory& sections() const { return sections_; }
  const TableProperties& properties() const { return properties_; }
  const KeyRange& range() const { return properties_.range; }
  const TableIndex& index() const { return index_; }
  // That of the index and the symbols.
  size_t memory_bytes() const { return index_.memory_bytes() + (symbols_ ? sizeof(Symbols) : 0); }
  // Null if its cells are not coded.
  const Symbols* symbols() const { return symbols_.get(); }
  const std::vector<RangeTombstone>& range_tombstones() const { return range_tombstones_; }
  const ReadableFile& file() const { return *file_; }

  // A section's contents, checked; empty if the table has no such section.
  absl::StatusOr<std::string> ReadSection(Section section) const;

  // Of the symbols before the data, which nothing but a salvage uses.
  absl::Status CheckSpareSymbols() const;

  // A hint to start reading the blocks in [first, end) from the disk.
  void WillRead(size_t first, size_t end) const;

  // Says where `fault` was found.
  absl::Status DataBlockError(const absl::Status& fault, size_t block) const;
  // DataLoss for a data block whose checksum is right, but whose bytes make no sense.
  absl::Status MalformedBlock(size_t block) const;

 private:
  Table() = default;

  absl::Status ReadEnds();
  absl::Status ReadSections();
  absl::StatusOr<std::string> ReadSectionAt(Section section, BlockExtent extent) const;
  absl::Status BlockError(const absl::Status& fault, std::string_view kind, uint64_t offset) const;

  std::unique_ptr<ReadableFile> file_;
  std::shared_ptr<const char> mapping_;
  std::unique_ptr<const Symbols> symbols_;
  FileId id_;
  TableIndex index_;
  TableProperties properties_;
  uint32_t format_version_ = 0;
  SectionDirectory sections_;
  std::vector<RangeTombstone> range_tombstones_;
  std::string path_;
};

}  // namespace winnow
