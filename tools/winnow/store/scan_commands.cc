#include <algorithm>
#include <limits>

#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/progress.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/rows/row_writer.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {
namespace {

struct ScanFlags : StoreFlags {
  RangeFlags range;
  bool keys_only = false;
  bool estimate = false;
  uint64_t limit = std::numeric_limits<uint64_t>::max();
  bool reverse = false;
  std::optional<Format> format;
  bool spreadsheet = false;
  bool is_dump = false;
};

absl::StatusOr<RowWriteOptions> WriteOptionsOf(const ScanFlags& flags) {
  using enum Format;
  const Format format = flags.format.value_or(flags.json          ? kJsonLines
                                              : flags.spreadsheet ? kCsv
                                                                  : kTsv);
  if ((flags.json && format != kJsonLines) || (flags.spreadsheet && format != kCsv)) {
    return BadInput("--json means --format jsonl, and --spreadsheet means csv");
  }
  return RowWriteOptions{.format = format,
                         .hex = flags.hex,
                         .spreadsheet = flags.spreadsheet,
                         .keys_only = flags.keys_only};
}

absl::StatusOr<ExitCode> RunScan(const ScanFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(IteratorOptions range, flags.range.Decode(flags.hex));
  range.keys_only = flags.keys_only;
  WINNOW_ASSIGN_OR_RETURN(const RowWriteOptions options, WriteOptionsOf(flags));
  WINNOW_ASSIGN_OR_RETURN(const OpenedSet opened, flags.OpenSet(Access::kRead));
  // Without the mark, Excel takes UTF-8 for a legacy code page.
  if (options.spreadsheet) Stdout().Write(kByteOrderMark);

  Progress progress("writing", std::nullopt, "rows");
  // `load` takes a long item only into a set, so a dump of the store has it as it is stored.
  const std::unique_ptr<Iterator> rows =
      flags.is_dump && !flags.set ? opened.db->NewIterator(range) : opened.set.NewIterator(range);
  flags.reverse ? rows->SeekToLast() : rows->SeekToFirst();
  std::string line;
  for (uint64_t count = 1; count <= flags.limit && rows->Valid() && Stdout().good(); ++count) {
    line.clear();
    AppendRow({rows->key(), rows->value(), rows->expiry()}, options, &line);
    Stdout().Write(line);
    if (count % 4096 == 0 && Stdout().is_file()) progress.Update(0, count);
    if (count < flags.limit) flags.reverse ? rows->Prev() : rows->Next();
  }
  WINNOW_RETURN_IF_ERROR(rows->status());
  return ExitCode::kSuccess;
}

absl::StatusOr<uint64_t> CountKeys(const Set& set, IteratorOptions range) {
  if (!range.prefix && !range.lower_bound && !range.upper_bound) return set.Count();
  range.keys_only = true;
  Progress progress("counting", std::nullopt, "keys");
  const std::unique_ptr<Iterator> keys = set.NewIterator(range);
  uint64_t count = 0;
  for (keys->SeekToFirst(); keys->Valid(); keys->Next()) {
    if (++count % 4096 == 0) progress.Update(0, count);
  }
  WINNOW_RETURN_IF_ERROR(keys->status());
  return count;
}

absl::StatusOr<RangeEstimate> Estimate(const Set& set, const IteratorOptions& range) {
  const std::string prefix = range.prefix.value_or("");
  const std::string after_prefix = prefix + std::string(kMaxKeyBytes + 1, '\xff');
  const std::string begin = std::max(prefix, range.lower_bound.value_or(""));
  const std::string end = std::min(after_prefix, range.upper_bound.value_or(after_prefix));
  return begin < end ? set.EstimateRange(begin, end) : RangeEstimate();
}

absl::StatusOr<ExitCode> RunCount(const ScanFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const IteratorOptions range, flags.range.Decode(flags.hex));
  WINNOW_ASSIGN_OR_RETURN(const OpenedSet opened, flags.OpenSet(Access::kRead));
  RangeEstimate found;
  if (flags.estimate) {
    WINNOW_ASSIGN_OR_RETURN(found, Estimate(opened.set, range));
  } else {
    WINNOW_ASSIGN_OR_RETURN(found.keys, CountKeys(opened.set, range));
  }
  if (flags.json) {
    Json json;
    json.Field("keys", found.keys).Field("exact", !flags.estimate);
    if (flags.estimate) json.Field("bytes", found.bytes);
    json.Print();
  } else {
    Stdout().Line(found.keys);
  }
  return ExitCode::kSuccess;
}

}  // namespace

void AddScanCommands(Command& program) {
  Command scan = program.AddCommand("scan", "Print a range of keys and their values");
  ScanFlags& flags = BindAction(scan, RunScan);
  flags.AddWithHexTo(scan);
  flags.range.AddTo(scan);
  scan.Flag("--keys-only", &flags.keys_only, "Read and print no values");
  scan.Add("--limit N", &flags.limit, "Stop after this many");
  scan.Flag("--reverse", &flags.reverse, "Go from the last key to the first");
  scan.Examples({"winnow scan store --prefix user:", "winnow scan store --from a --to c --json",
                 "winnow scan store --reverse --limit 10"});

  Command count = program.AddCommand("count", "Print how many keys there are");
  ScanFlags& count_flags = BindAction(count, RunCount);
  count_flags.AddWithHexTo(count);
  count_flags.range.AddTo(count);
  count.Flag("--estimate", &count_flags.estimate, "Answer at once, from the indexes");
  count.Examples({"winnow count seen", "winnow count store --prefix user: --estimate"});

  Command dump = program.AddCommand("dump", "Write the whole store in a form that load reads");
  ScanFlags& dump_flags = BindAction(dump, RunScan);
  dump_flags.is_dump = true;
  dump_flags.AddWithHexTo(dump);
  dump.Custom("--format csv|tsv|jsonl",
              OneOf<Format>(std::span(kFormatNames).first(3), &dump_flags.format),
              "The default is tsv");
  dump.Flag("--spreadsheet", &dump_flags.spreadsheet, "CSV whose cells stay text in a spreadsheet");
  dump.Examples({"winnow dump store > store.tsv", "winnow dump store | winnow load copy -",
                 "winnow dump store --spreadsheet > store.csv"});
}

}  // namespace winnow::tools
