#include <unistd.h>

#include <algorithm>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "tools/common/interrupt.h"
#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/units.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/dedupe/file_series.h"
#include "tools/winnow/dedupe/row_sieve.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {
namespace {

using Mode = RowSieve::Mode;

struct SieveFlags : StoreFlags {
  void AddWithFilesTo(Command& command) {
    AddTo(command);
    command.Add("FILE", &files, "They may be compressed; none, or -, is\nstandard input");
    command.Repeated("--key COLUMN", &read.key_columns,
                     "A name, a number from 1 or a JSON path such as\nuser.id; give it again for "
                     "each part of a key");
    command.Custom("--format FORMAT", OneOf<Format>(std::span(kFormatNames).first(4), &read.format),
                   "csv, tsv, jsonl or lines. With no format and\nno key, lines are compared byte "
                   "for byte");
    AddSetTo(command);
    AddRekeyTo(command);
    AddReadFlags(command, &read);
  }

  std::vector<std::string> files = {"-"};
  RowReadOptions read = {.echo = true};
  bool absent = false;
  bool present = false;
};

absl::Status CheckReadFlags(const RowReadOptions& read) {
  const RowReadOptions usual;
  if (ComparesWholeLines(read) &&
      (read.header || read.delimiter || read.quotes || read.encoding != usual.encoding ||
       read.skip_lines > 0 || read.max_row_bytes != usual.max_row_bytes)) {
    return BadInput(
        "--header, --delimiter, --quotes, --encoding, --skip-lines and --max-row need --key or "
        "--format; without those, lines are compared byte for byte");
  }
  return absl::OkStatus();
}

// A plain list has no rule: its lines are the keys.
KeyRule KeyRuleOf(const RowReadOptions& read) {
  if (!read.key_columns.empty()) return {read.key_columns};
  const bool has_whole_rows =
      read.usual_key_columns.empty() && read.format && read.format <= Format::kJsonLines;
  return has_whole_rows ? KeyRule{std::vector<std::string>()} : KeyRule();
}

SieveFlags WithColumnsOfSet(SieveFlags flags) {
  if (flags.read.key_columns.empty()) flags.read.usual_key_columns = flags.ColumnsOfSet();
  return flags;
}

// Reads each file that can be read twice, so that a bad one stops the command before it has
// recorded anything. A second run then prints every new row, even over the first one's output.
absl::Status CheckFiles(const SieveFlags& flags) {
  std::vector<std::string> files = flags.files;
  // Whole lines on standard input are not decompressed, and cannot be malformed.
  std::erase_if(files, [&](const std::string& path) {
    return IsStream(path) || (path == "-" && ComparesWholeLines(flags.read));
  });
  return FileSeries(files, flags.read, "checking").Check();
}

void PrintHeader(const SourceText& header, bool is_marked, bool json) {
  if (json) return Json().Bytes("header", header.text).Print();
  // Without the mark, Excel would take the output for a legacy code page.
  if (is_marked && !Stdout().is_terminal()) Stdout().Write(kByteOrderMark);
  EchoLine(header.text, /*json=*/false, header.line_break);
}

void PrintClosingCount(const RowSieve& sieve, Mode mode, absl::Duration elapsed) {
  const std::string printed = FormatCount(sieve.printed_rows());
  const std::string others = FormatCount(sieve.rows() - sieve.printed_rows());
  PrintMessage(Cat(CountOf(sieve.rows(), "row"), " in ", FormatElapsed(elapsed), ": ",
                   mode == Mode::kRecordAbsent ? Cat(printed, " new, ", others, " seen before")
                   : mode == Mode::kAbsent     ? Cat(printed, " absent, ", others, " present")
                                               : Cat(printed, " present, ", others, " absent")));
}

absl::Status Sift(const SieveFlags& flags, Mode mode, absl::Time start, DB& db, RowSieve& sieve) {
  // Not before the input is seen to have the key, or the set would remember a misspelt one.
  const auto open_set = [&]() -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(
        Set set, flags.OpenSetIn(db, {.ttl = flags.ttl, .key_rule = KeyRuleOf(flags.read)}));
    sieve.Start(std::move(set));
    return absl::OkStatus();
  };
  RowReadOptions read = flags.read;
  read.is_checked = mode == Mode::kRecordAbsent && !read.skip_bad_rows;
  FileSeries files(flags.files, read, mode == Mode::kRecordAbsent ? "deduping" : "querying");
  absl::Status status = files.Visit({
      .start = open_set,
      .header = [&](const SourceText& text, bool marked) { PrintHeader(text, marked, flags.json); },
      .row = [&](const Row& row) { return sieve.Add(row); },
      .pause = [&] { return sieve.Flush(); },
  });
  if (status.ok() && !sieve.has_started()) status = open_set();
  status.Update(sieve.Flush());  // After an error too, so that what was answered is a prefix.
  if (!Stdout().good()) return Stdout().Flush();
  PrintSkippedRows(files.skipped_rows());
  if (status.ok() && isatty(STDERR_FILENO) != 0) {
    PrintClosingCount(sieve, mode, absl::Now() - start);
  }
  return status;
}

