#include "collections/keys/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <utility>

#include "absl/strings/ascii.h"

namespace winnow {
namespace {

bool IsAsciiByte(char byte) { return static_cast<uint8_t>(byte) < 0x80; }

Character::Kind KindOfCode(utf8proc_int32_t code) {
  constexpr utf8proc_int32_t kNextLine = 0x85;
  if ((code >= '\t' && code <= '\r') || code == kNextLine) return Character::Kind::kSpace;
  switch (utf8proc_category_string(code)[0]) {
    case 'M':
      return Character::Kind::kMark;
    case 'S':
      return Character::Kind::kSymbol;
    case 'Z':
      return Character::Kind::kSpace;
    case 'P':
      return Character::Kind::kOther;
    default:
      const utf8proc_category_t category = utf8proc_category(code);
      return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF
                 ? Character::Kind::kOther
                 : Character::Kind::kLetter;
  }
}

// Whether bytes outside ASCII are UTF-8 that can be normalised in linear time. Sorting the marks on
// one letter takes the square of their number, and no language needs more than a few.
bool IsFoldable(std::string_view run) {
  constexpr size_t kMostMarksInARow = 255;
  for (size_t marks = 0; !run.empty();) {
    const Character next = FirstCharacterOf(run);
    marks = next.kind == Character::Kind::kMark ? marks + 1 : 0;
    if (next.code == 0 || marks > kMostMarksInARow) return false;
    run.remove_prefix(next.bytes);
  }
  return true;
}

// For text that is UTF-8, utf8proc can fail only for want of memory.
std::string MapText(std::string_view text, int options) {
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
                   static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE));
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  if (size < 0) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(bytes), static_cast<size_t>(size)};
}

}  // namespace

Character FirstCharacterOf(std::string_view text) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t bytes = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  if (bytes < 0) return {0, 1, Character::Kind::kLetter};
  return {static_cast<char32_t>(code), static_cast<size_t>(bytes), KindOfCode(code)};
}

// An ASCII character never combines with what comes before it. So utf8proc, which is slow, needs to
// see only each run of other characters, with the one before.
std::string FoldCase(std::string_view text) {
  std::string folded;
  folded.reserve(text.size());
  for (auto done = text.begin(); done != text.end();) {
    auto run = std::find_if_not(done, text.end(), IsAsciiByte);
    const auto run_end = std::find_if(run, text.end(), IsAsciiByte);
    if (!IsFoldable({run, run_end})) return std::string(text);
    if (run != run_end && run != done) --run;
    folded.append(done, run);
    // Folding turns one mark into a letter, so the marks are put in order first.
    if (run != run_end) {
      folded += MapText(MapText({run, run_end}, UTF8PROC_DECOMPOSE),
                        UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE);
    }
    done = run_end;
  }
  // Unlike Abseil's, this loop is one that compilers vectorise.
  for (char& byte : folded)
    byte = byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte | ' ') : byte;
  return folded;
}

std::string CollapseSpace(std::string_view text) {
  std::string collapsed;
  collapsed.reserve(text.size());
  for (bool owes_space = false; !text.empty();) {
    const Character next = absl::ascii_isgraph(text.front())
                               ? Character{0, 1, Character::Kind::kLetter}
                               : FirstCharacterOf(text);
    if (next.kind == Character::Kind::kSpace) {
      owes_space = !collapsed.empty();
    } else {
      if (std::exchange(owes_space, false)) collapsed += ' ';
      collapsed += text.substr(0, next.bytes);
    }
    text.remove_prefix(next.bytes);
  }
  return collapsed;
}

}  // namespace winnow
