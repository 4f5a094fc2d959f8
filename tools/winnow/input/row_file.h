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
void AddEncodingFlag(Command& command, RowReadOptions* options);

// The rows of a file that the user named, or of standard input. Every command reads through this,
// so all find the same keys.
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
  Heading heading() const override;

  // Prints what was assumed of the file since the last call, and the first few rows skipped.
  void PrintNotes();
  uint64_t skipped_rows() const { return skipped_rows_; }
  const LineReader& lines() const { return lines_; }

 private:
  absl::StatusOr<bool> NextCheckedRow(Row* row);
  absl::Status DamageBehind(const absl::Status& bad_row);
  // Objects that span lines are not read as lines.
  uint64_t line_number() const {
    return text_->line_number() > 0 ? text_->line_number() : lines_.line_number() + 1;
  }
  void NoteLookalike(std::string_view key);
  // Whether `error` is the whole file's, and not one row's.
  bool IsFinal(const absl::Status& error) const { return error == text_->status(); }

  LineReader lines_;
  RowReadOptions options_;
  std::unique_ptr<TextSource> text_;
  std::unique_ptr<RowReader> rows_;
  uint64_t skipped_rows_ = 0;
  std::vector<std::string> skip_notes_;
  std::vector<const char*> noted_lookalikes_;  // Each reason gets one note.
  bool noted_blank_key_ = false;
  bool key_has_parts_ = false;
  bool has_stored_keys_ = false;  // As a dump has, which no rule changes again.
  std::string made_key_;
  std::string converted_;
};

// Says how many rows were skipped, if any were.
void PrintSkippedRows(uint64_t count);

}  // namespace winnow::tools
