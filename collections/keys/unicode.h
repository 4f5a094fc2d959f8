// What keys and shingles need of Unicode.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace winnow {

struct Character {
  enum class Kind {
    kLetter,  // Or a digit, a character that is not assigned, or a byte that is not UTF-8.
    kMark,
    kSymbol,
    kSpace,
    kOther,  // Punctuation and controls.
  };

  char32_t code;  // 0 for a byte that is not UTF-8.
  size_t bytes;
  Kind kind;
};

// `text` must not be empty.
Character FirstCharacterOf(std::string_view text);

// As Normalization describes them.
std::string FoldCase(std::string_view text);
std::string CollapseSpace(std::string_view text);

}  // namespace winnow
