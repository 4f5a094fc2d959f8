#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/winnow/rows/text_source.h"

namespace winnow::tools {

// How a CSV or TSV file separates and quotes its fields.
struct Dialect {
  char delimiter = ',';
  Quotes quotes = Quotes::kStrip;
  bool padded = false;  // Spaces after a delimiter are layout, and not part of the field.
  size_t width = 0;     // Of a full row, if a header has shown it.
};

struct Record {
  uint64_t first_line = 0;
  std::vector<std::string_view> fields = {};
  SourceText source = {};
  size_t quoted_fields = 0;
  // A quote follows some other delimiter inside a field, so the dialect is probably wrong.
  bool has_foreign_quote = false;
};

// Splits lines into records, as RFC 4180 does. A line break inside quotes becomes one LF, so that
// a file reads the same whichever system saved it.
class RecordParser {
 public:
  RecordParser(TextSource* source, const Dialect& dialect, uint64_t max_record_bytes)
      : source_(source), dialect_(dialect), max_record_bytes_(max_record_bytes) {}

  // Moves to the next record that is not an empty row. False at the end.
  absl::StatusOr<bool> Next();
  // Lasts until the next call.
  const Record& record() const { return record_; }

 private:
  absl::Status SplitPlain(std::string_view line);
  // Takes quotes for a writer's if the record makes sense that way, and else for text.
  absl::Status SplitJudgingQuotes(std::string_view line);
  // Unless quotes `may_span` delimiters and lines, they count only around a whole field.
  absl::Status SplitWithQuotes(std::string_view line, bool may_span);
  // These two append one field to `text_`, and leave `*line` at the delimiter or the end.
  void ReadBareField(std::string_view* line);
  absl::Status ReadQuotedField(std::string_view* line);
  // Moves to the next line of a field that is in quotes.
  bool ContinueOnNextLine(std::string_view* line);
  size_t PlainWidth(std::string_view line) const;
  absl::Status TooManyFields() const;

  TextSource* source_;
  Dialect dialect_;
  uint64_t max_record_bytes_;
  Record record_;
  std::string text_;
  std::string source_lines_;  // Of a record that has several.
  std::vector<size_t> field_ends_;
  std::string first_line_;  // A copy that outlasts looking ahead.
  size_t widest_ = 0;       // Of the records so far.
  size_t full_width_ = 0;   // While quotes are being judged.
  // The last lines that showed quotes to be a writer's, and to be text. No file has both.
  uint64_t writers_line_ = 0;
  uint64_t literal_line_ = 0;
};

}  // namespace winnow::tools
