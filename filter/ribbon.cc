// A ribbon's layout in memory and on disk, and its probe.
#include "filter/ribbon.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "util/coding.h"
#include "util/status.h"

#ifdef WINNOW_HAVE_AVX2
#include <immintrin.h>
#include "util/assert.h"
#endif

namespace winnow {
namespace {

constexpr size_t kWordBytes = sizeof(uint64_t);

struct EncodedRibbon {
  RibbonShape shape;
  std::array<uint64_t, kMaxRibbonLayers> layer_buckets = {};
  std::string_view thresholds;
  std::string_view words;
};

absl::StatusOr<EncodedRibbon> DecodeRibbon(std::string_view encoded) {
  Decoder decoder(encoded);
  EncodedRibbon ribbon;
  RibbonShape& shape = ribbon.shape;
  shape.columns = decoder.Fixed<uint8_t>();
  shape.layers = decoder.Fixed<uint8_t>();
  if (shape.columns < 1 || shape.columns > kMaxRibbonColumns || shape.layers < 1 ||
      shape.layers > kMaxRibbonLayers) {
    return absl::DataLossError(
        Cat("a ribbon cannot have ", shape.columns, " columns in ", shape.layers, " layers"));
  }
  for (uint32_t layer = 0; layer < shape.layers; ++layer) {
    const uint64_t buckets = decoder.Varint();
    // Bounded by the input, so that no size below can overflow.
    if (buckets == 0 || buckets > encoded.size()) decoder.Fail();
    ribbon.layer_buckets[layer] = buckets;
    shape.buckets += buckets;
  }
  ribbon.thresholds = decoder.Bytes(shape.threshold_bytes());
  ribbon.words = decoder.Bytes(shape.blocks() * static_cast<size_t>(shape.columns) * kWordBytes);
  if (!decoder.finished()) return absl::DataLossError("the ribbon's size does not fit its layers");
  return ribbon;
}

// An equation's coefficients, split between the block where it starts and the next.
struct Band {
  explicit Band(Ribbon::Probe probe) {
    const uint64_t coefficients = RibbonCoefficients(probe.hash);
    const uint64_t offset = probe.slot % kRibbonBlockSlots;
    first = coefficients << offset;
    second = coefficients >> 1 >> (63 - offset);
  }

