#include <limits>

#include "tools/common/output.h"
#include "tools/common/progress.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/rows/row_writer.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {
namespace {

struct ScanFlags : StoreFlags {
  IteratorOptions range;  // As typed.
  uint64_t limit = std::numeric_limits<uint64_t>::max();
  bool reverse = false;
  std::optional<Format> format;
  bool spreadsheet = false;
};

absl::StatusOr<IteratorOptions> RangeOf(const ScanFlags& flags) {
  IteratorOptions range = flags.range;
  for (std::optional<std::string>* key : {&range.lower_bound, &range.upper_bound, &range.prefix}) {
    if (!key->has_value()) continue;
    WINNOW_ASSIGN_OR_RETURN(*key, ArgumentBytes(**key, flags.hex));
  }
  if (range.lower_bound && range.upper_bound && *range.lower_bound > *range.upper_bound) {
    return BadInput("--from is after --to; they keep their order with --reverse");
  }
  return range;
}

absl::StatusOr<RowWriteOptions> WriteOptionsOf(const ScanFlags& flags) {
  using enum Format;
  const Format format = flags.format.value_or(flags.json          ? kJsonLines
                                              : flags.spreadsheet ? kCsv
                                                                  : kTsv);
  if ((flags.json && format != kJsonLines) || (flags.spreadsheet && format != kCsv)) {
    return BadInput("--json means --format jsonl, and --spreadsheet means csv");
  }
  return RowWriteOptions{.format = format, .hex = flags.hex, .spreadsheet = flags.spreadsheet};
}

absl::StatusOr<ExitCode> RunScan(const ScanFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const IteratorOptions range, RangeOf(flags));
  WINNOW_ASSIGN_OR_RETURN(const RowWriteOptions options, WriteOptionsOf(flags));
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<DB> db, flags.Open(Access::kRead));
  // Without the mark, Excel takes UTF-8 for a legacy code page.
  if (options.spreadsheet) Stdout().Write(kByteOrderMark);

  Progress progress("writing", std::nullopt, "rows");
  const std::unique_ptr<Iterator> rows = db->NewIterator(range);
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

}  // namespace

void AddScanCommands(Command& program) {
  Command scan = program.AddCommand("scan", "Print a range of keys and their values");
  ScanFlags& flags = BindAction(scan, RunScan);
  flags.AddWithHexTo(scan);
  scan.Add("--prefix P", &flags.range.prefix, "Only keys that start with this");
  scan.Add("--from KEY", &flags.range.lower_bound, "Only this key and those after it");
  scan.Add("--to KEY", &flags.range.upper_bound, "Only keys before this one");
  scan.Add("--limit N", &flags.limit, "Stop after this many");
  scan.Flag("--reverse", &flags.reverse, "Go from the last key to the first");
  scan.Examples({"winnow scan store --prefix user:", "winnow scan store --from a --to c --json",
                 "winnow scan store --reverse --limit 10"});

  Command dump = program.AddCommand("dump", "Write the whole store in a form that load reads");
  ScanFlags& dump_flags = BindAction(dump, RunScan);
  dump_flags.AddWithHexTo(dump);
  dump.Custom("--format csv|tsv|jsonl",
              OneOf<Format>(std::span(kFormatNames).first(3), &dump_flags.format),
              "The default is tsv");
  dump.Flag("--spreadsheet", &dump_flags.spreadsheet, "CSV whose cells stay text in a spreadsheet");
  dump.Examples({"winnow dump store > store.tsv", "winnow dump store | winnow load copy -",
                 "winnow dump store --spreadsheet > store.csv"});
}

}  // namespace winnow::tools
