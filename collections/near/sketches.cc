#include "collections/near/sketches.h"

#include <cmath>
#include <cstdint>

#include "util/coding.h"
#include "util/hash.h"

namespace winnow {

Sketches::Sketches(std::span<const std::string_view> texts, size_t band_places)
    : keys_per_text_(1 + kSignaturePlaces / band_places) {
  constexpr char kBandPrefix = 'b';
  signatures_.reserve(texts.size());
  key_bytes_.reserve(texts.size() * keys_per_text_);  // So that the views stay true.
  keys_.reserve(texts.size() * keys_per_text_);
  for (const std::string_view text : texts) {
    const Signature signature = SignatureOf(text);
    std::array<char, sizeof(Signature)> bytes;
    auto& stored = signatures_.emplace_back();
    for (size_t place = 0; place < kSignaturePlaces; ++place) {
      StoreFixed(&bytes[place * sizeof(uint32_t)], signature[place]);
      stored[place] = static_cast<char>(Mix(signature[place]));
    }
    const auto add_key = [&](char prefix, size_t first, size_t places) {
      Key& key = key_bytes_.emplace_back(Key{prefix});
      const std::string_view part(&bytes[first * sizeof(uint32_t)], places * sizeof(uint32_t));
      StoreFixed<uint64_t>(&key[1], HashKey(part) + first);
      keys_.emplace_back(key.data(), key.size());
    };
    add_key(kTextRecordPrefix.front(), 0, kSignaturePlaces);
    for (size_t first = 0; first + band_places <= kSignaturePlaces; first += band_places)
      add_key(kBandPrefix, first, band_places);
  }
}

BestMatch::BestMatch(std::string_view signature, double threshold)
    : signature_(signature),
      places_needed_(static_cast<size_t>(std::ceil(threshold * kSignaturePlaces))) {}

void BestMatch::Consider(std::string_view signature, std::string_view id) {
  unsigned agreeing = 0;
  for (size_t place = 0; place < kSignaturePlaces; ++place)
    agreeing += signature[place] == signature_[place];
  if (agreeing < places_needed_) return;
  places_needed_ = agreeing + 1;
  has_match_ = true;
  id_ = id;
}

}  // namespace winnow
