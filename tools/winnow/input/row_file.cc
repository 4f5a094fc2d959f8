#include "tools/winnow/input/row_file.h"

#include <algorithm>
#include <utility>

#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/winnow/input/unpacked_input.h"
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

void AddEncodingFlag(Command& command, RowReadOptions* options) {
  command.Custom("--encoding NAME", OneOf<TextEncoding>(kEncodingNames, &options->encoding),
                 "unicode (default), windows-1252 or bytes");
}

void AddReadFlags(Command& command, RowReadOptions* options) {
  command.Flag("--header", &options->header, "There is a header; naming a column implies it");
  command.Flag("--no-header", &options->no_header, "There is none, even in a .csv or .tsv");
  command.Custom(
      "--delimiter C",
      [options](std::string_view text) { return ParseDelimiter(text, &options->delimiter); },
      "One character, or tab");
  command.Custom("--quotes keep|strip", OneOf<Quotes>(kQuotesNames, &options->quotes),
                 "Whether quotes around a field are text");
  AddEncodingFlag(command, options);
  command.Add("--skip-lines N", &options->skip_lines, "Pass over this many lines first");
  command.Flag("--skip-bad-rows", &options->skip_bad_rows, "Go on past bad rows, and count them");
  command.Size("--max-row", &options->max_row_bytes,
               Cat("Refuse a longer row (default ", options->max_row_bytes >> 20, "MiB)"));
}

absl::StatusOr<std::unique_ptr<RowFile>> RowFile::Open(const std::string& path,
                                                       const RowReadOptions& options,
                                                       std::function<absl::Status()> before_read) {
  RowReadOptions chosen = options;
  if (options.echo && !options.format && options.key_columns.empty() &&
      options.remembered.exact_lines == true)
    chosen.format = Format::kBytes;
  const bool is_text = chosen.format != Format::kBytes;
  if (!is_text) chosen.encoding = TextEncoding::kBytes;
  if (!is_text && (options.has_table_flags() || !options.key_columns.empty() ||
                   options.value_column || options.hex)) {
    return BadInput(
        "--format bytes takes each line as it is, and so has no columns, header or hex");
  }
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<Input> input,
                          is_text || path != "-" ? OpenUnpacked(path) : OpenInput(path));
  LineReader lines(std::move(input), {is_text, options.max_row_bytes, std::move(before_read)});
  return std::make_unique<RowFile>(std::move(lines), std::move(chosen));
}

RowFile::RowFile(LineReader lines, RowReadOptions options)
    : lines_(std::move(lines)), options_(std::move(options)) {}

absl::Status RowFile::Start() {
  if (lines_.bytes_read() > 0) WINNOW_RETURN_IF_ERROR(lines_.Rewind());
  noted_blank_key_ = false;
  skipped_rows_ = 0;
  skip_notes_.clear();
  noted_lookalikes_.clear();
  text_ = std::make_unique<TextSource>(&lines_, options_);
  WINNOW_ASSIGN_OR_RETURN(rows_, OpenRowReader(text_.get(), options_));
  const Heading found = rows_->heading();
  const size_t parts = found.rule.columns ? found.rule.columns->size() : 1;
  key_has_parts_ = parts > 1 || (parts == 0 && found.format == Format::kCsv);
  const bool has_bare_keys = options_.format != Format::kKeys &&
                             (found.format == Format::kLines || found.format == Format::kBytes);
  has_stored_keys_ =
      !options_.echo && options_.key_columns.empty() && (options_.hex || !has_bare_keys);
  return absl::OkStatus();
}

Heading RowFile::heading() const {
  Heading heading = rows_->heading();
  heading.rule.exact_lines = options_.format == Format::kBytes;
  heading.rule.normalize = options_.remembered.normalize;
  heading.rule.hash = options_.remembered.hash;
  heading.rule.near = options_.remembered.near;
  return heading;
}

absl::StatusOr<bool> RowFile::Next(Row* row) {
  constexpr uint64_t kMostSkipNotes = 5;
  while (true) {
    absl::StatusOr<bool> more = NextCheckedRow(row);
    if (more.ok() || IsFinal(more.status())) return more;
    if (!options_.skip_bad_rows) return DamageBehind(more.status());
    if (++skipped_rows_ <= kMostSkipNotes) skip_notes_.emplace_back(MessageOf(more.status()));
  }
}

// A damaged file unpacks to garbage for a while before a checksum shows it.
absl::Status RowFile::DamageBehind(const absl::Status& bad_row) {
  constexpr uint64_t kMostBytes = 16 << 20;
  if (!lines_.input().compressed_bytes_read() || !lines_.input().size_bytes()) return bad_row;
  const uint64_t limit = lines_.bytes_read() + kMostBytes;
  for (std::string_view line; lines_.bytes_read() < limit && lines_.Next(&line);) continue;
  return absl::IsInvalidArgument(lines_.status()) ? lines_.status() : bad_row;
}

absl::StatusOr<bool> RowFile::NextCheckedRow(Row* row) {
  absl::StatusOr<bool> more = rows_->Next(row);
  if (!more.value_or(false)) return more;
  const KeyRule& rule = options_.remembered;
  if (!has_stored_keys_ && rule.normalize.value_or(Normalization()) != Normalization()) {
    row->key = made_key_ = rule.normalize->Apply(row->key, key_has_parts_);
    row->is_blank |= rule.normalize->space && row->key.find_first_not_of('\t') == row->key.npos;
  }
  if (rule.is_near() && options_.echo && row->value.empty())
    row->value = converted_ = Cat(lines_.input().name(), ":", line_number());
  if (!row->is_blank) {
    if (!rule.is_near()) NoteLookalike(row->key);
    if (!has_stored_keys_ && rule.hash.value_or(false)) row->key = made_key_ = DigestOf(row->key);
  } else if (!std::exchange(noted_blank_key_, true)) {
    text_->Note(line_number(), "the key is blank; no such row is recorded, or counts as seen");
  }
  if (options_.echo) return true;
  if (options_.value_row) {
    row->value = row->source.text;
    const absl::Status decoded = text_->Decode(&row->value, &converted_);
    if (!decoded.ok()) return text_->ErrorAt(line_number(), MessageOf(decoded));
  }
  const absl::Status fits =
      CheckRowSize(*row, options_.has_long_keys ? kMaxItemBytes : kMaxKeyBytes);
  if (!fits.ok()) return text_->ErrorAt(line_number(), MessageOf(fits));
  return true;
}

// Keys are compared as they are, since only the user can tell whether such a difference matters.
void RowFile::NoteLookalike(std::string_view key) {
  if (options_.hex || (options_.key_columns.empty() && options_.format != Format::kKeys)) return;
  const char* const reason = WhyLookalike(key);
  if (reason == nullptr || std::ranges::count(noted_lookalikes_, reason) > 0) return;
  noted_lookalikes_.push_back(reason);
  text_->Note(line_number(), Cat("the key ", Quoted(key), " has ", reason,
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
