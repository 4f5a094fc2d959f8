#include <string>
#include <vector>

#include "tools/winnow/commands.h"
#include "tools/winnow/input/row_file.h"
#include "tools/winnow/load/bulk_load.h"

namespace winnow::tools {
namespace {

struct LoadFlags : StoreFlags {
  std::string file;
  RowReadOptions read;
  bool if_absent = false;
};

absl::StatusOr<ExitCode> RunLoad(const LoadFlags& flags) {
  const RowReadOptions& options = flags.read;
  if (options.value_row && (options.key_columns.empty() || options.value_column)) {
    return BadInput("--value-row needs --key, and takes the place of --value");
  }
  return BulkLoadFile(flags.file, options,
                      flags.if_absent ? BulkAction::kPutIfAbsent : BulkAction::kPut, flags);
}

}  // namespace

void AddLoadCommand(Command& program) {
  Command load = program.AddCommand("load", "Load CSV, TSV, JSON, lines or an ldb dump");
  LoadFlags& flags = BindAction(load, RunLoad);
  RowReadOptions& read = flags.read;
  flags.AddWithHexTo(load);
  load.Add("FILE", &flags.file, "It may be compressed; - is standard input");
  load.Custom("--format FORMAT", OneOf<Format>(kFormatNames, &read.format),
              "csv, tsv, jsonl, lines, bytes or ldb; else\nwhat the name or the first lines show");
  load.Repeated(
      "--key COLUMN", &read.key_columns,
      "A name, or a number from 1. With no column and\nno --header, rows are as dump writes "
      "them");
  load.Add("--value COLUMN", &read.value_column, "Likewise; without it, values are empty");
  load.Flag("--value-row", &read.value_row, "Each row's whole text is its value");
  load.Flag("--if-absent", &flags.if_absent, "Leave alone the keys that are there");
  flags.AddTtlTo(load, "For rows with no expiry");
  flags.AddRekeyTo(load);
  AddReadFlags(load, &read);
  load.Flag("--spreadsheet", &read.spreadsheet, "The file is from dump --spreadsheet");
  flags.AddWriterFlagsTo(load);
  load.Examples({"winnow load store users.csv --key id --value email",
                 "winnow load store events.jsonl --key id --value payload --ttl 7d",
                 "winnow load store events.jsonl.zst --key user.id --value-row --if-absent",
                 "winnow load seen urls.gz --format lines",
                 "ldb --db=rocks scan --hex > rows && winnow load store rows --format ldb"});
}

}  // namespace winnow::tools
