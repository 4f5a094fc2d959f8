// `winnow filter`, and those of its commands that change nothing.
#include <algorithm>

#include "absl/strings/str_format.h"
#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/filter/filter_input.h"
#include "tools/winnow/filter/filter_output.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {
namespace {

// Published sizes of Bloom filters are in powers of 1000, so this gives both kinds of unit.
std::string FormatSizeBothWays(uint64_t bytes) {
  if (bytes < 1000) return FormatSize(bytes);
  double value = static_cast<double>(bytes) / 1000;
  const char* prefix = "kMGTP";
  for (; value >= 999.5; value /= 1000) ++prefix;
  return absl::StrFormat("%.3g %cB (%s)", value, *prefix, FormatSize(bytes));
}

absl::StatusOr<ExitCode> RunFilterSize(const FilterFlags& flags) {
  const BloomLayout layout = flags.kind == "bloom" ? BloomLayout::kClassic : BloomLayout::kBlocked;
  WINNOW_ASSIGN_OR_RETURN(const BloomSize size, BloomSizeFor(*flags.items, flags.rate, layout));
  const double rate = BloomFalsePositiveRate(size, *flags.items, layout);
  const double bits_per_item = Ratio(size.bits, std::max<uint64_t>(*flags.items, 1));
  if (flags.json) {
    Json json;
    json.Field("kind", flags.kind).Field("items", *flags.items);
    json.Field("false_positive_rate", rate).Field("memory_bytes", size.bytes());
    json.Field("bits", size.bits).Field("bits_per_item", bits_per_item);
    json.Field("probes", size.probes).Print();
  } else {
    Stdout().Line("memory               ", FormatSizeBothWays(size.bytes()));
    Stdout().Line("bits                 ", FormatCount(size.bits));
    Stdout().Line("bits per item        ", absl::StrFormat("%.2f", bits_per_item));
    Stdout().Line("probes               ", size.probes);
    Stdout().Line("false-positive rate  ", FormatPercent(rate));
  }
  return ExitCode::kSuccess;
}

absl::StatusOr<ExitCode> RunFilterInfo(const FilterFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const AnyFilter filter, LoadFilter(flags.path));
  PrintFilterInfo(flags.path, filter, flags.json);
  return ExitCode::kSuccess;
}

absl::StatusOr<ExitCode> RunFilterQuery(const FilterFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const AnyFilter filter, LoadFilter(flags.path));
  // Before any wait for input, so that a slow stream is answered line by line.
  WINNOW_ASSIGN_OR_RETURN(const auto items,
                          RowFile::Open("-", flags.read, [] { return Stdout().Flush(); }));
  bool printed = false;
  WINNOW_RETURN_IF_ERROR(ForEachItem(*items, "", [&](const Row& row) {
    if (std::visit([&](auto& kind) { return kind.MayContain(row.key); }, filter) != flags.absent) {
      EchoLine(row.source.text, flags.json);
      printed = true;
    }
    return absl::OkStatus();
  }));
  return printed ? ExitCode::kSuccess : ExitCode::kAbsent;
}

}  // namespace

void AddFilterCommands(Command& program) {
  Command filter = program.AddCommand("filter", "Size, build, query and combine filter files");
  filter.Examples({"winnow filter build words.filter < words.txt",
                   "winnow filter query words.filter --absent < essay-words.txt"});

  Command size = filter.AddCommand("size", "Show how large a Bloom filter must be");
  FilterFlags& size_flags = BindAction(size, RunFilterSize);
  AddItemsFlag(size, &size_flags.items, "How many items it is to hold");
  size.Require("--items");
  AddRateFlag(size, &size_flags.rate);
  size.Choice("--kind KIND", &size_flags.kind, {"bloom", "blocked"}, "bloom (default) or blocked");
  size.Flag("--json", &size_flags.json, "Print the result as JSON");
  size.Examples({"winnow filter size --items 1e9 --fp 0.01"});

  AddFilterWriteCommands(filter);

  Command query = filter.AddCommand("query", "Print each input line that may be present");
  FilterFlags& query_flags = BindAction(query, RunFilterQuery);
  query.Add("FILE", &query_flags.path, "The filter");
  query.Flag("--absent", &query_flags.absent, "Print the lines that are certainly absent");
  AddLineFlags(query, &query_flags.read);
  query.Flag("--json", &query_flags.json, "Print each line as JSON");
  query.Examples({"winnow filter query blocklist.filter < visited.txt",
                  "echo teh | winnow filter query words.filter || echo misspelt"});

  Command info = filter.AddCommand("info", "Show a filter's kind, size, fill and rate");
  FilterFlags& info_flags = BindAction(info, RunFilterInfo);
  info.Add("FILE", &info_flags.path, "The filter");
  info.Flag("--json", &info_flags.json, "Print the result as JSON");
  info.Examples({"winnow filter info seen.filter"});
}

}  // namespace winnow::tools
