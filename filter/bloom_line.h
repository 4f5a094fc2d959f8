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
// As _mm_blendv_epi8, which GCC 12 compiles to its first argument under -funsigned-char.
WINNOW_TARGET_AVX2 inline __m128i BlendBytes(__m128i if_clear, __m128i if_set, __m128i top_bits) {
  using Bytes = int8_t __attribute__((vector_size(16)));
  return reinterpret_cast<__m128i>(reinterpret_cast<Bytes>(top_bits) < 0
                                       ? reinterpret_cast<Bytes>(if_set)
                                       : reinterpret_cast<Bytes>(if_clear));
}

// Tests the first `probes` of one round, which may be eight or more for all of them.
WINNOW_TARGET_AVX2 inline bool RoundIsSet(const BloomLine& line, uint64_t hash, int probes) {
  const auto* quarters = reinterpret_cast<const __m128i*>(line.words);
  const auto* multipliers = reinterpret_cast<const __m128i*>(kBloomProbeMultipliers);
  const __m128i draw = _mm_set1_epi32(static_cast<int>(hash >> 32));
  // Each probe has a 16-bit lane, in whose low byte the line's byte and the bit's mask meet.
  const __m128i bits = _mm_packus_epi32(_mm_srli_epi32(_mm_mullo_epi32(draw, multipliers[0]), 23),
                                        _mm_srli_epi32(_mm_mullo_epi32(draw, multipliers[1]), 23));
  const __m128i indexes = _mm_srli_epi16(bits, 3);
  const __m128i low = BlendBytes(_mm_shuffle_epi8(quarters[0], indexes),
                                 _mm_shuffle_epi8(quarters[1], indexes), bits);
  const __m128i high = BlendBytes(_mm_shuffle_epi8(quarters[2], indexes),
                                  _mm_shuffle_epi8(quarters[3], indexes), bits);
  const __m128i bytes = BlendBytes(low, high, _mm_srli_epi16(bits, 1));
  // Two windows slide over this, and each has its first `probes` lanes set.
  static constexpr uint16_t kLanes[32] = {7,   7,   7,   7,   7,   7,   7,   7,  //
                                          0,   0,   0,   0,   0,   0,   0,   0,  //
                                          255, 255, 255, 255, 255, 255, 255, 255};
  const auto* windows = reinterpret_cast<const __m128i*>(kLanes + 8 - std::min(probes, 8));
  const __m128i powers = _mm_cvtsi64_si128(static_cast<int64_t>(0x8040201008040201));
  const __m128i masks = _mm_shuffle_epi8(powers, bits & _mm_loadu_si128(windows));
  return _mm_testc_si128(bytes, masks & _mm_loadu_si128(windows + 2)) != 0;
}

// No branch depends on the line, so the next lookup need not wait for it.
WINNOW_TARGET_AVX2 inline bool LineContainsAvx2(const BloomLine& line, uint64_t hash, int probes) {
  if (probes <= 8) return RoundIsSet(line, hash * kBloomRoundMultiplier, probes);
  bool all = true;
  for (; probes > 0; probes -= 8) all &= RoundIsSet(line, hash *= kBloomRoundMultiplier, probes);
  return all;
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
