#include "tools/common/text.h"

#include <unicode/normalizer2.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "absl/strings/escaping.h"

namespace winnow::tools {
namespace {

constexpr std::string_view kNamedBytes = "\\\t\n\r";
constexpr std::string_view kByteNames = "\\tnr";

// The byte that the first two characters of `text` spell, or a negative number.
int HexPairValue(std::string_view text) {
  if (text.size() < 2) return -1;
  uint8_t byte = 0;
  return std::from_chars(text.data(), text.data() + 2, byte, 16).ptr == text.data() + 2 ? byte : -1;
}

void AppendSafely(std::string_view bytes, bool escape_backslash, std::string* out) {
  while (true) {
    const size_t plain = PlainBytes(bytes);
    out->append(bytes.substr(0, plain));
    if (plain == bytes.size()) return;
    if (bytes[plain] != '\\' || escape_backslash) out->push_back('\\');
    if (const size_t named = kNamedBytes.find(bytes[plain]); named != std::string_view::npos) {
      out->push_back(kByteNames[named]);
    } else {
      out->append("x").append(Hex(bytes.substr(plain, 1)));
    }
    bytes.remove_prefix(plain + 1);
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
  uint8_t bits = 0;
  for (const char byte : text) bits |= static_cast<uint8_t>(byte);  // This is vectorised.
  if ((bits & 0x80) == 0) return true;
  while (!text.empty()) {
    const size_t length = (text.front() & 0x80) == 0 ? 1 : Utf8CharacterBytes(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

bool IsDecomposed(std::string_view text) {
  // Nothing before U+0300, whose first byte this is, combines or changes.
  constexpr uint8_t kLeastLeadByte = 0xcc;
  uint8_t greatest = 0;
  for (const char byte : text) greatest = std::max(greatest, static_cast<uint8_t>(byte));
  if (greatest < kLeastLeadByte || text.size() > INT32_MAX || !IsUtf8(text)) return false;
  UErrorCode error = U_ZERO_ERROR;
  const icu::Normalizer2* const form = icu::Normalizer2::getNFCInstance(error);
  return form != nullptr &&
         form->isNormalizedUTF8({text.data(), static_cast<int32_t>(text.size())}, error) == 0;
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

size_t PlainBytes(std::string_view bytes) {
  const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~' && byte != '\\'; };
  for (std::string_view rest = bytes;;) {
    rest = {std::ranges::find_if_not(rest, is_plain), rest.end()};
    const size_t length = Utf8CharacterBytes(rest);
    if (length <= 1 || IsControl(rest.substr(0, length))) return bytes.size() - rest.size();
    rest.remove_prefix(length);
  }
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
    const size_t named = text.empty() ? text.npos : kByteNames.find(text[0]);
    if (named != text.npos) {
      bytes->push_back(kNamedBytes[named]);
      text.remove_prefix(1);
    } else if (text.starts_with('x') && HexPairValue(text.substr(1)) >= 0) {
      bytes->push_back(static_cast<char>(HexPairValue(text.substr(1))));
      text.remove_prefix(3);
    } else {
      return BadInput("\\", text.substr(0, 1), " is not an escape");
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

std::string Hex(std::string_view bytes) { return absl::BytesToHexString(ToAbsl(bytes)); }

absl::Status DecodeHex(std::string_view text, std::string* bytes) {
  bytes->clear();
  const bool prefixed = text.starts_with("0x") || text.starts_with("0X");
  for (size_t i = prefixed ? 2 : 0; i < text.size(); i += 2) {
    const int value = HexPairValue(text.substr(i));
    if (value < 0) {
      return BadInput(Quoted(text), " is not pairs of hex digits");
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
