// Every block of a table, in file order.
#include "absl/strings/str_format.h"
#include "table/block_reader.h"
#include "tools/common/output.h"
#include "tools/sstdump/command.h"
#include "tools/sstdump/describe.h"

namespace winnow::sstdump {
namespace {

struct BlockFacts {
  Compression compression = Compression::kNone;
  size_t raw_bytes = 0;
  uint64_t entries = 0;
  std::string first_key = {};
};

absl::StatusOr<BlockFacts> Examine(const Table& table, size_t block, BlockReader& reader) {
  Scratch scratch;
  WINNOW_ASSIGN_OR_RETURN(const auto stored, table.ReadStoredBlocks(block, block + 1, scratch));
  WINNOW_ASSIGN_OR_RETURN(const auto checked, table.CheckDataBlock(block, stored));
  BlockFacts facts = {checked.packed.compression, checked.size};
  WINNOW_ASSIGN_OR_RETURN(const DataBlock data, reader.Read(table, block, /*cache=*/nullptr));
  EntryGroup decoded;
  for (size_t group = 0; group < data.group_count(); ++group) {
    if (!data.Decode(group, decoded)) return table.MalformedBlock(block);
    if (group == 0) facts.first_key = decoded.entries().front().key;
    facts.entries += decoded.entries().size();
  }
  return facts;
}

class Layout final : public Command {
 public:
  using Command::Command;

  absl::Status Visit(const Table& table) override {
    if (!request_.json) {
      PrintHeading(table);
      tools::Stdout().Line("    offset    bytes  part  codec       raw  entries  first key");
    }
    const auto parts = PartsOf(table);
    for (const Part& part : parts) {
      if (&part == &parts[kDataPart]) {
        PrintDataBlocks(table);
      } else if (part.bytes > 0) {
        const bool filter = part.name == SectionName(Section::kFilter);
        // The other parts were checked when the table was opened.
        Print(table, part, nullptr, filter ? StoredFilter::Read(table).status() : absl::OkStatus());
      }
    }
    return absl::OkStatus();
  }

 private:
  void PrintDataBlocks(const Table& table) {
    const std::span<const uint64_t> offsets = table.index().offsets;
    BlockReader reader;
    for (size_t block = 0; block + 1 < offsets.size() && tools::Stdout().good(); ++block) {
      const absl::StatusOr<BlockFacts> facts = Examine(table, block, reader);
      Print(table, {"data", offsets[block], offsets[block + 1] - offsets[block]},
            facts.ok() ? &*facts : nullptr, facts.status());
    }
  }

  void Print(const Table& table, const Part& part, const BlockFacts* facts,
             const absl::Status& status) {
    tools::Stdout().Line(request_.json ? AsJson(table, part, facts, status)
                                       : AsText(part, facts, status));
    faults_.Note(status);
  }

  std::string AsText(const Part& part, const BlockFacts* facts, const absl::Status& status) const {
    const std::string line =
        absl::StrFormat("%10d %8d  %s", part.offset, part.bytes, ToAbsl(part.name));
    if (facts == nullptr) return status.ok() ? line : line + "  UNREADABLE";
    return absl::StrFormat("%s  %-6s %8d %8d  %s", line,
                           ToAbsl(CompressionName(facts->compression)), facts->raw_bytes,
                           facts->entries, Abridged(facts->first_key, request_.hex, 27));
  }

  std::string AsJson(const Table& table, const Part& part, const BlockFacts* facts,
                     const absl::Status& status) const {
    tools::Json json;
    json.Bytes("file", table.path())
        .Field("part", part.name)
        .Field("offset", part.offset)
        .Field("bytes", part.bytes);
    if (!status.ok()) json.Field("error", MessageOf(status));
    if (facts != nullptr) {
      json.Field("compression", CompressionName(facts->compression))
          .Field("raw_bytes", facts->raw_bytes)
          .Field("entries", facts->entries)
          .Bytes("first_key", facts->first_key, request_.hex);
    }
    return json.Text();
  }
};

}  // namespace

std::unique_ptr<Command> MakeLayout(const Request& request, Faults& faults) {
  return std::make_unique<Layout>(request, faults);
}

}  // namespace winnow::sstdump
