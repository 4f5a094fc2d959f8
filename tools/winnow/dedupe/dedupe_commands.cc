#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>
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
#include "tools/winnow/dedupe/side_file.h"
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
    command.Repeated(
        "--normalize RULE", &normalize,
        "Differences between keys that do not count:\nurl, case, space or none; give it "
        "again for each");
    command.Flag("--hash", &hash, "Store a 128-bit digest in place of each key");
    command.Add("--near THRESHOLD", &near,
                "Keys are texts, which match if they are this\nsimilar, such as 0.8");
    AddSetTo(command);
    AddRekeyTo(command);
    AddReadFlags(command, &read);
  }

  std::vector<std::string> files = {"-"};
  RowReadOptions read = {.max_row_bytes = kMaxItemBytes, .echo = true};
  std::vector<std::string> normalize;
  bool hash = false;
  std::optional<double> near;
  Destination::Choice output;
  std::optional<std::string> duplicates;
  std::optional<std::string> matches;
  bool absent = false;
  bool present = false;
};

// How the files are read, and their keys made: as the flags say, and otherwise as the set does. No
// way of treating keys is left open, so that a set which changes meanwhile refuses them.
absl::StatusOr<RowReadOptions> ReadOptionsOf(const SieveFlags& flags) {
  RowReadOptions read = flags.read;
  KeyRule& rule = read.remembered = flags.RuleOfSet();
  Normalization how =
      flags.normalize.empty() ? rule.normalize.value_or(Normalization()) : Normalization();
  constexpr std::string_view kRules[] = {"url", "case", "space", "none"};
  for (const std::string& name : flags.normalize) {
    const absl::Status known = FindWord(name, kRules).status();
    if (!known.ok()) return BadInput("--normalize: ", MessageOf(known));
    how.url |= name == "url";
    how.letter_case |= name == "case";
    how.space |= name == "space";
  }
  rule.normalize = how;
  rule.hash = flags.hash || rule.hash.value_or(false);
  rule.near = flags.near ? *flags.near : rule.near.value_or(0);
  if (flags.near && (*flags.near < kLeastNearThreshold || *flags.near > 1))
    return BadInput("--near: ", *flags.near, " is not from ", kLeastNearThreshold, " to 1");
  if (!rule.is_near() && (read.value_column || flags.matches))
    return BadInput("--id and --matches need --near");
  return read;
}

// One run of `dedupe` or `query`.
class Sifting {
 public:
  Sifting(const SieveFlags& flags, const RowReadOptions& read, Mode mode)
      : flags_(flags),
        mode_(mode),
        rule_(read.remembered),
        files_(flags.files, read),
        destination_(flags.output),
        sieve_(mode, flags.json, [this] { return Start(); }) {
    const bool overwrite = flags.output.overwrite;
    if (flags.duplicates) duplicates_.emplace("--duplicates", *flags.duplicates, overwrite);
    if (flags.matches) matches_.emplace("--matches", *flags.matches, overwrite);
  }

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
  bool records() const { return mode_ == Mode::kClaimAbsent; }

  // Not before the input is seen to have the key, or the set would remember a misspelt one.
  absl::StatusOr<RowSieve::Setting> Start() {
    Heading heading = files_.heading().value_or(Heading());
    heading.rule.normalize = rule_.normalize;
    heading.rule.hash = rule_.hash;
    heading.rule.near = rule_.near;
    if (flags_.read.value_column && heading.rule.columns && heading.rule.columns->empty())
      return BadInput("--id needs --key, to name the text");
    WINNOW_ASSIGN_OR_RETURN(db_, flags_.Open(records() ? Access::kCreate : Access::kRead));
    WINNOW_ASSIGN_OR_RETURN(SeenKeys seen, OpenSeenKeys(heading.rule));
    WINNOW_RETURN_IF_ERROR(ForEachSideFile(&SideFile::Open));
    WINNOW_RETURN_IF_ERROR(destination_.Open());
    return RowSieve::Setting{std::move(seen), heading,
                             duplicates_ ? &duplicates_->output() : nullptr,
                             matches_ ? &matches_->output() : nullptr};
  }

