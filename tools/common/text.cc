#include "tools/common/text.h"

#include <unicode/utf8.h>

#include <algorithm>
#include <cstdint>

namespace winnow::tools {
namespace {

int HexDigitValue(char digit) {
  if (digit >= '0' && digit <= '9') return digit - '0';
  if (digit >= 'a' && digit <= 'f') return digit - 'a' + 10;
  if (digit >= 'A' && digit <= 'F') return digit - 'A' + 10;
  return -1;
}

// The byte that the first two characters of `text` spell, or a negative number.
int HexPairValue(std::string_view text) {
  if (text.size() < 2) return -1;
  const int high = HexDigitValue(text[0]);
  const int low = HexDigitValue(text[1]);
  return high < 0 || low < 0 ? -1 : high * 16 + low;
}

void AppendEscapedByte(char byte, std::string* out) {
  constexpr std::string_view kNamed = "\\\t\n\r";
  out->push_back('\\');
  if (const size_t index = kNamed.find(byte); index != std::string_view::npos) {
    out->push_back("\\tnr"[index]);
  } else {
    out->push_back('x');
    AppendHex({&byte, 1}, out);
  }
}

void AppendSafely(std::string_view bytes, bool escape_backslash, std::string* out) {
  const auto is_plain = [&](char byte) {
    return byte >= ' ' && byte <= '~' && (byte != '\\' || !escape_backslash);
  };
  while (true) {
    const auto plain =
        static_cast<size_t>(std::find_if_not(bytes.begin(), bytes.end(), is_plain) - bytes.begin());
    out->append(bytes.substr(0, plain));
    bytes.remove_prefix(plain);
    if (bytes.empty()) return;
    const size_t length = Utf8CharacterBytes(bytes);
    if (length > 1 && !IsControl(bytes.substr(0, length))) {
      out->append(bytes.substr(0, length));
      bytes.remove_prefix(length);
    } else {
      AppendEscapedByte(bytes.front(), out);
      bytes.remove_prefix(1);
    }
  }
}

}  // namespace

size_t Utf8CharacterBytes(std::string_view text) {
  if (text.empty()) return 0;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  size_t length = 0;
  UChar32 code_point = 0;
  U8_NEXT(bytes, length, text.size(), code_point);
  return code_point < 0 ? 0 : length;
}

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    const size_t length = (text.front() & 0x80) == 0 ? 1 : Utf8CharacterBytes(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

char32_t CodePointOf(std::string_view character) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(character.data());
  size_t length = 0;
  UChar32 code_point = bytes[0];
  if (character.size() > 1) U8_NEXT_UNSAFE(bytes, length, code_point);
  return static_cast<char32_t>(code_point);
}

bool IsControl(std::string_view character) {
  if (character.empty()) return false;
  const char32_t code_point = CodePointOf(character);
  return code_point < ' ' || (code_point >= 0x7f && code_point < 0xa0) ||
         (code_point >= 0x2028 && code_point <= 0x202e) ||
         (code_point >= 0x2066 && code_point <= 0x2069) || code_point == 0xfeff;
}

void AppendEscaped(std::string_view bytes, std::string* out) { AppendSafely(bytes, true, out); }

std::string Escape(std::string_view bytes) {
  std::string text;
  AppendEscaped(bytes, &text);
  return text;
}

absl::Status Unescape(std::string_view text, std::string* bytes) {
  bytes->clear();
  for (size_t slash; (slash = text.find('\\')) != std::string_view::npos;) {
    bytes->append(text.substr(0, slash));
    text.remove_prefix(slash + 1);
    const size_t named = text.empty() ? text.npos : std::string_view("\\tnr").find(text[0]);
    if (named != text.npos) {
      bytes->push_back("\\\t\n\r"[named]);
      text.remove_prefix(1);
    } else if (text.starts_with('x') && HexPairValue(text.substr(1)) >= 0) {
      bytes->push_back(static_cast<char>(HexPairValue(text.substr(1))));
      text.remove_prefix(3);
    } else {
      return absl::InvalidArgumentError(Cat("\\", text.substr(0, 1), " is not an escape"));
    }
  }
  bytes->append(text);
  return absl::OkStatus();
}

std::string Printable(std::string_view bytes) {
  std::string text;
  AppendSafely(bytes, false, &text);
  return text;
}

std::string Quoted(std::string_view bytes) {
  constexpr size_t kShownBytes = 40;
  size_t shown = 0;
  while (shown < std::min(bytes.size(), kShownBytes)) {
    shown += std::max<size_t>(Utf8CharacterBytes(bytes.substr(shown)), 1);
  }
  return Cat("\"", Printable(bytes.substr(0, shown)), shown < bytes.size() ? "...\"" : "\"");
}

void AppendHex(std::string_view bytes, std::string* out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const char byte : bytes) {
    out->push_back(kDigits[static_cast<uint8_t>(byte) >> 4]);
    out->push_back(kDigits[static_cast<uint8_t>(byte) & 15]);
  }
}

std::string Hex(std::string_view bytes) {
  std::string text;
  AppendHex(bytes, &text);
  return text;
}

absl::Status DecodeHex(std::string_view text, std::string* bytes) {
  bytes->clear();
  const bool prefixed = text.starts_with("0x") || text.starts_with("0X");
  for (size_t i = prefixed ? 2 : 0; i < text.size(); i += 2) {
    const int value = HexPairValue(text.substr(i));
    if (value < 0) {
      return absl::InvalidArgumentError(Cat(Quoted(text), " is not pairs of hex digits"));
    }
    bytes->push_back(static_cast<char>(value));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ArgumentBytes(std::string_view argument, bool hex) {
  std::string bytes(argument);
  if (hex) WINNOW_RETURN_IF_ERROR(DecodeHex(argument, &bytes));
  return bytes;
}

}  // namespace winnow::tools
