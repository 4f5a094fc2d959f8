// Every block of a table, in file order.
#include <algorithm>
#include <vector>

#include "absl/strings/str_format.h"
#include "table/block_reader.h"
#include "tools/common/output.h"
#include "tools/sstdump/command.h"
#include "tools/sstdump/describe.h"

namespace winnow::tools::sstdump {
namespace {

struct BlockFacts {
  Compression compression = Compression::kNone;
  size_t raw_bytes = 0;
  uint64_t entries = 0;
  std::string first_key = {};
};

absl::StatusOr<BlockFacts> Examine(const Table& table, size_t block, BlockReader& reader) {
  WINNOW_ASSIGN_OR_RETURN(const Block data, reader.Read(table, block));
  BlockFacts facts = {reader.compression(), data.size_bytes()};
  EntryGroup decoded;
  for (size_t group = 0; group < data.group_count(); ++group) {
    if (!data.Decode(group, decoded)) return table.MalformedBlock(block);
    if (group == 0) facts.first_key = decoded.entries().front().key;
    facts.entries += decoded.entries().size();
  }
  return facts;
}

// Opening the table has checked all but its filters and the sections that it does not know.
absl::Status Check(const Table& table, const Part& part) {
  if (part.name == kSpareSymbolsPart) return table.CheckSpareSymbols();
  if (part.section == Section::kFilter) return StoredFilter::Read(table).status();
  if (part.section == Section::kRangeFilter) return StoredRangeFilter::Read(table).status();
  if (!part.section || IsKnownSection(*part.section)) return absl::OkStatus();
  return table.ReadSection(*part.section).status();
}

class Layout final : public Command {
 public:
  using Command::Command;

  absl::Status Visit(const Table& table) override {
    if (!request_.json) {
      PrintHeading(table);
      Stdout().Line("    offset    bytes  part  codec       raw  entries  first key");
    }
    std::vector<Part> parts = PartsOf(table);
    std::ranges::stable_sort(parts, {}, &Part::offset);
    for (const Part& part : parts) {
      if (part.name == "data") {
        PrintDataBlocks(table);
      } else if (part.bytes > 0) {
        Print(table, part, nullptr, Check(table, part));
      }
    }
    return absl::OkStatus();
  }

 private:
  void PrintDataBlocks(const Table& table) {
    const PackedOffsets& offsets = table.index().offsets;
    BlockReader reader;
    for (size_t block = 0; block < table.index().block_count && Stdout().good(); ++block) {
      const absl::StatusOr<BlockFacts> facts = Examine(table, block, reader);
      Print(table, {"data", offsets[block], offsets[block + 1] - offsets[block]},
            facts.ok() ? &*facts : nullptr, facts.status());
    }
  }

  void Print(const Table& table, const Part& part, const BlockFacts* facts,
             const absl::Status& status) {
    std::string text = absl::StrFormat("%10d %8d  %s", part.offset, part.bytes, part.name);
    Json json;
    json.Bytes("file", table.path())
        .Field("part", part.name)
        .Field("offset", part.offset)
        .Field("bytes", part.bytes);
    if (!status.ok()) {
      text += "  UNREADABLE";
      json.Field("error", MessageOf(status));
    } else if (facts != nullptr) {
      const std::string_view codec = CompressionName(facts->compression);
      absl::StrAppendFormat(&text, "  %-6s %8d %8d  %s", ToAbsl(codec), facts->raw_bytes,
                            facts->entries, Abridged(facts->first_key, request_.hex, 27));
      json.Field("compression", codec)
          .Field("raw_bytes", facts->raw_bytes)
          .Field("layout", table.index().has_cells ? "cell" : "whole")
          .Field("entries", facts->entries)
          .Bytes("first_key", facts->first_key, request_.hex);
    }
    Stdout().Line(request_.json ? json.Text() : text);
    Note(status);
  }
};

}  // namespace

ExitCode RunLayout(const Request& request) { return Layout(request).Run(); }

}  // namespace winnow::tools::sstdump
