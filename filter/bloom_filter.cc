#include "winnow/filter/bloom_filter.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <functional>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "filter/bloom_line.h"
#include "filter/bloom_math.h"
#include "util/prefetch.h"
#include "util/status.h"

namespace winnow {
namespace {

// XXH3 takes only a few instructions up to this length.
constexpr size_t kShortItemBytes = 16;

[[gnu::noinline]] uint64_t HashLongItem(std::string_view item) { return HashKey(item); }

// HashKey with its short cases inline, remixed.
inline uint64_t HashItem(std::string_view item, uint64_t salt) {
  const bool is_short = item.size() <= kShortItemBytes;
  return Remix(is_short ? XXH3_64bits(item.data(), item.size()) : HashLongItem(item), salt);
}

// A filter's bits in one layout. Every call takes a remixed hash.
template <BloomLayout kLayout>
struct BloomBits;

template <>
struct BloomBits<BloomLayout::kClassic> {
  static constexpr size_t kItemsInFlight = 8;

  void Prefetch(uint64_t hash, bool adding) const {
    BloomPositions positions(hash, size.bits);
    // Most absent items are ruled out by the first three probes.
    for (int i = adding ? size.probes : std::min(size.probes, 3); i > 0; --i) {
      FetchLine(data + positions.Next() / 8);
    }
  }
  void Add(uint64_t hash) const { SetBloomBits(reinterpret_cast<uint64_t*>(data), size, hash); }
  bool Contains(uint64_t hash, InstructionSet /*set*/) const {
    return HasBloomBits(reinterpret_cast<const uint64_t*>(data), size, hash);
  }
  template <typename Visitor>
  void ForEachBit(uint64_t hash, Visitor visit) const {
    BloomPositions positions(hash, size.bits);
    for (int i = 0; i < size.probes; ++i) {
      const uint64_t bit = positions.Next();
      visit(reinterpret_cast<uint64_t*>(data)[bit / 64], uint64_t{1} << (bit % 64));
    }
  }

  char* data;
  BloomSize size;
};

template <>
struct BloomBits<BloomLayout::kBlocked> {
  static constexpr size_t kItemsInFlight = 16;

  BloomLine& Line(uint64_t hash) const {
    return reinterpret_cast<BloomLine*>(data)[Reduce(hash, size.bits / kBloomLineBits)];
  }
  void Prefetch(uint64_t hash, bool /*adding*/) const { FetchLine(&Line(hash)); }
  void Add(uint64_t hash) const { AddToLine(Line(hash), hash, size.probes); }
  bool Contains(uint64_t hash, InstructionSet set) const {
    return LineContains(Line(hash), hash, size.probes, set);
  }
  template <typename Visitor>
  void ForEachBit(uint64_t hash, Visitor visit) const {
    BloomLine& line = Line(hash);
    ForEachLineBit(hash, size.probes,
                   [&](uint32_t word, uint32_t mask) { visit(line.words[word], mask); });
  }

