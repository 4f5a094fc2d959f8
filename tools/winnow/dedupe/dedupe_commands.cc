#include <unistd.h>

#include <algorithm>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "tools/common/interrupt.h"
#include "tools/common/output.h"
#include "tools/common/units.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/dedupe/destination.h"
#include "tools/winnow/dedupe/file_series.h"
#include "tools/winnow/dedupe/row_sieve.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {
namespace {

using Mode = RowSieve::Mode;

struct SieveFlags : StoreFlags {
  void AddWithFilesTo(Command& command) {
    AddTo(command);
    command.Add("FILE", &files, "They may be packed; none, or -, is\nstandard input");
    command.Repeated("--key COLUMN", &read.key_columns,
                     "A name, a number from 1 or a JSON path such as\nuser.id; give it again for "
                     "each part of a key");
    command.Custom("--format FORMAT", OneOf<Format>(std::span(kFormatNames).first(5), &read.format),
                   "csv, tsv, jsonl, lines, or bytes to compare\nlines byte for byte");
    AddSetTo(command);
    AddRekeyTo(command);
    AddReadFlags(command, &read);
  }

  std::vector<std::string> files = {"-"};
  RowReadOptions read = {.max_row_bytes = kMaxItemBytes, .echo = true};
  Destination::Choice output;
  bool absent = false;
  bool present = false;
};

// One run of `dedupe` or `query`.
class Sifting {
 public:
  Sifting(const SieveFlags& flags, Mode mode)
      : flags_(flags),
        mode_(mode),
        files_(flags.files, WithRuleOfSet(flags)),
        destination_(flags.output),
        sieve_(mode, flags.json, [this] { return Start(); }) {}

  absl::StatusOr<ExitCode> Run() {
    const absl::Time start = absl::Now();
    const absl::Status status = Sift();
    PrintSkippedRows(files_.skipped_rows());
    // A pipe's reader may stop when it likes. What it left comes again.
    if (reader_has_gone_ && !destination_.is_all_or_nothing()) return ExitCode::kSuccess;
    if (!status.ok() && !records()) return status;
    if (!status.ok()) {
      const ExitCode code = Report(status);
      PrintMessage(recorded_rows_ == 0
                       ? "nothing was recorded"
                       : Cat("a second run will not repeat the ", CountOf(recorded_rows_, "row"),
                             " printed before this, so keep the output"));
      return code;
    }
    if (isatty(STDERR_FILENO) != 0) PrintClosingCount(absl::Now() - start);
    if (records()) WINNOW_RETURN_IF_ERROR(SettleIfLargeAndClose(*db_));
    return ExitCode::kSuccess;
  }

 private:
  static RowReadOptions WithRuleOfSet(const SieveFlags& flags) {
    RowReadOptions read = flags.read;
    read.remembered = flags.RuleOfSet();
    return read;
  }

  bool records() const { return mode_ == Mode::kClaimAbsent; }

  // Not before the input is seen to have the key, or the set would remember a misspelt one.
  absl::StatusOr<std::pair<Set, Heading>> Start() {
    const Heading heading = files_.heading().value_or(Heading());
    WINNOW_ASSIGN_OR_RETURN(db_, flags_.Open(records() ? Access::kCreate : Access::kRead));
    WINNOW_ASSIGN_OR_RETURN(Set set, flags_.OpenSetIn(*db_, {flags_.ttl, heading.rule}));
    WINNOW_RETURN_IF_ERROR(destination_.Open());
    return std::pair(std::move(set), heading);
  }

  absl::Status Sift() {
    const auto pause = [&] {
      return files_.heading() ? Settle(/*is_last=*/false) : absl::OkStatus();
    };
    absl::Status status = files_.Visit({[&](const Row& row) { return sieve_.Add(row); }, pause},
                                       records() ? "deduping" : "querying",
                                       Stdout().is_terminal() && !flags_.output.file);
    if (status.ok()) return Settle(/*is_last=*/true);
    // A stream cannot be read again, so the rows before its bad one are answered.
    if (absl::IsInvalidArgument(status) && !destination_.is_all_or_nothing() &&
        (!records() || std::ranges::any_of(flags_.files, IsStream))) {
      pause().IgnoreError();
    } else if (absl::IsCancelled(status) && !Interrupted()) {
      return ReaderHasGone();
    }
    return status;
  }

