#include "tools/common/text_decoder.h"

#include <unicode/ustring.h>

#include <algorithm>
#include <iterator>

#include "tools/common/errors.h"

namespace winnow::tools {

TextDecoder::TextDecoder(const char* encoding) : converter_(ucnv_open(encoding, &error_)) {
  ucnv_setToUCallBack(converter_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                      &error_);
}

void TextDecoder::Decode(std::string_view bytes, bool last, std::string* text) {
  constexpr size_t kPieceBytes = 4096;
  do {
    // A byte gives at most one unit, and the piece before may have left half of a pair.
    UChar units[kPieceBytes + 2];
    UChar* end = units;
    const char* next = bytes.data();
    bytes.remove_prefix(std::min(bytes.size(), kPieceBytes));
    ucnv_toUnicode(converter_.getAlias(), &end, std::end(units), &next, bytes.data(), nullptr,
                   /*flush=*/last && bytes.empty() ? 1 : 0, &error_);
    char utf8[3 * std::size(units)];
    int32_t length = 0;
    UErrorCode always_fits = U_ZERO_ERROR;
    u_strToUTF8(utf8, sizeof(utf8), &length, units, static_cast<int32_t>(end - units),
                &always_fits);
    text->append(utf8, static_cast<size_t>(length));
  } while (!bytes.empty());
}

absl::Status TextDecoder::status() const {
  if (U_SUCCESS(error_)) return absl::OkStatus();
  // Every byte is a character in Windows-1252, so only UTF-16 can be malformed.
  const bool malformed = error_ == U_ILLEGAL_CHAR_FOUND || error_ == U_TRUNCATED_CHAR_FOUND;
  return BadInput(malformed ? "the UTF-16 text has half of a character"
                            : Cat("ICU failed with ", u_errorName(error_)));
}

}  // namespace winnow::tools