absl::StatusOr<ExitCode> RunDedupe(const SieveFlags& given) {
  const absl::Time start = absl::Now();
  const SieveFlags flags = WithColumnsOfSet(given);
  WINNOW_RETURN_IF_ERROR(CheckReadFlags(flags.read));
  if (const absl::Status checked = CheckFiles(flags); !checked.ok()) {
    const ExitCode code = Report(checked);
    PrintMessage("nothing was printed or recorded");
    return code;
  }
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<DB> db, flags.Open(Access::kCreate));
  CatchInterrupts();
  RowSieve sieve(Mode::kRecordAbsent, flags.json);
  const absl::Status status = Sift(flags, Mode::kRecordAbsent, start, *db, sieve);
  if (absl::IsInvalidArgument(status) && sieve.printed_rows() > 0) {
    const ExitCode code = Report(status);
    PrintMessage(Cat("a second run will not repeat the ", CountOf(sieve.printed_rows(), "row"),
                     " printed before this, so keep the output"));
    return code;
  }
  WINNOW_RETURN_IF_ERROR(status);
  WINNOW_RETURN_IF_ERROR(SettleIfLargeAndClose(*db));
  return ExitCode::kSuccess;
}

absl::StatusOr<ExitCode> RunQuery(const SieveFlags& given) {
  const absl::Time start = absl::Now();
  const SieveFlags flags = WithColumnsOfSet(given);
  if (flags.absent == flags.present) {
    return BadInput("give either --absent or --present; see `winnow query --help`");
  }
  WINNOW_RETURN_IF_ERROR(CheckReadFlags(flags.read));
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<DB> db, flags.Open(Access::kRead));
  const Mode mode = flags.absent ? Mode::kAbsent : Mode::kPresent;
  RowSieve sieve(mode, flags.json);
  WINNOW_RETURN_IF_ERROR(Sift(flags, mode, start, *db, sieve));
  return ExitCode::kSuccess;
}

}  // namespace

void AddDedupeCommands(Command& program) {
  Command dedupe =
      program.AddCommand("dedupe", "Print each line or row that was never seen before");
  SieveFlags& flags = BindAction(dedupe, RunDedupe);
  flags.AddWithFilesTo(dedupe);
  flags.AddTtlTo(dedupe, "From now on, forget keys after this long");
  flags.AddWriterFlagsTo(dedupe);
  dedupe.Examples({"winnow dedupe seen < urls.txt > new-urls.txt",
                   "winnow dedupe seen monday.csv tuesday.csv.gz --key email > new.csv",
                   "winnow dedupe seen events.jsonl --key user.id --key day > new.jsonl",
                   "tail -f errors.log | winnow dedupe alerted --ttl 1h"});

  Command query = program.AddCommand("query", "Print the rows whose keys a store lacks, or holds");
  SieveFlags& query_flags = BindAction(query, RunQuery);
  query.Flag("--absent", &query_flags.absent, "Print the rows whose keys are not in the store");
  query.Flag("--present", &query_flags.present, "Print the rows whose keys are in the store");
  query_flags.AddWithFilesTo(query);
  query_flags.AddMemoryTo(query);
  query.Examples({"winnow query seen today.csv --key email --absent > todo.csv",
                  "./send todo.csv && winnow dedupe seen todo.csv --key email > /dev/null",
                  "winnow query blocklist --present < visited.txt"});
}

}  // namespace winnow::tools