  absl::StatusOr<SeenKeys> OpenSeenKeys(const KeyRule& rule) const {
    WINNOW_ASSIGN_OR_RETURN(Set set, flags_.OpenSetIn(*db_, {flags_.ttl, rule}));
    if (!rule.is_near()) return SeenKeys(std::move(set), records());
    WINNOW_ASSIGN_OR_RETURN(
        NearSet near, NearSet::Open(*db_, set.name(), {.key_rule = rule, .rekey = flags_.rekey}));
    return SeenKeys(std::move(near), records());
  }

  absl::Status ForEachSideFile(absl::Status (SideFile::*call)()) {
    if (duplicates_) WINNOW_RETURN_IF_ERROR((*duplicates_.*call)());
    return matches_ ? (*matches_.*call)() : absl::OkStatus();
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
    WINNOW_RETURN_IF_ERROR(ForEachSideFile(&SideFile::Sync));
    if (is_last) WINNOW_RETURN_IF_ERROR(destination_.Finish());
    WINNOW_RETURN_IF_ERROR(ForEachSideFile(&SideFile::PutInPlace));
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
  const KeyRule rule_;
  FileSeries files_;
  std::unique_ptr<DB> db_;
  Destination destination_;
  std::optional<SideFile> duplicates_;
  std::optional<SideFile> matches_;
  RowSieve sieve_;
  uint64_t recorded_rows_ = 0;
  bool reader_has_gone_ = false;
};

absl::StatusOr<ExitCode> RunSifting(const SieveFlags& flags, Mode mode) {
  WINNOW_ASSIGN_OR_RETURN(const RowReadOptions read, ReadOptionsOf(flags));
  return Sifting(flags, read, mode).Run();
}

absl::Status CheckOutputFiles(const SieveFlags& flags) {
  std::set<std::filesystem::path> places;
  for (const auto& file : {flags.output.file, flags.duplicates, flags.matches}) {
    std::error_code ignored;  // Opening the file will tell.
    if (file &&
        !places.insert(weakly_canonical(std::filesystem::absolute(*file, ignored), ignored)).second)
      return BadInput(*file, " is named for two outputs");
  }
  if (!flags.output.overwrite || !places.empty()) return absl::OkStatus();
  return BadInput("--overwrite needs -o, --duplicates or --matches");
}

absl::StatusOr<ExitCode> RunDedupe(const SieveFlags& flags) {
  if (flags.output.file && flags.output.command) return BadInput("give only one of -o and --exec");
  WINNOW_RETURN_IF_ERROR(CheckOutputFiles(flags));
  CatchInterrupts();
  return RunSifting(flags, Mode::kClaimAbsent);
}

absl::StatusOr<ExitCode> RunQuery(const SieveFlags& flags) {
  if (flags.absent == flags.present) {
    return BadInput("give either --absent or --present; see `winnow query --help`");
  }
  return RunSifting(flags, flags.absent ? Mode::kAbsent : Mode::kPresent);
}

}  // namespace

void AddDedupeCommands(Command& program) {
  Command dedupe =
      program.AddCommand("dedupe", "Print each line or row that was never seen before");
  SieveFlags& flags = BindAction(dedupe, RunDedupe);
  flags.AddWithFilesTo(dedupe);
  dedupe.Add("-o,--output FILE", &flags.output.file,
             "Write a new file, and record its rows only\nonce it is in place");
  dedupe.Flag("--overwrite", &flags.output.overwrite, "Replace an output file that is not empty");
  dedupe.Add("--exec COMMAND", &flags.output.command,
             "Feed a shell command, and record the rows\nonly if it succeeds");
  dedupe.Add("--duplicates FILE", &flags.duplicates,
             "Write the rows that were repeats to this file");
  dedupe.Add("--matches FILE", &flags.matches,
             "With --near, write the id of each repeat and\nof the earlier row that it matched");
  dedupe.Add("--id COLUMN", &flags.read.value_column,
             "With --near, a row's id (default FILE:LINE)");
  flags.AddTtlTo(dedupe, "From now on, forget keys after this long");
  flags.AddWriterFlagsTo(dedupe);
  dedupe.Examples({"winnow dedupe seen urls.txt -o new-urls.txt",
                   "winnow dedupe seen monday.csv tuesday.csv.gz --key email -o new.csv",
                   "winnow dedupe seen events.jsonl --key user.id --key day --exec ./send",
                   "winnow dedupe seen urls.txt --normalize url --duplicates repeats.txt",
                   "winnow dedupe pages crawl.jsonl --key text --near 0.8 -o new.jsonl",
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
