#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tools/common/command_line.h"
#include "tools/common/line_reader.h"
#include "tools/winnow/rows/read_options.h"
#include "tools/winnow/rows/row.h"
#include "tools/winnow/rows/text_source.h"

namespace winnow::tools {

// Declares the flags that say how a file is written, but for its format and its columns.
void AddReadFlags(Command& command, RowReadOptions* options);

// The rows of a file that the user named, which may be compressed, or of standard input. Options
// that `echo` and have neither a format nor a key make each line a row, whatever its bytes.
class RowFile final : public RowReader {
 public:
  // It reads nothing yet. See LineOptions for `before_read`.
  static absl::StatusOr<std::unique_ptr<RowFile>> Open(
      const std::string& path, const RowReadOptions& options,
      std::function<absl::Status()> before_read = {});
  RowFile(LineReader lines, RowReadOptions options);

  // Reads as far as the first row, to learn how the file is laid out. A regular file may be started
  // again.
  absl::Status Start();
  absl::StatusOr<bool> Next(Row* row) override;
  Heading heading() const override { return rows_ ? rows_->heading() : Heading(); }
  // Puts a regular file back to its start, where another that has it open will find it.
  absl::Status Rewind() { return lines_.Rewind(); }

  // Prints what was assumed of the file since the last call, and the first few rows skipped.
  void PrintNotes();
  uint64_t skipped_rows() const { return skipped_rows_; }
  const LineReader& lines() const { return lines_; }

 private:
  absl::StatusOr<bool> NextLine(Row* row);
  absl::StatusOr<bool> NextCheckedRow(Row* row);
  void NoteLookalike(std::string_view key);
  // Whether `error` is the whole file's, and not one row's.
  bool IsFinal(const absl::Status& error) const { return error == text_->status(); }

  LineReader lines_;
  RowReadOptions options_;
  std::unique_ptr<TextSource> text_;  // These two are null for plain lines.
  std::unique_ptr<RowReader> rows_;
  uint64_t skipped_rows_ = 0;
  std::vector<std::string> skip_notes_;
  std::vector<const char*> noted_lookalikes_;  // Each reason gets one note.
  std::string converted_;
};

inline bool ComparesWholeLines(const RowReadOptions& options) {
  return options.echo && !options.format && options.key_columns.empty() &&
         options.usual_key_columns.empty();
}

// Says how many rows were skipped, if any were.
void PrintSkippedRows(uint64_t count);

}  // namespace winnow::tools
