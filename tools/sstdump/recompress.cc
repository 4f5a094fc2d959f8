// What a table would take under each codec, found by building it again into nothing.
#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/strings/str_format.h"
#include "db/compaction/run_writer.h"
#include "filter/table_filter.h"
#include "table/compression.h"
#include "table/table_builder.h"
#include "table/table_check.h"
#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/units.h"
#include "tools/sstdump/command.h"

namespace winnow::tools::sstdump {
namespace {

class DiscardingFile final : public WritableFile {
 public:
  absl::Status Append(std::string_view /*bytes*/) override { return absl::OkStatus(); }
  absl::Status Sync() override { return absl::OkStatus(); }
  void StartWriteBack(uint64_t /*offset*/, uint64_t /*bytes*/) override {}
};

// A ribbon's hints depend on the blocks, so it is built again. None for any other filter.
absl::StatusOr<FilterOptions> RibbonOf(const Table& table) {
  WINNOW_ASSIGN_OR_RETURN(const std::string block, table.ReadSection(Section::kFilter));
  const absl::StatusOr<TableFilterInfo> info = TableFilterInfo::Parse(block);
  if (!info.ok() || info->kind != TableFilterKind::kRibbon)
    return FilterOptions{.kind = FilterKind::kNone};
  return FilterOptions{.kind = FilterKind::kRibbon,
                       .bits_per_key = static_cast<double>(info->stored_columns),
                       .prefix = info->prefix};
}

// Other filters depend on neither the codec nor the block size, so they are only counted.
uint64_t UnchangedSectionBytes(const Table& table, bool rebuilds_filter) {
  uint64_t bytes = 0;
  for (const auto& [section, extent] : table.sections().items) {
    const bool rebuilt = section == Section::kRangeTombstones || section == Section::kIndex ||
                         section == Section::kProperties || section == Section::kSymbols ||
                         (section == Section::kFilter && rebuilds_filter);
    if (!rebuilt) bytes += extent.end - extent.begin;
  }
  return bytes;
}

// As a merge of the table would choose them.
std::shared_ptr<const SymbolCoder> SymbolsFor(const Table& table) {
  const TableRef tables[] = {{std::shared_ptr<const Table>(std::shared_ptr<void>(), &table)}};
  CompactionStream stream(MergeInput::Of(tables, {}, {}));
  return ChooseSymbols(stream, table.properties().keys, Tuning());
}

absl::StatusOr<uint64_t> RebuiltBytes(const Table& table, Compression codec, size_t block_bytes) {
  WINNOW_ASSIGN_OR_RETURN(const FilterOptions ribbon, RibbonOf(table));
  TableBuilder builder(std::make_unique<DiscardingFile>(), table.id(),
                       {.block_bytes = block_bytes,
                        .compression = codec,
                        .filter = ribbon,
                        .spare_ribbon_columns = 0,
                        .coder = CodesKeys(codec) ? SymbolsFor(table) : nullptr});
  absl::Status status;
  const auto add = [&](const Entry& entry) {
    if (status.ok()) status = InFile(table.path(), builder.Add(entry));
    return status.ok();
  };
  WINNOW_RETURN_IF_ERROR(VisitReadableEntries(
      table, "", add, [&](const TableDamage& damage) { status.Update(damage.error); }));
  WINNOW_RETURN_IF_ERROR(status);
  if (builder.key_count() == 0 && table.range_tombstones().empty()) return table.file_bytes();
  for (const RangeTombstone& tombstone : table.range_tombstones()) {
    builder.AddRangeTombstone(tombstone);
  }
  WINNOW_RETURN_IF_ERROR(builder.Finish());
  return builder.file_bytes() + UnchangedSectionBytes(table, ribbon.kind != FilterKind::kNone);
}

class Recompress final : public Command {
 public:
  using Command::Command;

  absl::Status Visit(const Table& table) override {
    const size_t block_bytes = request_.block_bytes.value_or(TableOptions{}.block_bytes);
    if (!request_.json) {
      PrintHeading(table);
      Stdout().Line("  now ", FormatSize(table.file_bytes()), " with ",
                    CompressionName(table.properties().compression), "; in blocks of ",
                    FormatSize(block_bytes), " it would take");
    }
    for (const Compression codec : request_.codecs) {
      WINNOW_ASSIGN_OR_RETURN(const uint64_t bytes, RebuiltBytes(table, codec, block_bytes));
      Json json;
      json.Bytes("file", table.path())
          .Field("compression", CompressionName(codec))
          .Field("block_size", block_bytes)
          .Field("bytes", bytes)
          .Field("file_bytes", table.file_bytes());
      Stdout().Line(request_.json ? json.Text()
                                  : absl::StrFormat(
                                        "  %-6s %11s %6.1f%%", ToAbsl(CompressionName(codec)),
                                        FormatSize(bytes), 100 * Ratio(bytes, table.file_bytes())));
    }
    return absl::OkStatus();
  }
};

}  // namespace

ExitCode RunRecompress(const Request& request) { return Recompress(request).Run(); }

}  // namespace winnow::tools::sstdump