  char* data;
  BloomSize size;
};

// Adds the items, or with `answers` probes them. Each is hashed and prefetched well before its use.
template <bool kAdding, typename Bits>
void RunBloomBatch(Bits bits, uint64_t salt, std::span<const std::string_view> items,
                   uint8_t* answers, InstructionSet set) {
  constexpr size_t kLag = Bits::kItemsInFlight;
  std::array<uint64_t, kLag> hashes = {};
  for (size_t i = 0; i < items.size() + kLag; ++i) {
    uint64_t& hash = hashes[i % kLag];
    if (i >= kLag) {
      if constexpr (kAdding) {
        bits.Add(hash);
      } else {
        answers[i - kLag] = bits.Contains(hash, set);
      }
    }
    if (i < items.size()) {
      hash = HashItem(items[i], salt);
      bits.Prefetch(hash, kAdding);
    }
  }
}

// The same steps, compiled as a whole for the wider instruction set.
template <bool kAdding, typename Bits>
[[gnu::flatten]] WINNOW_TARGET_AVX2 void RunBloomBatchAvx2(Bits bits, uint64_t salt,
                                                           std::span<const std::string_view> items,
                                                           uint8_t* answers) {
  RunBloomBatch<kAdding>(bits, salt, items, answers, InstructionSet::kAvx2);
}

// Adds or probes one item. The fewer instructions a call takes, the more calls fit the processor's
// window and overlap their cache misses, so a short item gets a copy that saves no registers.
template <bool kAdding, BloomLayout kLayout, bool kShort>
[[gnu::flatten, gnu::noinline]] WINNOW_TARGET_AVX2 bool RunBloomItemAvx2(char* data,
                                                                         std::string_view item,
                                                                         const BloomSize& size,
                                                                         uint64_t salt) {
  if (kShort && item.size() > kShortItemBytes) {
    return RunBloomItemAvx2<kAdding, kLayout, false>(data, item, size, salt);
  }
  const uint64_t hash = HashItem(item, salt);
  const BloomBits<kLayout> bits = {data, size};
  if constexpr (kAdding) bits.Add(hash);
  return kAdding || bits.Contains(hash, InstructionSet::kAvx2);
}

template <BloomLayout kLayout>
[[gnu::noinline]] void BloomAddPortable(char* data, std::string_view item, const BloomSize& size,
                                        uint64_t salt) {
  BloomBits<kLayout>{data, size}.Add(HashItem(item, salt));
}

template <typename Filter>
absl::Status CheckBloomsMatch(const Filter& one, const Filter& other) {
  if (one.size() == other.size() && one.seed() == other.seed()) return absl::OkStatus();
  const auto describe = [](const Filter& filter) {
    return Cat(filter.size().bits, " bits, ", filter.size().probes, " probes and seed ",
               filter.seed());
  };
  return absl::InvalidArgumentError(
      Cat("the filters do not match: one has ", describe(one), ", the other ", describe(other)));
}

template <typename Combine>
void CombineWords(filter_internal::Array& into, const filter_internal::Array& from,
                  Combine combine) {
  uint64_t* words = into.as<uint64_t>();
  std::transform(words, words + (into.size() + 7) / 8, from.as<uint64_t>(), words, combine);
}

}  // namespace

template <BloomLayout kLayout>
BasicBloomFilter<kLayout>::BasicBloomFilter(BloomSize size, uint64_t capacity, uint64_t seed,
                                            filter_internal::Array bits)
    : bits_(std::move(bits)),
      size_(size),
      salt_(SaltOf(seed)),
      use_avx2_(BestInstructionSet() == InstructionSet::kAvx2),
      seed_(seed),
      capacity_(capacity) {}

template <BloomLayout kLayout>
auto BasicBloomFilter<kLayout>::Create(uint64_t expected_items, double false_positive_rate,
                                       uint64_t seed) -> absl::StatusOr<BasicBloomFilter> {
  WINNOW_ASSIGN_OR_RETURN(const BloomSize size,
                          BloomSizeFor(expected_items, false_positive_rate, kLayout));
  WINNOW_ASSIGN_OR_RETURN(auto bits, filter_internal::Array::Allocate(size.bytes()));
  return BasicBloomFilter(size, expected_items, seed, std::move(bits));
}

template <BloomLayout kLayout>
auto BasicBloomFilter<kLayout>::CreateWithSize(BloomSize size, uint64_t seed)
    -> absl::StatusOr<BasicBloomFilter> {
  WINNOW_RETURN_IF_ERROR(CheckBloomSize(size, kLayout));
  WINNOW_ASSIGN_OR_RETURN(auto bits, filter_internal::Array::Allocate(size.bytes()));
  return BasicBloomFilter(size, BloomItemsFromFill(size, size.bits / 2, kLayout), seed,
                          std::move(bits));
}

template <BloomLayout kLayout>
void BasicBloomFilter<kLayout>::Add(std::string_view item) {
  if (use_avx2_) [[likely]] {
    RunBloomItemAvx2<true, kLayout, true>(bits_.data(), item, size_, salt_);
  } else {
    BloomAddPortable<kLayout>(bits_.data(), item, size_, salt_);
  }
}

template <BloomLayout kLayout>
bool BasicBloomFilter<kLayout>::MayContain(std::string_view item) const {
  if (use_avx2_) [[likely]] {
    return RunBloomItemAvx2<false, kLayout, true>(bits_.data(), item, size_, salt_);
  }
  return MayContainConcurrently(item);
}

template <BloomLayout kLayout>
void BasicBloomFilter<kLayout>::AddBatch(std::span<const std::string_view> items) {
  const BloomBits<kLayout> bits = {bits_.data(), size_};
  use_avx2_ ? RunBloomBatchAvx2<true>(bits, salt_, items, nullptr)
            : RunBloomBatch<true>(bits, salt_, items, nullptr, InstructionSet::kPortable);
}

template <BloomLayout kLayout>
std::vector<uint8_t> BasicBloomFilter<kLayout>::MayContainBatch(
    std::span<const std::string_view> items) const {
  std::vector<uint8_t> answers(items.size());
  const BloomBits<kLayout> bits = {bits_.data(), size_};
  use_avx2_ ? RunBloomBatchAvx2<false>(bits, salt_, items, answers.data())
            : RunBloomBatch<false>(bits, salt_, items, answers.data(), InstructionSet::kPortable);
  return answers;
}

template <BloomLayout kLayout>
void BasicBloomFilter<kLayout>::AddConcurrently(std::string_view item) {
  BloomBits<kLayout>{bits_.data(), size_}.ForEachBit(
      HashItem(item, salt_), []<typename Word>(Word& word, Word mask) {
        const std::atomic_ref<Word> shared(word);
        if ((shared.load(std::memory_order_relaxed) & mask) == 0) {
          shared.fetch_or(mask, std::memory_order_relaxed);
        }
      });
}

template <BloomLayout kLayout>
bool BasicBloomFilter<kLayout>::MayContainConcurrently(std::string_view item) const {
  uint64_t missing = 0;
  BloomBits<kLayout>{bits_.data(), size_}.ForEachBit(
      HashItem(item, salt_), [&]<typename Word>(Word& word, Word mask) {
        missing |= ~std::atomic_ref<Word>(word).load(std::memory_order_relaxed) & mask;
      });
  return missing == 0;
}

template <BloomLayout kLayout>
absl::Status BasicBloomFilter<kLayout>::Union(const BasicBloomFilter& other) {
  WINNOW_RETURN_IF_ERROR(CheckBloomsMatch(*this, other));
  CombineWords(bits_, other.bits_, std::bit_or());
  return absl::OkStatus();
}

template <BloomLayout kLayout>
absl::Status BasicBloomFilter<kLayout>::Intersect(const BasicBloomFilter& other) {
  WINNOW_RETURN_IF_ERROR(CheckBloomsMatch(*this, other));
  CombineWords(bits_, other.bits_, std::bit_and());
  return absl::OkStatus();
}

template <BloomLayout kLayout>
uint64_t BasicBloomFilter<kLayout>::EstimatedItems() const {
  return BloomItemsFromFill(size_, CountSetBits(bits_), kLayout);
}

template <BloomLayout kLayout>
double BasicBloomFilter<kLayout>::EstimatedFalsePositiveRate() const {
  if (kLayout == BloomLayout::kClassic) return BloomRateFromFill(size_, CountSetBits(bits_));

  const std::span lines(bits_.as<BloomLine>(), size_.bits / kBloomLineBits);
  std::array<uint64_t, kBloomLineBits + 1> lines_by_fill = {};
  for (const BloomLine& line : lines) {
    size_t fill = 0;
    for (const uint32_t word : line.words) fill += static_cast<size_t>(std::popcount(word));
    ++lines_by_fill[fill];
  }
  double sum = 0;
  for (size_t fill = 0; fill <= kBloomLineBits; ++fill) {
    sum += static_cast<double>(lines_by_fill[fill]) *
           BloomRateFromFill({kBloomLineBits, size_.probes}, fill);
  }
  return sum / static_cast<double>(lines.size());
}

template class BasicBloomFilter<BloomLayout::kClassic>;
template class BasicBloomFilter<BloomLayout::kBlocked>;

}  // namespace winnow
