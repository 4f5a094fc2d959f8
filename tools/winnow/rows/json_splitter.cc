#include "tools/winnow/rows/json_splitter.h"

#include <algorithm>

#include "tools/common/text.h"

namespace winnow::tools {

size_t JsonSplitter::FindEnd(std::string_view text) {
  while (scanned_ < text.size()) {
    const char byte = text[scanned_++];
    if (in_string_) {
      in_string_ = byte != '"';
      scanned_ += byte == '\\';
    } else if (depth_ > 0 || byte == '{') {
      in_string_ = byte == '"';
      depth_ += byte == '{';
      if (byte == '}' && --depth_ == 0) return scanned_;
    } else if (byte == (in_array_ ? ']' : '[')) {
      in_array_ = !in_array_;
    } else if (byte != ',' && byte != '\n' && !IsBlank({&byte, 1})) {
      return scanned_;
    }
  }
  return std::string_view::npos;
}

absl::StatusOr<bool> JsonSplitter::Next(SourceText* object) {
  LineReader& lines = source_->lines();
  line_number_ = lines.line_number() + 1;
  scanned_ = 0;
  std::string_view piece;
  lines.NextPiece([this](std::string_view text) { return FindEnd(text); }, &piece);
  WINNOW_RETURN_IF_ERROR(source_->status());
  const size_t start = std::min(piece.find_first_not_of("[], \t\r\n\x1a"), piece.size());
  const std::string_view before = piece.substr(0, start);
  line_number_ += static_cast<uint64_t>(std::ranges::count(before, '\n'));
  const char* const problem = depth_ > 0 ? "this object is never closed"
                              : start == piece.size()
                                  ? (in_array_ ? "the array is never closed" : nullptr)
                              : piece[start] != '{' ? "what starts here is not an object"
                                                    : nullptr;
  if (problem != nullptr)
    return source_->Abandon(source_->ErrorAt(line_number_, Cat("bad JSON: ", problem)));
  if (piece.find("\r\n") != std::string_view::npos) line_break_ = "\r\n";
  *object = {piece.substr(before.find_last_not_of(" \t") + 1), line_break_};
  return start < piece.size();
}

}  // namespace winnow::tools
