// Any table, of any format version, is safe to open, check, read and salvage. One that passes
// its check reads the same forward, backward, by key and by salvage.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include <algorithm>
#include "table/table_builder.h"
#include "table/table_check.h"
#include "table/table_cursor.h"
#include "table/table_salvage.h"
#include "table/value_address.h"
#include "tests/fuzz/edit_bytes.h"
#include "tests/table/table_bytes.h"
#include "util/hash.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr FileId kTableId = {1, 2, 3};

void Require(bool condition) {
  if (!condition) std::abort();
}

class StringFile final : public WritableFile {
 public:
  explicit StringFile(std::string& bytes) : bytes_(bytes) {}
  absl::Status Append(std::string_view bytes) override {
    bytes_.append(bytes);
    return absl::OkStatus();
  }
  absl::Status Sync() override { return absl::OkStatus(); }
  void StartWriteBack(uint64_t, uint64_t) override {}

 private:
  std::string& bytes_;
};

// The table lasts until the next call.
absl::StatusOr<Table> OpenBytes(std::string_view bytes) {
  static const int file = memfd_create("table", 0);
  Require(pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes) &&
          ftruncate(file, std::ssize(bytes)) == 0);
  return Table::Open(*PosixFileSystem(), Cat("/proc/self/fd/", file));
}

struct TableParts {
  std::vector<std::string> blocks;  // Not compressed; or the heads of cells.
  std::vector<std::string> values;  // Of cells, as they are stored after their checks.
  std::vector<std::string> limits;
  int segment_bits = 0;
  std::vector<std::pair<Section, std::string>> sections;
};

// Its blocks are cells, or under zstd whole ones.
TableParts ValidParts(Compression compression) {
  std::string bytes;
  FilterOptions filter = {.prefix = PrefixRule::FixedLength(4)};
  filter.range_bits_per_key = 12;
  TableBuilder builder(
      std::make_unique<StringFile>(bytes), kTableId,
      {.block_bytes = 200,
       .compression = compression,
       .filter = filter,
       .coder = SymbolCoder::Train({{"key10", "key11key12key13"}, {"key2"}, {"key3"}})});
  for (uint64_t i = 0; i < 72; ++i) {
    const auto kind = static_cast<EntryKind>(i % 3);
    const std::string key = Cat("key", 10 + i / 3);
    Require(
        builder.Add({key, i % 3 == 0 ? "" : "value", 99 - i, kind, i % 3 == 2 ? 5 : kNever}).ok());
  }
  const std::string address = ValueAddress{1, kFileHeaderBytes, 5000}.Encode();
  Require(builder.Add({"large", address, 8, EntryKind::kLargePut}).ok());
  Require(builder.Add({"large", address, 7, EntryKind::kExpiringLargePut, 5}).ok());
  builder.AddRangeTombstone({{"a", "key2"}, 50});
  Require(builder.Finish().ok());

  const Table table = OpenBytes(bytes).value();
  const TableIndex& index = table.index();
  Require(!index.has_cells || (table.symbols() != nullptr && index.segment_bits > 0));
  TableParts parts;
  parts.segment_bits = index.segment_bits;
  Scratch scratch;
  for (size_t i = 0; i < index.block_count; ++i) {
    const std::string stored = bytes.substr(index.offsets[i], index.Extent(i, i + 1).bytes());
    if (index.has_cells) {
      const size_t head_bytes = Cell::StoredHeadBytes(stored);
      parts.blocks.push_back(stored.substr(kCellCheckBytes, head_bytes - kCellCheckBytes));
      parts.values.push_back(stored.substr(std::min(head_bytes + kCellCheckBytes, stored.size())));
    } else {
      const PackedBytes packed = CheckBlock(stored, kTableId.identity, index.offsets[i]).value();
      parts.blocks.emplace_back(Uncompressed(packed, scratch).value());
    }
    parts.limits.push_back(index.limits.key(index.SegmentOf(i)));
  }
  for (const SectionDirectory::Item& item : table.sections().items) {
    parts.sections.emplace_back(item.section, table.ReadSection(item.section).value());
  }
  return parts;
}

