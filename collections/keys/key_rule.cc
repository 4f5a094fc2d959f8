#include "winnow/key_rule.h"

#include <sodium/core.h>
#include <sodium/crypto_generichash_blake2b.h>

#include <cstddef>

#include "collections/keys/unicode.h"
#include "collections/keys/url.h"

namespace winnow {
namespace {

std::string NormalizePart(std::string_view part, const Normalization& how) {
  std::string text = how.space ? CollapseSpace(part) : std::string(part);
  if (how.letter_case) text = FoldCase(text);
  if (how.url) text = NormalizeUrl(text);
  // An escape may have stood for a capital.
  return how.url && how.letter_case ? FoldCase(text) : text;
}

}  // namespace

std::string Normalization::Apply(std::string_view item, bool has_parts) const {
  if (!has_parts) return NormalizePart(item, *this);
  std::string key, part;
  for (size_t i = 0; i < item.size(); ++i) {
    if (item[i] == '\t') {
      (key += NormalizePart(part, *this)) += '\t';
      part.clear();
      continue;
    }
    // An escaped tab that is about to become a space needs its backslash no longer.
    if (item[i] == '\\' && i + 1 < item.size() && (item[++i] != '\t' || !space)) part += '\\';
    part += item[i];
  }
  return key += NormalizePart(part, *this);
}

std::vector<std::string_view> Normalization::Names() const {
  std::vector<std::string_view> names;
  if (url) names.emplace_back("url");
  if (letter_case) names.emplace_back("case");
  if (space) names.emplace_back("space");
  return names;
}

std::string DigestOf(std::string_view item) {
  constexpr size_t kDigestBytes = 16;
  // It picks the fastest code for this processor.
  [[maybe_unused]] static const int started = sodium_init();
  std::string digest(kDigestBytes, '\0');
  crypto_generichash_blake2b(reinterpret_cast<unsigned char*>(digest.data()), digest.size(),
                             reinterpret_cast<const unsigned char*>(item.data()), item.size(),
                             nullptr, 0);
  return digest;
}

std::string KeyRule::KeyOf(std::string_view item) const {
  const bool hashes = hash.value_or(false);
  if (!normalize) return hashes ? DigestOf(item) : std::string(item);
  std::string normal = normalize->Apply(item, columns && columns->size() > 1);
  return hashes ? DigestOf(normal) : normal;
}

}  // namespace winnow
