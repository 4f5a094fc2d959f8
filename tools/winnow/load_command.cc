#include "tools/winnow/bulk_load.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/rows/readers.h"

namespace winnow::tools {
namespace {

constexpr std::string_view kQuotesNames[] = {"keep", "strip"};
constexpr std::string_view kEncodingNames[] = {"unicode", "windows-1252", "bytes"};

struct LoadFlags : StoreFlags {
  std::string file;
  RowReadOptions read;
};

class FileRows final : public RowSource {
 public:
  FileRows(LineReader lines, RowReadOptions options)
      : lines_(std::move(lines)), options_(std::move(options)) {}

  absl::Status Start() override {
    if (text_ != nullptr) WINNOW_RETURN_IF_ERROR(lines_.Rewind());
    text_ = std::make_unique<TextSource>(&lines_, options_.encoding);
    WINNOW_ASSIGN_OR_RETURN(rows_, OpenRowReader(text_.get(), options_));
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Next(Row* row) override {
    WINNOW_ASSIGN_OR_RETURN(const bool more, rows_->Next(row));
    if (!more) return false;
    const absl::Status fits = CheckRowSize(*row);
    if (!fits.ok()) return text_->Error(MessageOf(fits));
    return true;
  }

  void Finish() override {
    for (const std::string& note : text_->notes()) PrintMessage(Cat("note: ", note));
  }

  const LineReader* lines() const override { return &lines_; }

 private:
  LineReader lines_;
  RowReadOptions options_;
  std::unique_ptr<TextSource> text_;
  std::unique_ptr<RowReader> rows_;
};

absl::StatusOr<ExitCode> RunLoad(const LoadFlags& flags) {
  RowReadOptions options = flags.read;
  options.hex = flags.hex;
  WINNOW_ASSIGN_OR_RETURN(LineReader lines,
                          LineReader::Open(flags.file, {.max_line_bytes = options.max_row_bytes}));
  FileRows rows(std::move(lines), std::move(options));
  return BulkLoad(rows, flags);
}

absl::Status ParseDelimiter(std::string_view text, std::optional<char>* delimiter) {
  if (text == "tab" || text == "\\t") text = "\t";
  if (text.size() != 1 || text.find_first_of("\"\r\n") == 0) {
    return BadInput(Quoted(text), " is not one ASCII character, or tab");
  }
  *delimiter = text.front();
  return absl::OkStatus();
}

}  // namespace

void AddLoadCommand(Command& program) {
  Command load = program.AddCommand("load", "Load CSV, TSV, JSON Lines, lines or an ldb dump");
  LoadFlags& flags = BindAction(load, RunLoad);
  RowReadOptions& read = flags.read;
  flags.AddWithHexTo(load);
  load.Add("FILE", &flags.file, "What to load; - is standard input");
  load.Custom("--format FORMAT", OneOf<Format>(kFormatNames, &read.format),
              "csv, tsv, jsonl, lines or ldb; by default,\nwhat the name or the first lines show");
  load.Add("--key COLUMN", &read.key_column,
           "A name, or a number from 1. With no column and\nno --header, rows are as dump writes "
           "them");
  load.Add("--value COLUMN", &read.value_column, "Likewise; without it, values are empty");
  load.Flag("--header", &read.header, "There is a header; naming a column implies it");
  load.Add("--ttl TIME", &flags.ttl, "For rows with no expiry: 90s, 1h, 7d");
  load.Custom(
      "--delimiter C",
      [&read](std::string_view text) { return ParseDelimiter(text, &read.delimiter); },
      "One character, or tab");
  load.Custom("--quotes keep|strip", OneOf<Quotes>(kQuotesNames, &read.quotes),
              "Whether quotes around a field are text");
  load.Custom("--encoding NAME", OneOf<TextEncoding>(kEncodingNames, &read.encoding),
              "unicode (default), windows-1252 or bytes");
  load.Add("--skip-lines N", &read.skip_lines, "Pass over this many lines first");
  load.Size("--max-row", &read.max_row_bytes, "Refuse a longer row (default 64MiB)");
  load.Flag("--spreadsheet", &read.spreadsheet, "The file is from dump --spreadsheet");
  flags.AddTuningTo(load);
  load.Examples({"winnow load store users.csv --key id --value email",
                 "winnow load store events.jsonl --key id --value payload --ttl 7d",
                 "zcat urls.gz | winnow load seen - --format lines",
                 "ldb --db=rocks scan --hex > rows && winnow load store rows --format ldb"});
}

}  // namespace winnow::tools
