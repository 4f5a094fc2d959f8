#include "tools/common/json_writer.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "absl/strings/str_format.h"
#include "tools/common/text.h"

namespace winnow::tools {
namespace {

void AppendJsonCharacter(std::string_view character, std::string* out) {
  const size_t named = std::string_view("\"\\\t\n\r").find(character.front());
  if (named != std::string_view::npos) {
    out->push_back('\\');
    out->push_back("\"\\tnr"[named]);
  } else if (IsControl(character)) {
    absl::StrAppendFormat(out, "\\u%04x", uint32_t{CodePointOf(character)});
  } else {
    out->append(character);
  }
}

}  // namespace

JsonWriter& JsonWriter::Key(std::string_view name) {
  Value(name).text_.push_back(':');
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::Value(std::string_view text) {
  Literal("\"");
  while (!text.empty()) {
    const char byte = text.front();
    size_t length = 1;
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\') {
      text_.push_back(byte);
    } else {
      length = Utf8CharacterBytes(text);
      AppendJsonCharacter(length == 0 ? "\xef\xbf\xbd" : text.substr(0, length), &text_);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return Close('"');
}

JsonWriter& JsonWriter::Value(double value) {
  if (!std::isfinite(value)) return Null();
  char digits[32];
  return Literal({digits, std::to_chars(digits, digits + sizeof(digits), value).ptr});
}

JsonWriter& JsonWriter::Bytes(std::string_view name, std::string_view bytes, bool hex) {
  return hex || !IsUtf8(bytes) ? Field(Cat(name, "_hex"), Hex(bytes)) : Field(name, bytes);
}

JsonWriter& JsonWriter::Open(char bracket) {
  Literal({&bracket, 1});
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::Close(char bracket) {
  text_.push_back(bracket);
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::Literal(std::string_view text) {
  if (needs_comma_) text_.push_back(',');
  text_.append(text);
  needs_comma_ = true;
  return *this;
}

}  // namespace winnow::tools
