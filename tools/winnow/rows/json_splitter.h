#pragma once

#include <cstddef>
#include <string_view>

#include "tools/winnow/rows/text_source.h"

namespace winnow::tools {

// Cuts JSON into its objects, where they span lines or are the elements of an array. It holds only
// one at a time. Arrays that follow one another, as in a file that was appended to, read as one.
class JsonSplitter {
 public:
  explicit JsonSplitter(TextSource* source) : source_(source) {}

  // False at the end. The object has the indentation of its line. An error ends the source.
  absl::StatusOr<bool> Next(SourceText* object);
  // Where the last object starts.
  uint64_t line_number() const { return line_number_; }

 private:
  // As LineReader::NextPiece wants it. A piece ends after an object, or at what cannot start one.
  size_t FindEnd(std::string_view text);

  TextSource* source_;
  uint64_t line_number_ = 0;
  std::string_view line_break_ = "\n";
  size_t scanned_ = 0;
  size_t depth_ = 0;  // Of braces.
  bool in_string_ = false;
  bool in_array_ = false;
};

}  // namespace winnow::tools
