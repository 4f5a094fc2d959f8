#include "collections/keys/url.h"

#include <uriparser/Uri.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "util/status.h"

namespace winnow {
namespace {

// Real URLs hold characters that RFC 3986 forbids, such as é, | and [, and a server may tell them
// from their escapes. So each passes through the parser as this mark and two hex digits, and comes
// back as it was. Spaces, controls and backslashes get no disguise, and so fail to parse: with one
// of those, nobody can say where the URL or its host ends.
constexpr char kDisguise = '$';

void AppendDisguised(std::string_view part, bool is_authority, std::string& out) {
  constexpr std::string_view kForbidden = "$\"<>^`{|}#";
  for (const char byte : part) {
    const auto code = static_cast<uint8_t>(byte);
    if (code >= 0x80 || std::ranges::count(kForbidden, byte) > 0 ||
        (!is_authority && (byte == '[' || byte == ']'))) {
      out += kDisguise;
      out += Cat(absl::Hex(code, absl::kZeroPad2));
    } else {
      out += byte;
    }
  }
}

std::string Undisguised(std::string_view text) {
  std::string plain;
  for (size_t mark; (mark = text.find(kDisguise)) != text.npos; text.remove_prefix(mark + 3)) {
    uint8_t code = 0;
    std::from_chars(text.data() + mark + 1, text.data() + mark + 3, code, 16);
    (plain += text.substr(0, mark)) += static_cast<char>(code);
  }
  return plain += text;
}

// Only for the schemes in which an empty path means "/" too.
std::optional<std::string_view> DefaultPortOf(std::string_view scheme) {
  constexpr std::pair<std::string_view, std::string_view> kPorts[] = {
      {"http", "80"}, {"https", "443"}, {"ws", "80"}, {"wss", "443"}, {"ftp", "21"}};
  for (const auto& [name, port] : kPorts) {
    if (absl::EqualsIgnoreCase(ToAbsl(scheme), ToAbsl(name))) return port;
  }
  return std::nullopt;
}

bool Succeeded(int result) {
  if (result == URI_ERROR_MALLOC) throw std::bad_alloc();
  return result == URI_SUCCESS;
}

// None unless it is a URL with a scheme and a host.
std::optional<std::string> NormalizeSyntax(std::string_view url, std::string_view default_port) {
  UriUriA parts;
  if (!Succeeded(uriParseSingleUriExA(&parts, url.data(), url.data() + url.size(), nullptr)))
    return std::nullopt;
  const absl::Cleanup free_parts = [&] { uriFreeUriMembersA(&parts); };
  if (parts.scheme.first == nullptr || parts.hostText.first == parts.hostText.afterLast)
    return std::nullopt;
  const std::string_view port(parts.portText.first, parts.portText.afterLast);
  if (port.empty() || port == default_port) parts.portText = {};

  int size = 0;
  if (!Succeeded(uriNormalizeSyntaxA(&parts)) ||
      !Succeeded(uriToStringCharsRequiredA(&parts, &size)))
    return std::nullopt;
  std::string normal(size, '\0');
  if (!Succeeded(uriToStringA(normal.data(), &parts, size + 1, nullptr))) return std::nullopt;
  return normal;
}

}  // namespace

std::string NormalizeUrl(std::string_view text) {
  // The parser recurses for each character, so a longer text could overflow a thread's stack.
  constexpr size_t kMostUrlBytes = 8192;
  const size_t colon = text.find(':');
  if (colon == text.npos || !text.substr(colon).starts_with("://")) return std::string(text);
  const std::optional<std::string_view> default_port = DefaultPortOf(text.substr(0, colon));
  const size_t path = std::min(text.find_first_of("/?#", colon + 3), text.size());
  const size_t fragment = std::min(text.find('#', path), text.size());

  std::string url;
  AppendDisguised(text.substr(0, path), /*is_authority=*/true, url);
  if (default_port && !text.substr(path).starts_with('/')) url += '/';
  AppendDisguised(text.substr(path, fragment - path), /*is_authority=*/false, url);
  // Scripts take such a fragment for the name of a page.
  if (text.substr(fragment).starts_with("#/") || text.substr(fragment).starts_with("#!"))
    AppendDisguised(text.substr(fragment + 1), /*is_authority=*/false, url += '#');
  if (url.size() > kMostUrlBytes) return std::string(text);
  const std::optional<std::string> normal = NormalizeSyntax(url, default_port.value_or(""));
  return normal ? Undisguised(*normal) : std::string(text);
}

}  // namespace winnow
