#include "tools/winnow/rows/column_names.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <charconv>

#include "tools/common/text.h"

namespace winnow::tools {
namespace {

std::u32string FoldName(std::string_view name) {
  constexpr std::u32string_view kSeparators = U" \t\n_-\u00a0";
  std::u32string folded;
  while (!name.empty()) {
    const size_t length = std::max<size_t>(Utf8CharacterBytes(name), 1);
    const char32_t code_point = CodePointOf(name.substr(0, length));
    if (kSeparators.find(code_point) == kSeparators.npos) {
      folded.push_back(static_cast<char32_t>(u_tolower(static_cast<UChar32>(code_point))));
    }
    name.remove_prefix(length);
  }
  return folded;
}

}  // namespace

ColumnChoice::ColumnChoice(std::string_view text) : name(text) {
  const bool is_marked = text.starts_with('=') || text.starts_with('#');
  const std::string_view digits = text.substr(is_marked ? 1 : 0);
  size_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc() || end != digits.end()) return;
  name = text.starts_with('#') ? "" : digits;
  if (!text.starts_with('=')) number = value;
}

std::vector<size_t> FindName(std::span<const std::string_view> names, std::string_view wanted) {
  std::vector<size_t> found;
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == wanted) found.push_back(i);
  }
  if (!found.empty()) return found;
  const std::u32string folded = FoldName(wanted);
  for (size_t i = 0; i < names.size() && !folded.empty(); ++i) {
    if (FoldName(names[i]) == folded) found.push_back(i);
  }
  return found;
}

std::string ListNames(std::span<const std::string_view> names) {
  constexpr size_t kListedNames = 12;
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kListedNames); ++i) {
    list += Cat(i == 0 ? "" : ", ", Quoted(names[i]));
  }
  return names.empty() ? "none" : names.size() > kListedNames ? list + ", ..." : list;
}

}  // namespace winnow::tools
