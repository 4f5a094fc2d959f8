#include "table/symbols.h"

#include "util/assert.h"

namespace winnow {

std::optional<Symbols> Symbols::Parse(std::string_view encoded) {
  Symbols symbols;
  for (Decoder in(encoded); !in.empty();) {
    const std::string_view bytes = in.Bytes(in.Fixed<uint8_t>());
    if (bytes.empty() || bytes.size() > kMostBytes || symbols.count() == kEscape) {
      return std::nullopt;
    }
    symbols.Add({WordAt(bytes, 0), bytes.size()});
  }
  return symbols;
}

std::string Symbols::Encode() const {
  std::string out;
  for (size_t code = 0; code < count_; ++code) {
    AppendFixed(out, sizes_[code]);
    AppendFixed(out, words_[code]);
    out.resize(out.size() - kMostBytes + sizes_[code]);
  }
  return out;
}

void Symbols::Add(Symbol symbol) {
  WINNOW_ASSERT(count_ < kEscape);
  words_[count_] = symbol.word;
  sizes_[count_++] = static_cast<uint8_t>(symbol.size);
}

}  // namespace winnow
