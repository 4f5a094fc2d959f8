#include "tools/winnow/rows/cell_text.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "tools/common/text.h"

namespace winnow::tools {
namespace {

// The byte that `text` starts by spelling, if it is one that AppendCsvEscaped might have spelt.
std::optional<char> LeadingCsvEscape(std::string_view text) {
  const auto is_digit = [](char digit) {
    return (digit >= '0' && digit <= '9') || (digit >= 'a' && digit <= 'f');
  };
  std::string byte;
  if (text.size() < 4 || !text.starts_with("\\x") || !is_digit(text[2]) || !is_digit(text[3]) ||
      !DecodeHex(text.substr(2, 2), &byte).ok()) {
    return std::nullopt;
  }
  const bool printable = byte[0] >= ' ' && byte[0] <= '~';
  return printable && byte[0] != '\\' ? std::nullopt : std::optional(byte[0]);
}

}  // namespace

void AppendCsvEscaped(std::string_view bytes, std::string* out) {
  const auto is_plain = [](char byte) {
    return (byte >= ' ' && byte <= '~' && byte != '\\') || byte == '\n';
  };
  while (!bytes.empty()) {
    auto length = static_cast<size_t>(std::ranges::find_if_not(bytes, is_plain) - bytes.begin());
    if (length == 0) {
      length = Utf8CharacterBytes(bytes);
      if (IsControl(bytes.substr(0, length)) || LeadingCsvEscape(bytes)) length = 0;
    }
    if (length == 0) {
      out->append("\\x");
      AppendHex(bytes.substr(0, 1), out);
    }
    out->append(bytes.substr(0, length));
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
}

void UnescapeCsv(std::string_view text, std::string* bytes) {
  bytes->clear();
  for (size_t slash; (slash = text.find('\\')) != std::string_view::npos;) {
    const std::optional<char> byte = LeadingCsvEscape(text.substr(slash));
    bytes->append(text.substr(0, slash)).push_back(byte.value_or('\\'));
    text.remove_prefix(slash + (byte ? 4 : 1));
  }
  bytes->append(text);
}

bool NeedsApostrophe(std::string_view text) {
  if (text.empty()) return false;
  // Even a word is converted if it has a digit ("MAR1") or is a truth value.
  return !absl::ascii_isalpha(static_cast<unsigned char>(text.front())) ||
         text.find_first_of("0123456789") != std::string_view::npos ||
         absl::EqualsIgnoreCase(ToAbsl(text), "true") ||
         absl::EqualsIgnoreCase(ToAbsl(text), "false");
}

std::string_view WithoutApostrophe(std::string_view text) {
  return text.substr(text.starts_with('\'') ? 1 : 0);
}

}  // namespace winnow::tools
