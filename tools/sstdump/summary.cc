// What a table holds, told from its properties: no data block is read.
#include <cmath>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "table/prefix_rule.h"
#include "tools/common/output.h"
#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/sstdump/command.h"
#include "tools/sstdump/describe.h"

namespace winnow::tools::sstdump {
namespace {

// Of the data blocks: their size before compression over their size in the file.
double CompressionRatio(const Table& table) {
  const TableIndex& index = table.index();
  const uint64_t stored = PartsOf(table)[kDataPart].bytes -
                          (index.has_cells ? 0 : kBlockTrailerBytes * index.block_count);
  return stored == 0 ? 1 : Ratio(table.properties().uncompressed_data_bytes, stored);
}

template <typename... Pieces>
void PrintField(std::string_view name, const Pieces&... pieces) {
  Stdout().Line(absl::StrFormat("  %-13s", ToAbsl(name)), pieces...);
}

void PrintByteBars(const Table& table) {
  constexpr double kFullBar = 40;
  Stdout().Line();
  uint64_t rest = table.file_bytes();
  const auto print = [&table](std::string_view name, uint64_t bytes) {
    const double share = Ratio(bytes, table.file_bytes());
    const std::string bar(static_cast<size_t>(std::lround(share * kFullBar)), '#');
    Stdout().Line(
        absl::StrFormat("  %-17s%10s %5.1f%%", ToAbsl(name), FormatSize(bytes), 100 * share),
        bar.empty() ? "" : "  ", bar);
  };
  const auto parts = PartsOf(table);
  for (const Part& part : std::span(parts).subspan(kDataPart)) {
    const bool has_bar = &part < &parts[kDataPart + 4] || part.section == Section::kRangeFilter;
    if (!has_bar) continue;
    if (part.bytes > 0) print(part.name, part.bytes);
    rest -= part.bytes;
  }
  print("other", rest);
}

void PrintOtherProperties(const Table& table) {
  const TableProperties& properties = table.properties();
  PrintField("key bytes", FormatCount(properties.key_bytes));
  PrintField("value bytes", FormatCount(properties.value_bytes));
  PrintField("block bytes", FormatCount(properties.uncompressed_data_bytes), " before compression");
  PrintField("index memory", FormatSize(table.memory_bytes()));
  PrintField("segments", FormatCount(table.index().segment_count()));
  PrintField("symbols", table.symbols() != nullptr ? table.symbols()->count() : 0);
  PrintField("format", "version ", table.format_version());
  PrintField("file number", table.id().number);
  PrintField("identity", absl::Hex(table.id().identity, absl::kZeroPad16));
  PrintField("store", absl::Hex(table.id().store, absl::kZeroPad16));
}

class Summary final : public Command {
 public:
  using Command::Command;

  absl::Status Visit(const Table& table) override {
    const absl::StatusOr<std::optional<StoredFilter>> read = StoredFilter::Read(table);
    const StoredFilter* filter = read.ok() && *read ? &**read : nullptr;
    const std::string filter_text = filter ? filter->Describe() : read.ok() ? "none" : "unreadable";
    if (request_.json) {
      PrintJson(table, filter_text);
    } else if (brief()) {
      PrintRow(table, filter_text);
    } else {
      PrintFull(table, filter_text, filter);
    }
    ++tables_;
    bytes_ += table.file_bytes();
    entries_ += table.properties().entries;
    return read.status();
  }

  void Finish() override {
    if (request_.json || tables_ < 2) return;
    Stdout().Line("\n", CountOf(tables_, "table"), ", ", CountOf(entries_, "entry", "entries"),
                  ", ", FormatSize(bytes_));
  }

 private:
  bool brief() const { return request_.paths.size() > 1 && !request_.show_properties; }