  uint64_t first;
  uint64_t second;
};

#ifdef WINNOW_HAVE_AVX2
// The terms of four columns, each folded to 32 bits.
WINNOW_TARGET_AVX2 inline __m128i FourColumns(const uint64_t* block, uint32_t columns,
                                              const Band& band) {
  const __m128i first = _mm_set1_epi64x(static_cast<int64_t>(band.first));
  const __m128i second = _mm_set1_epi64x(static_cast<int64_t>(band.second));
  const auto* here = reinterpret_cast<const __m128i*>(block);
  const auto* next = reinterpret_cast<const __m128i*>(block + columns);
  const __m128 low =
      _mm_castsi128_ps((_mm_loadu_si128(here) & first) ^ (_mm_loadu_si128(next) & second));
  const __m128 high =
      _mm_castsi128_ps((_mm_loadu_si128(here + 1) & first) ^ (_mm_loadu_si128(next + 1) & second));
  return _mm_castps_si128(
      _mm_xor_ps(_mm_shuffle_ps(low, high, 0x88), _mm_shuffle_ps(low, high, 0xdd)));
}

// Parities for eight columns at once. It reads eight words of each block however many it has.
WINNOW_TARGET_AVX2 inline uint32_t EightParities(const uint64_t* block, uint32_t columns,
                                                 const Band& band) {
  const __m128i low = FourColumns(block, columns, band);
  const __m128i high = FourColumns(block + 4, columns, band);
  // Sixteen bits for each column, in the order 0 4 1 5 2 6 3 7, then folded into the top one.
  __m128i folded =
      _mm_blend_epi16(low ^ _mm_srli_epi32(low, 16), high ^ _mm_slli_epi32(high, 16), 0xaa);
  folded ^= _mm_slli_epi16(folded, 8);
  folded ^= _mm_slli_epi16(folded, 4);
  folded ^= _mm_slli_epi16(folded, 2);
  folded ^= _mm_slli_epi16(folded, 1);
  const __m128i in_order = _mm_set_epi64x(-1, 0x0f0b07030d090501);
  return static_cast<uint32_t>(_mm_movemask_epi8(_mm_shuffle_epi8(folded, in_order)));
}
#endif

}  // namespace

absl::StatusOr<RibbonShape> RibbonShape::Parse(std::string_view encoded) {
  WINNOW_ASSIGN_OR_RETURN(const EncodedRibbon ribbon, DecodeRibbon(encoded));
  return ribbon.shape;
}

size_t RibbonShape::BufferBytes(int loaded_columns) const {
  // The vector probe may read up to seven words past the last column.
  const size_t trailer = std::max(layers * kWordBytes + threshold_bytes(), 7 * kWordBytes);
  const size_t bytes = blocks() * static_cast<size_t>(loaded_columns) * kWordBytes + trailer;
  return (bytes + kCacheLineBytes - 1) / kCacheLineBytes * kCacheLineBytes;
}

absl::StatusOr<Ribbon> Ribbon::Allocate(std::span<const uint64_t> layer_buckets,
                                        std::string_view thresholds, RibbonColumns columns,
                                        int stored_hints, uint64_t seed, InstructionSet set) {
  Ribbon ribbon;
  ribbon.shape_ = {.layers = static_cast<uint32_t>(layer_buckets.size()),
                   .columns = columns.total()};
  ribbon.columns_ = columns;
  for (const uint64_t buckets : layer_buckets) ribbon.shape_.buckets += buckets;
  WINNOW_ASSIGN_OR_RETURN(ribbon.buffer_,
                          PageBuffer::Allocate(ribbon.shape_.BufferBytes(columns.total())));
  ribbon.salt_ = SaltOf(seed);
  ribbon.first_layer_slots_ = layer_buckets[0] * kRibbonBucketSlots;
  ribbon.hash_mask_ = ~RibbonColumns{.hint = stored_hints}.hint_mask();
  ribbon.head_columns_ = static_cast<uint8_t>(std::min<int>(columns.total(), kHeadColumns));
  ribbon.tail_columns_ = static_cast<uint8_t>(columns.total() - ribbon.head_columns_);
  ribbon.fingerprint_mask_ = static_cast<uint32_t>((uint64_t{1} << columns.fingerprint) - 1);
  ribbon.set_ = set;

  uint64_t* out = ribbon.layer_ends();
  uint64_t end = 0;
  for (const uint64_t buckets : layer_buckets) *out++ = end += buckets * kRibbonBucketSlots;
  std::memcpy(out, thresholds.data(), thresholds.size());
  ribbon.thresholds_ = reinterpret_cast<const uint8_t*>(out);
  return ribbon;
}

void Ribbon::SetBlock(uint64_t block, const uint64_t* words) {
  // Word by word: a memcpy of so few bytes, when their number is not known, takes longer to start.
  const auto copy = [&words](uint64_t* to, size_t count) {
    for (size_t i = 0; i < count; ++i) to[i] = *words++;
  };
  copy(head() + block * head_columns_, head_columns_);
  copy(tail() + block * tail_columns_, tail_columns_);
}

absl::StatusOr<Ribbon> Ribbon::Load(std::string_view encoded, RibbonColumns columns,
                                    int stored_hints, uint64_t seed, InstructionSet set) {
  WINNOW_ASSERT(columns.hint == 0 || columns.hint == stored_hints);
  WINNOW_ASSIGN_OR_RETURN(const EncodedRibbon stored, DecodeRibbon(encoded));
  const int first_hint = stored.shape.columns - stored_hints;
  if (columns.fingerprint < 1 || columns.fingerprint > first_hint) {
    return absl::InvalidArgumentError(
        Cat("cannot load ", columns.fingerprint, " columns of a ribbon that has ", first_hint));
  }
  WINNOW_ASSIGN_OR_RETURN(
      Ribbon ribbon, Allocate({stored.layer_buckets.data(), stored.shape.layers}, stored.thresholds,
                              columns, stored_hints, seed, set));
  const char* next = stored.words.data();
  std::array<uint64_t, kMaxRibbonColumns> words;
  for (uint64_t block = 0; block < stored.shape.blocks(); ++block) {
    for (int i = 0; i < columns.total(); ++i) {
      const int column = i < columns.fingerprint ? i : first_hint + i - columns.fingerprint;
      words[i] = LoadFixed<uint64_t>(next + column * kWordBytes);
    }
    ribbon.SetBlock(block, words.data());
    next += stored.shape.columns * kWordBytes;
  }
  return ribbon;
}

void Ribbon::AppendTo(std::string& out) const {
  out.reserve(out.size() + 2 + shape_.layers * kMaxVarintBytes + buffer_.size());
  AppendFixed(out, static_cast<uint8_t>(shape_.columns));
  AppendFixed(out, static_cast<uint8_t>(shape_.layers));
  uint64_t begin = 0;
  for (const uint64_t end : std::span(layer_ends(), shape_.layers)) {
    AppendVarint(out, (end - begin) / kRibbonBucketSlots);
    begin = end;
  }
  out.append(reinterpret_cast<const char*>(thresholds_), shape_.threshold_bytes());
  const auto append = [&](const uint64_t* part, uint64_t block, size_t columns) {
    out.append(reinterpret_cast<const char*>(part + block * columns), columns * kWordBytes);
  };
  for (uint64_t block = 0; block < shape_.blocks(); ++block) {
    append(head(), block, head_columns_);
    append(tail(), block, tail_columns_);
  }
}

Ribbon::Probe Ribbon::FollowBumps(Probe probe) const {
  const uint64_t* ends = layer_ends();
  for (uint32_t layer = 1; layer < shape_.layers; ++layer) {
    probe.hash = Remix(probe.hash & hash_mask_, salt_);
    probe.slot = ends[layer - 1] + Reduce(probe.hash, ends[layer] - ends[layer - 1]);
    if (!IsBumped(probe.slot)) break;
  }
  return probe;
}

uint8_t Ribbon::ParitiesPortable(const uint64_t* words, uint32_t columns, Probe probe) {
  const Band band(probe);
  uint32_t parities = 0;
  for (uint32_t i = 0; i < 8; ++i) {
    const uint64_t terms = (words[i] & band.first) ^ (words[columns + i] & band.second);
    parities |= static_cast<uint32_t>(__builtin_parityll(terms)) << i;
  }
  return static_cast<uint8_t>(parities);
}

[[gnu::flatten]] WINNOW_TARGET_AVX2 uint8_t Ribbon::ParitiesAvx2(const uint64_t* words,
                                                                 uint32_t columns, Probe probe) {
#ifdef WINNOW_HAVE_AVX2
  return static_cast<uint8_t>(EightParities(words, columns, Band(probe)));
#else
  return ParitiesPortable(words, columns, probe);
#endif
}

bool Ribbon::PassesTail(Probe probe) const {
  uint32_t wrong = RibbonFingerprint(probe.hash);
  for (uint32_t done = kHeadColumns; done < static_cast<uint32_t>(columns_.fingerprint);
       done += 8) {
    wrong ^= uint32_t{Parities(tail(), tail_columns_, done - kHeadColumns, probe)} << done;
  }
  return (wrong & fingerprint_mask_) >> kHeadColumns == 0;
}

uint32_t Ribbon::Hint(Probe probe) const {
  const auto first = static_cast<uint32_t>(columns_.fingerprint);
  if (columns_.hint == 0) return 0;
  uint32_t parities = 0;
  if (first >= kHeadColumns) {
    parities = Parities(tail(), tail_columns_, first - kHeadColumns, probe);
  } else {
    parities = Parities(head(), head_columns_, 0, probe);
    if (tail_columns_ > 0) parities |= uint32_t{Parities(tail(), tail_columns_, 0, probe)} << 8;
    parities >>= first;
  }
  return static_cast<uint32_t>(parities & columns_.hint_mask());
}

}  // namespace winnow
