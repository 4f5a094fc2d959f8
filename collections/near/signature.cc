#include "collections/near/signature.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "collections/near/shingles.h"
#include "util/hash.h"

#ifdef WINNOW_HAVE_AVX2
#include <immintrin.h>
#endif

namespace winnow {
namespace {

// A place's function multiplies the low half of a shingle's hash by this, and adds the high half.
constexpr Signature kPlaceMultipliers = [] {
  Signature multipliers = {};
  for (size_t place = 0; place < kSignaturePlaces; ++place)
    multipliers[place] = static_cast<uint32_t>(Mix(place + 1)) | 1;
  return multipliers;
}();

void LowerSignature(std::span<const uint64_t> shingles, Signature& signature) {
  for (const uint64_t shingle : shingles) {
    const auto low = static_cast<uint32_t>(shingle);
    const auto high = static_cast<uint32_t>(shingle >> 32);
    for (size_t place = 0; place < kSignaturePlaces; ++place)
      signature[place] = std::min(signature[place], kPlaceMultipliers[place] * low + high);
  }
}

#ifdef WINNOW_HAVE_AVX2
// It takes as many places at a time as stay in registers through all the shingles.
WINNOW_TARGET_AVX2 void LowerSignatureAvx2(std::span<const uint64_t> shingles,
                                           Signature& signature) {
  constexpr size_t kVectors = 4;
  constexpr size_t kPlacesAtOnce = kVectors * sizeof(__m256i) / sizeof(uint32_t);
  for (size_t place = 0; place < kSignaturePlaces; place += kPlacesAtOnce) {
    const auto* const multipliers = reinterpret_cast<const __m256i_u*>(&kPlaceMultipliers[place]);
    auto* const stored = reinterpret_cast<__m256i_u*>(&signature[place]);
    __m256i least[kVectors];
    for (size_t i = 0; i < kVectors; ++i) least[i] = _mm256_loadu_si256(stored + i);
    for (const uint64_t shingle : shingles) {
      const __m256i low = _mm256_set1_epi32(static_cast<int>(shingle));
      const __m256i high = _mm256_set1_epi32(static_cast<int>(shingle >> 32));
      for (size_t i = 0; i < kVectors; ++i) {
        const __m256i product = _mm256_mullo_epi32(_mm256_loadu_si256(multipliers + i), low);
        least[i] = _mm256_min_epu32(least[i], _mm256_add_epi32(product, high));
      }
    }
    for (size_t i = 0; i < kVectors; ++i) _mm256_storeu_si256(stored + i, least[i]);
  }
}
#endif

}  // namespace

Signature SignatureOf(std::string_view text, [[maybe_unused]] InstructionSet instructions) {
  Signature signature;
  signature.fill(UINT32_MAX);
  ForEachShingle(text, [&](std::span<const uint64_t> shingles) {
#ifdef WINNOW_HAVE_AVX2
    if (instructions == InstructionSet::kAvx2) return LowerSignatureAvx2(shingles, signature);
#endif
    LowerSignature(shingles, signature);
  });
  return signature;
}

size_t BandPlacesFor(double threshold) {
  // No wider than this, so that a threshold that is lowered later still finds something.
  constexpr size_t kMostPlaces = 32;
  constexpr double kMostMissed = 0.1;
  size_t places = kMostPlaces;
  while (places > 1 &&
         std::pow(1 - std::pow(threshold, places), kSignaturePlaces / places) > kMostMissed)
    --places;
  return places;
}

}  // namespace winnow
