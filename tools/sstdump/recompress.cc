// What a table would take under each codec, found by building it again into nothing.
#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/strings/str_format.h"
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

// Filters depend on neither the codec nor the block size, so they are counted and not built again.
uint64_t UnchangedSectionBytes(const Table& table) {
  uint64_t bytes = 0;
  for (const auto& [section, extent] : table.sections().items) {
    const bool rebuilt = section == Section::kRangeTombstones || section == Section::kIndex ||
                         section == Section::kProperties;
    if (!rebuilt) bytes += extent.end - extent.begin;
  }
  return bytes;
}

absl::StatusOr<uint64_t> RebuiltBytes(const Table& table, Compression codec, size_t block_bytes) {
  TableBuilder builder(
      std::make_unique<DiscardingFile>(), table.id(),
      {.block_bytes = block_bytes, .compression = codec, .filter = {.kind = FilterKind::kNone}});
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
  return builder.file_bytes() + UnchangedSectionBytes(table);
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