  void PrintFull(const Table& table, std::string_view filter_text, const StoredFilter* filter) {
    const TableProperties& properties = table.properties();
    PrintHeading(table);
    PrintField("from", Abridged(table.range().begin, request_.hex, 65));
    PrintField(EndsAtKey(table.range()) ? "through" : "up to",
               Abridged(LastOf(table.range()), request_.hex, 65));
    PrintField("entries", FormatCount(properties.entries), " of ", CountOf(properties.keys, "key"),
               "; ", FormatCount(properties.expiring_entries), " with an expiry");
    PrintField("tombstones", CountOf(properties.deletes, "key"), " and ",
               CountOf(table.range_tombstones().size(), "range"));
    PrintField("sequences", properties.smallest_sequence, " to ", properties.largest_sequence);
    PrintField("size", FormatSize(table.file_bytes()), ", with ",
               CountOf(table.index().block_count, table.index().has_cells ? "cell" : "data block"));
    PrintField("compression", CompressionName(properties.compression),
               absl::StrFormat(", %.2f to 1", CompressionRatio(table)));
    if (properties.large_bytes > 0) {
      PrintField("large values", FormatSize(properties.large_bytes), " in ",
                 CountOf(properties.value_file_uses.size(), "value file"));
    }
    PrintField("filter", filter_text);
    if (filter != nullptr && filter->info.prefix.kind != PrefixRule::Kind::kNone) {
      PrintField("prefixes", Printable(DescribePrefixRule(filter->info.prefix)));
    }
    if (request_.show_properties) PrintOtherProperties(table);
    PrintByteBars(table);
  }

  void PrintRow(const Table& table, std::string_view filter_text) {
    const std::string folder = ParentDirectory(table.path());
    if (folder != folder_) {
      Stdout().Line(folder_.empty() ? "" : "\n", Printable(folder));
      Stdout().Line("  table          entries       size  filter  from              to");
      folder_ = folder;
    }
    const std::string name = table.path().substr(table.path().rfind('/') + 1);
    Stdout().Line(absl::StrFormat("  %-10s %11s %10s  %-6s  %-16s  %s", Printable(name),
                                  FormatCount(table.properties().entries),
                                  FormatSize(table.file_bytes()),
                                  ToAbsl(filter_text.substr(0, filter_text.find(','))),
                                  Abridged(table.range().begin, request_.hex, 16),
                                  Abridged(LastOf(table.range()), request_.hex, 16)));
  }

  void PrintJson(const Table& table, std::string_view filter_text) const {
    const TableProperties& properties = table.properties();
    Json json;
    json.Bytes("file", table.path())
        .Bytes("begin", table.range().begin, request_.hex)
        .Bytes("end", table.range().end, request_.hex)
        .Field("entries", properties.entries)
        .Field("keys", properties.keys)
        .Field("deletes", properties.deletes)
        .Field("range_tombstones", table.range_tombstones().size())
        .Field("expiring_entries", properties.expiring_entries)
        .Field("smallest_sequence", properties.smallest_sequence)
        .Field("largest_sequence", properties.largest_sequence)
        .Field("key_bytes", properties.key_bytes)
        .Field("value_bytes", properties.value_bytes)
        .Field("large_value_bytes", properties.large_bytes)
        .Field("value_files", properties.value_file_uses.size())
        .Field("data_blocks", table.index().block_count)
        .Field("layout", table.index().has_cells ? "cell" : "whole")
        .Field("segments", table.index().segment_count())
        .Field("symbols", table.symbols() != nullptr ? table.symbols()->count() : 0)
        .Field("compression", CompressionName(properties.compression))
        .Field("compression_ratio", CompressionRatio(table))
        .Field("filter", filter_text)
        .Field("format_version", table.format_version())
        .Field("file_bytes", table.file_bytes());
    for (const Part& part : PartsOf(table)) {
      json.Field(Cat(absl::StrReplaceAll(part.name, {{" ", "_"}}), "_bytes"), part.bytes);
    }
    json.Print();
  }

  std::string folder_;  // Of the last row.
  uint64_t tables_ = 0;
  uint64_t bytes_ = 0;
  uint64_t entries_ = 0;
};

}  // namespace

ExitCode RunSummary(const Request& request) { return Summary(request).Run(); }

}  // namespace winnow::tools::sstdump
