#include "tools/winnow/input/row_file.h"

#include <algorithm>
#include <utility>

#include "tools/common/text.h"
#include "tools/common/text_decoder.h"
#include "tools/common/units.h"
#include "tools/winnow/input/compressed_input.h"
#include "tools/winnow/rows/readers.h"
#include "winnow/set.h"

namespace winnow::tools {
namespace {

constexpr std::string_view kQuotesNames[] = {"keep", "strip"};
constexpr std::string_view kEncodingNames[] = {"unicode", "windows-1252", "bytes"};

absl::Status ParseDelimiter(std::string_view text, std::optional<char>* delimiter) {
  if (text == "tab" || text == "\\t") text = "\t";
  if (text.size() != 1 || text.find_first_of("\"\r\n") == 0) {
    return BadInput(Quoted(text), " is not one ASCII character, or tab");
  }
  *delimiter = text.front();
  return absl::OkStatus();
}

// What `key` has that a reader would not see, if anything. Tabs part a key of several columns.
const char* WhyLookalike(std::string_view key) {
  for (size_t at = key.find(' '); at != std::string_view::npos; at = key.find(' ', at + 1)) {
    if (at == 0 || at + 1 == key.size() || key[at - 1] == '\t' || key[at + 1] == '\t') {
      return "a space at one end";
    }
  }
  if (key.find("\u00a0") != std::string_view::npos) return "a no-break space";
  return IsDecomposed(key) ? "characters that are not in Unicode's composed form (NFC)" : nullptr;
}

}  // namespace

void AddReadFlags(Command& command, RowReadOptions* options) {
  command.Flag("--header", &options->header, "There is a header; naming a column implies it");
  command.Custom(
      "--delimiter C",
      [options](std::string_view text) { return ParseDelimiter(text, &options->delimiter); },
      "One character, or tab");
  command.Custom("--quotes keep|strip", OneOf<Quotes>(kQuotesNames, &options->quotes),
                 "Whether quotes around a field are text");
  command.Custom("--encoding NAME", OneOf<TextEncoding>(kEncodingNames, &options->encoding),
                 "unicode (default), windows-1252 or bytes");
  command.Add("--skip-lines N", &options->skip_lines, "Pass over this many lines first");
  command.Flag("--skip-bad-rows", &options->skip_bad_rows, "Go on past bad rows, and count them");
  command.Size("--max-row", &options->max_row_bytes, "Refuse a longer row (default 64MiB)");
}

absl::StatusOr<std::unique_ptr<RowFile>> RowFile::Open(const std::string& path,
                                                       const RowReadOptions& options,
                                                       std::function<absl::Status()> before_read) {
  const bool is_text = !ComparesWholeLines(options);
  WINNOW_ASSIGN_OR_RETURN(
      std::unique_ptr<Input> input,
      OpenDecompressed(path, is_text ? IfPipedCompressed::kRefuse : IfPipedCompressed::kWarn));
  const LineOptions line_options = {
      .text = is_text,
      .max_line_bytes = is_text ? options.max_row_bytes : kMaxValueBytes,
      .before_read = std::move(before_read)};
  return std::make_unique<RowFile>(LineReader(std::move(input), line_options), options);
}

RowFile::RowFile(LineReader lines, RowReadOptions options)
    : lines_(std::move(lines)), options_(std::move(options)) {}

absl::Status RowFile::Start() {
  if (lines_.bytes_read() > 0) WINNOW_RETURN_IF_ERROR(Rewind());
  if (ComparesWholeLines(options_)) return absl::OkStatus();
  skipped_rows_ = 0;
  skip_notes_.clear();
  noted_lookalikes_.clear();
  text_ = std::make_unique<TextSource>(&lines_, options_);
  WINNOW_ASSIGN_OR_RETURN(rows_, OpenRowReader(text_.get(), options_));
  return text_->TakeFault();  // A header is no row, and cannot be skipped.
}

absl::StatusOr<bool> RowFile::Next(Row* row) {
  constexpr uint64_t kMostSkipNotes = 5;
  if (rows_ == nullptr) return NextLine(row);
  while (true) {
    absl::StatusOr<bool> more = NextCheckedRow(row);
    if (more.ok() || !options_.skip_bad_rows || IsFinal(more.status())) return more;
    if (++skipped_rows_ <= kMostSkipNotes) skip_notes_.emplace_back(MessageOf(more.status()));
  }
}

absl::StatusOr<bool> RowFile::NextLine(Row* row) {
  if (lines_.Next(&row->key)) {
    row->source = {row->key, "\n"};
    return true;
  }
  WINNOW_RETURN_IF_ERROR(lines_.status());
  return false;
}

absl::StatusOr<bool> RowFile::NextCheckedRow(Row* row) {
  absl::StatusOr<bool> more = rows_->Next(row);
  if (!more.ok() && IsFinal(more.status())) return more;
  if (options_.skip_bad_rows) WINNOW_RETURN_IF_ERROR(text_->TakeFault());
  if (!more.value_or(false)) return more;
  NoteLookalike(row->key);
  if (options_.echo) return true;
  if (options_.value_row) {
    row->value = row->source.text;
    if (options_.encoding == TextEncoding::kWindows1252 &&
        PlainBytes(row->value) < row->value.size()) {
      converted_.clear();
      TextDecoder("windows-1252").Decode(row->value, /*last=*/true, &converted_);
      row->value = converted_;
    }
  }
  const absl::Status fits =
      CheckRowSize(*row, options_.has_long_keys ? kMaxItemBytes : kMaxKeyBytes);
  if (!fits.ok()) return text_->Error(MessageOf(fits));
  return true;
}

// Keys are compared as they are, since only the user can tell whether such a difference matters.
void RowFile::NoteLookalike(std::string_view key) {
  if (options_.hex || (options_.key_columns.empty() && options_.format != Format::kKeys)) return;
  const char* const reason = WhyLookalike(key);
  if (reason == nullptr || std::ranges::count(noted_lookalikes_, reason) > 0) return;
  noted_lookalikes_.push_back(reason);
  text_->Note(text_->line_number(), Cat("the key ", Quoted(key), " has ", reason,
                                        ", and so differs from keys that look the same"));
}

void RowFile::PrintNotes() {
  if (text_ == nullptr) return;
  for (const std::string& note : text_->TakeNotes()) PrintMessage(Cat("note: ", note));
  for (const std::string& note : std::exchange(skip_notes_, {})) {
    PrintMessage(Cat("skipped ", note));
  }
}

void PrintSkippedRows(uint64_t count) {
  if (count > 0) PrintMessage(Cat("skipped ", CountOf(count, "bad row")));
}

}  // namespace winnow::tools
