#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "tools/common/input.h"
#include "tools/common/text_decoder.h"

namespace winnow::tools {

struct LineOptions {
  // True reads text as people save it: a byte order mark is dropped, UTF-16 becomes UTF-8, and each
  // line may end in LF, CRLF or CR. False splits at LF, and keeps
  // every other byte.
  bool text = true;
  // A longer line is OutOfRange.
  size_t max_line_bytes = size_t{1} << 20;
  // Called before each read, which may wait for a slow stream. Its error ends the lines.
  std::function<absl::Status()> before_read = {};
};

// Streams lines, in memory bounded by the longest. The last needs no line break.
//
//   WINNOW_ASSIGN_OR_RETURN(LineReader lines, LineReader::Open("-"));
//   for (std::string_view line; lines.Next(&line);) Use(line);
//   return lines.status();
class LineReader {
 public:
  // "-" is standard input.
  static absl::StatusOr<LineReader> Open(const std::string& path, const LineOptions& options = {});
  explicit LineReader(std::unique_ptr<Input> input, const LineOptions& options = {});

  // False at the end, and after an error. `*line` has no line break, and lasts until the next call.
  bool Next(std::string_view* line);
  // The same for a piece of text that is not a line. `find_end` gets all that has been read and not
  // yet given, again with more for as long as it returns npos. The end of the input ends a piece.
  bool NextPiece(absl::FunctionRef<size_t(std::string_view)> find_end, std::string_view* piece);
  // What has been read and not yet given, once `is_enough` says so or the input has ended.
  std::string_view Peek(absl::FunctionRef<bool(std::string_view)> is_enough);
  const absl::Status& status() const { return status_; }

  // Of the line that Next gave last. Numbers start at 1.
  uint64_t line_number() const { return line_number_; }
  // What ended that line. A last line that has no line break is given that of the line before.
  std::string_view line_break() const { return line_break_; }
  // Whether the text is UTF-8 that started with a byte order mark.
  bool had_byte_order_mark() const { return had_byte_order_mark_; }
  // InvalidArgument: "words.txt:12: `message`".
  absl::Status ErrorAt(uint64_t line_number, std::string_view message) const;
  absl::Status Error(std::string_view message) const { return ErrorAt(line_number_, message); }

  const Input& input() const { return *input_; }
  // Out of the input's size_bytes().
  uint64_t bytes_read() const { return input_->compressed_bytes_read().value_or(bytes_read_); }
  // Starts again from the first line. Only for an input whose size is known.
  absl::Status Rewind();

 private:
  absl::Status Refill();
  absl::Status ReadInto(std::string* buffer);
  // The place of the next `byte`, or the size of the text. It searches on from `*place`.
  size_t Find(char byte, size_t* place) const;
  bool CheckLength(std::string_view line);

  std::unique_ptr<Input> input_;
  LineOptions options_;
  std::optional<TextDecoder> decoder_;
  std::string text_;
  size_t position_ = 0;  // In `text_`, of the next line.
  size_t next_lf_ = 0;
  size_t next_cr_ = 0;
  std::string_view line_break_ = "\n";
  bool had_byte_order_mark_ = false;
  bool ended_ = false;
  uint64_t line_number_ = 0;
  uint64_t bytes_read_ = 0;

  absl::Status status_;
};

}  // namespace winnow::tools