// Edits the one part that the input chooses, and then computes the checksums over it.
std::string MakeTable(Decoder input) {
  static const TableParts whole = ValidParts(Compression::kZstd);
  static const TableParts cells = ValidParts(Compression::kLz4);
  const auto compression = static_cast<Compression>(input.Fixed<uint8_t>() % 4);
  const uint32_t layout = 1 + input.Fixed<uint8_t>() % (2 * kFormatVersion);
  const uint32_t version = std::min(layout, kFormatVersion);
  const bool has_cells = layout > kFormatVersion;
  const TableParts& valid = has_cells ? cells : whole;
  int parts_before_choice = input.Fixed<uint8_t>() % 40;
  const auto part = [&](std::string_view bytes) {
    return parts_before_choice-- == 0 ? test::EditedBytes({std::string(bytes)}, input)
                                      : std::string(bytes);
  };
  std::string file = part(EncodeFileHeader(FileType::kTable, kTableId, version));
  file.resize(kFileHeaderBytes - 8);
  AppendFixed(file, Checksum(file));
  TableIndexBuilder index;
  std::vector<uint64_t> sizes;
  Scratch scratch;
  for (const auto& [section, bytes] : valid.sections) {
    if (section != Section::kSymbols) continue;
    AppendSection(file, section, part(bytes), kTableId.identity, file.size());
  }
  for (size_t i = 0; i < valid.blocks.size(); ++i) {
    const std::string raw = part(valid.blocks[i]);
    const size_t offset = file.size();
    if (has_cells) {
      for (const std::string& bytes : {raw, part(valid.values[i])}) {
        if (!bytes.empty()) AppendFixed(file, CellCheck(bytes, kTableId.identity + file.size()));
        file += bytes;
      }
    } else {
      const PackedBytes packed = Compress(compression, raw, scratch);
      const std::string stored = part(packed.bytes);
      AppendBlockTrailer(file += stored, {packed.compression, stored}, kTableId.identity, offset);
    }
    index.Add(sizes.emplace_back(file.size() - offset), valid.limits[i], std::nullopt);
  }
  const std::string index_bytes =
      version == 1   ? test::Version1Index(valid.limits, sizes)
      : version == 2 ? test::Version2Index(index)
                     : index.Finish(has_cells ? std::optional(valid.segment_bits) : std::nullopt);
  std::string directory;
  const auto add_section = [&](Section section, std::string_view bytes) {
    if (version > 1) AppendFixed(directory, section);
    AppendFixed<uint64_t>(directory, file.size());
    AppendSection(file, section, part(bytes), kTableId.identity, file.size());
  };
  for (const auto& [section, bytes] : valid.sections) {
    add_section(section, section == Section::kIndex ? index_bytes : bytes);
  }
  if (version > 1) {
    add_section(Section{0xfe}, "from a later version");
    AppendFixed(directory, static_cast<uint8_t>(valid.sections.size() + 1));
  }
  directory = part(directory);
  AppendFixed(directory, Checksum(directory, kTableId.identity + file.size()));
  return part(Cat(file, directory, FileMagic(FileType::kTable)));
}

void ReadTable(Table opened, uint64_t salvaged) {
  opened.Map(Inheritance::kNone);
  const TableRef run[] = {{std::make_shared<const Table>(std::move(opened))}};
  const Table& table = *run[0].table;
  const absl::StatusOr<TableCheck> check = CheckTable(table);
  const bool sound = check.ok() && check->damage.empty();
  TableCursor cursor(run);
  TableCursor seeker(run);
  BlockReader reader;
  uint64_t forward = 0;
  for (cursor.Seek({}); cursor.Valid(); cursor.Next()) {
    const Entry& entry = cursor.entry();
    Entry found;
    const auto place = BlockReader::Place::Of(table, entry.key, forward % 8);
    const absl::StatusOr<Match> match = reader.Find(table, place, entry.key, entry.sequence, found);
    Require(!sound || (match.value() == Match::kFound && found.value == entry.value));
    if (forward++ % 16 != 0) continue;
    seeker.SeekBefore(entry.key);
    Require(!sound || !seeker.Valid() || seeker.entry().key < entry.key);
    seeker.Seek(entry.key);
    Require(!sound || (seeker.Valid() && seeker.entry().key == entry.key));
  }
  uint64_t backward = 0;
  for (cursor.SeekBefore(std::nullopt); cursor.Valid(); cursor.Prev()) ++backward;
  if (!sound) return;
  Require(forward == check->entries && backward == forward);
  Require(table.id().identity != kTableId.identity || salvaged == forward);
}

}  // namespace
}  // namespace winnow

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes =
      winnow::MakeTable(winnow::Decoder({reinterpret_cast<const char*>(data), size}));
  uint64_t salvaged = 0;
  winnow::SalvageTable(bytes, winnow::kTableId.identity, {"", "\xff"}, [&](const winnow::Entry&) {
    ++salvaged;
    return absl::OkStatus();
  }).IgnoreError();
  if (auto table = winnow::OpenBytes(bytes); table.ok()) {
    winnow::ReadTable(*std::move(table), salvaged);
  }
  return 0;
}
