// The 512-bit line of a blocked Bloom filter. The high bits of a remixed hash choose the line; the
// functions here set and test that hash's bits within it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "filter/instruction_set.h"

#ifdef WINNOW_HAVE_AVX2
#include <immintrin.h>
#endif

namespace winnow {

inline constexpr uint64_t kBloomLineBits = 512;
inline constexpr int kMaxBloomLineProbes = 32;

struct alignas(64) BloomLine {
  uint32_t words[16];
};

// Probes come in rounds of eight. Each round draws 32 new bits from the hash, and each probe is the
// top nine bits of their product with one of these.
inline constexpr uint64_t kBloomRoundMultiplier = 0xd1342543de82ef95;
alignas(32) inline constexpr uint32_t kBloomProbeMultipliers[8] = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef373, 0xa54ff53b, 0x510e527f, 0x9b05688d, 0x1f83d9ab, 0x5be0cd19};

// Calls `visit(word_index, bit_mask)` for each of the hash's probes.
template <typename Visitor>
inline void ForEachLineBit(uint64_t hash, int probes, Visitor visit) {
  for (; probes > 0; probes -= 8) {
    hash *= kBloomRoundMultiplier;
    const auto draw = static_cast<uint32_t>(hash >> 32);
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      if (i == probes) return;
      const uint32_t bit = draw * kBloomProbeMultipliers[i] >> 23;
      visit(bit / 32, uint32_t{1} << (bit % 32));
    }
  }
}

inline void AddToLine(BloomLine& line, uint64_t hash, int probes) {
  ForEachLineBit(hash, probes, [&](uint32_t word, uint32_t mask) { line.words[word] |= mask; });
}

inline bool LineContainsPortable(const BloomLine& line, uint64_t hash, int probes) {
  uint32_t missing = 0;
  ForEachLineBit(hash, probes,
                 [&](uint32_t word, uint32_t mask) { missing |= ~line.words[word] & mask; });
  return missing == 0;
}

#ifdef WINNOW_HAVE_AVX2
// With up to eight probes, no branch depends on the line, so the next lookup need not wait for it.
WINNOW_TARGET_AVX2 inline bool LineContainsAvx2(const BloomLine& line, uint64_t hash, int probes) {
  const auto* halves = reinterpret_cast<const __m256i*>(line.words);
  const __m256i multipliers = *reinterpret_cast<const __m256i*>(kBloomProbeMultipliers);
  uint64_t missing = 0;
  for (int done = 0; done < probes; done += 8) {
    hash *= kBloomRoundMultiplier;
    const __m256i products =
        _mm256_mullo_epi32(_mm256_set1_epi32(static_cast<int>(hash >> 32)), multipliers);
    const __m256i indexes = _mm256_srli_epi32(products, 28);
    const __m256i words = _mm256_castps_si256(
        _mm256_blendv_ps(_mm256_castsi256_ps(_mm256_permutevar8x32_epi32(halves[0], indexes)),
                         _mm256_castsi256_ps(_mm256_permutevar8x32_epi32(halves[1], indexes)),
                         _mm256_castsi256_ps(products)));
    // Shifting left by 31 minus its number makes the probed bit the sign.
    const __m256i shifts =
        _mm256_andnot_si256(_mm256_srli_epi32(products, 23), _mm256_set1_epi32(31));
    const int found = _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_sllv_epi32(words, shifts)));
    missing |= static_cast<uint64_t>(found ^ 0xff) << done;
  }
  return (missing & ((uint64_t{1} << probes) - 1)) == 0;
}
#else
inline bool LineContainsAvx2(const BloomLine& line, uint64_t hash, int probes) {
  return LineContainsPortable(line, hash, probes);
}
#endif

inline bool LineContains(const BloomLine& line, uint64_t hash, int probes, InstructionSet set) {
  return set == InstructionSet::kAvx2 ? LineContainsAvx2(line, hash, probes)
                                      : LineContainsPortable(line, hash, probes);
}

// The expected false-positive rate. Lines fill unevenly, so it is above the classic formula's.
double BloomLinesRate(uint64_t items, uint64_t lines, int probes);

// The number of probes that makes that rate least.
int BestBloomLineProbes(uint64_t items, uint64_t lines);

}  // namespace winnow
