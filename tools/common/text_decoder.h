#pragma once

#include <unicode/ucnv.h>

#include <string>
#include <string_view>

#include "util/status.h"

namespace winnow::tools {

// Turns a stream of bytes into UTF-8, with ICU.
class TextDecoder {
 public:
  // `encoding` is ICU's name for a kind of UTF-16 or UTF-32, or "windows-1252".
  explicit TextDecoder(const char* encoding);

  // Appends to `text`. A character may be split between calls, unless these bytes are the `last`.
  // Stops for good at a malformed character, having appended all that came before it.
  void Decode(std::string_view bytes, bool last, std::string* text);
  absl::Status status() const;

 private:
  UErrorCode error_ = U_ZERO_ERROR;
  icu::LocalUConverterPointer converter_;
};

}  // namespace winnow::tools