  // Answers the rows so far, and records them if they have arrived.
  absl::Status Settle(bool is_last) {
    if (const absl::Status status = sieve_.Flush(); !status.ok()) {
      return absl::IsCancelled(status) && !Interrupted() ? ReaderHasGone() : status;
    }
    if (is_last) sieve_.EndOutput();
    if (!records()) return Stdout().Flush();
    WINNOW_ASSIGN_OR_RETURN(const bool has_arrived, destination_.Deliver());
    if (!has_arrived && sieve_.printed_rows() > recorded_rows_) return ReaderHasGone();
    if (!is_last && destination_.is_all_or_nothing()) return absl::OkStatus();
    if (is_last) WINNOW_RETURN_IF_ERROR(destination_.Finish());
    WINNOW_RETURN_IF_ERROR(sieve_.Commit());
    recorded_rows_ = sieve_.printed_rows();
    return absl::OkStatus();
  }

  absl::Status ReaderHasGone() {
    reader_has_gone_ = true;
    if (flags_.output.command) WINNOW_RETURN_IF_ERROR(destination_.Finish());
    return absl::AbortedError("the command ended before it had read every row");
  }

  void PrintClosingCount(absl::Duration elapsed) const {
    const std::string printed = FormatCount(sieve_.printed_rows());
    const std::string others = FormatCount(sieve_.rows() - sieve_.printed_rows());
    PrintMessage(Cat(CountOf(sieve_.rows(), "row"), " in ", FormatElapsed(elapsed), ": ",
                     records()                ? Cat(printed, " new, ", others, " seen before")
                     : mode_ == Mode::kAbsent ? Cat(printed, " absent, ", others, " present")
                                              : Cat(printed, " present, ", others, " absent")));
  }

  const SieveFlags& flags_;
  const Mode mode_;
  FileSeries files_;
  std::unique_ptr<DB> db_;
  Destination destination_;
  RowSieve sieve_;
  uint64_t recorded_rows_ = 0;
  bool reader_has_gone_ = false;
};

absl::StatusOr<ExitCode> RunDedupe(const SieveFlags& flags) {
  if (flags.output.file && flags.output.command) return BadInput("give only one of -o and --exec");
  if (flags.output.overwrite && !flags.output.file) return BadInput("--overwrite needs -o");
  CatchInterrupts();
  return Sifting(flags, Mode::kClaimAbsent).Run();
}

absl::StatusOr<ExitCode> RunQuery(const SieveFlags& flags) {
  if (flags.absent == flags.present) {
    return BadInput("give either --absent or --present; see `winnow query --help`");
  }
  return Sifting(flags, flags.absent ? Mode::kAbsent : Mode::kPresent).Run();
}

}  // namespace

void AddDedupeCommands(Command& program) {
  Command dedupe =
      program.AddCommand("dedupe", "Print each line or row that was never seen before");
  SieveFlags& flags = BindAction(dedupe, RunDedupe);
  flags.AddWithFilesTo(dedupe);
  dedupe.Add("-o,--output FILE", &flags.output.file,
             "Write a new file, and record its rows only\nonce it is in place");
  dedupe.Flag("--overwrite", &flags.output.overwrite, "Let -o replace a file that is not empty");
  dedupe.Add("--exec COMMAND", &flags.output.command,
             "Feed a shell command, and record the rows\nonly if it succeeds");
  flags.AddTtlTo(dedupe, "From now on, forget keys after this long");
  flags.AddWriterFlagsTo(dedupe);
  dedupe.Examples({"winnow dedupe seen urls.txt -o new-urls.txt",
                   "winnow dedupe seen monday.csv tuesday.csv.gz --key email -o new.csv",
                   "winnow dedupe seen events.jsonl --key user.id --key day --exec ./send",
                   "tail -f errors.log | winnow dedupe alerted --ttl 1h"});

  Command query = program.AddCommand("query", "Print the rows whose keys a store lacks, or holds");
  SieveFlags& query_flags = BindAction(query, RunQuery);
  query.Flag("--absent", &query_flags.absent, "Print the rows whose keys are not in the store");
  query.Flag("--present", &query_flags.present, "Print the rows whose keys are in the store");
  query_flags.AddWithFilesTo(query);
  query_flags.AddMemoryTo(query);
  query.Examples({"winnow query seen today.csv --key email --absent > todo.csv",
                  "winnow query blocklist --present < visited.txt"});
}

}  // namespace winnow::tools
