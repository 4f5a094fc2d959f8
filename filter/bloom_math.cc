#include "filter/bloom_math.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <span>

#include "filter/bloom_line.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr int kMaxClassicProbes = 64;

// The least value in [low, high] for which `holds`, which never turns false again; or else `high`.
template <typename Predicate>
uint64_t FirstThatHolds(uint64_t low, uint64_t high, Predicate holds) {
  while (low < high) {
    const uint64_t middle = low + (high - low) / 2;
    if (holds(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

BloomSize ClassicSize(uint64_t items, double rate) {
  constexpr double kLn2 = std::numbers::ln2;
  // Above a half, the usual formula would ask for less than one probe.
  const double bits_per_item =
      rate > 0.5 ? -1 / std::log1p(-rate) : -std::log(rate) / (kLn2 * kLn2);
  const double bits = std::clamp(std::ceil(static_cast<double>(items) * bits_per_item),
                                 double{kBloomLineBits}, static_cast<double>(kMaxFilterBits));
  return {static_cast<uint64_t>(bits),
          std::max(1, static_cast<int>(std::lround(bits_per_item * kLn2)))};
}

BloomSize BlockedSize(uint64_t items, double rate) {
  const auto suffices = [&](uint64_t lines) {
    return BloomLinesRate(items, lines, BestBloomLineProbes(items, lines)) <= rate;
  };
  const BloomSize classic = ClassicSize(items, rate);
  constexpr uint64_t kMaxLines = kMaxFilterBits / kBloomLineBits;
  const uint64_t fewest = classic.bits / kBloomLineBits;
  uint64_t most = fewest;
  while (most < kMaxLines && !suffices(most)) most = std::min(2 * most, kMaxLines);
  const uint64_t lines = FirstThatHolds(fewest, most, suffices);
  // A few items in one line would otherwise get far more probes than the rate needs.
  const int probes = BestBloomLineProbes(items, lines);
  const bool fewer_suffice =
      classic.probes < probes && BloomLinesRate(items, lines, classic.probes) <= rate;
  return {lines * kBloomLineBits, fewer_suffice ? classic.probes : probes};
}

}  // namespace

absl::Status CheckFalsePositiveRate(double rate) {
  if (rate > 0 && rate < 1) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Cat("the false-positive rate must be above 0 and below 1 (0.01 is 1%), not ", rate));
}

absl::Status CheckBloomSize(BloomSize size, BloomLayout layout) {
  const bool blocked = layout == BloomLayout::kBlocked;
  const int most_probes = blocked ? kMaxBloomLineProbes : kMaxClassicProbes;
  if (size.probes < 1 || size.probes > most_probes) {
    return absl::InvalidArgumentError(
        Cat("this Bloom filter takes from 1 to ", most_probes, " probes, not ", size.probes));
  }
  if (size.bits == 0 || size.bits > kMaxFilterBits) {
    return absl::InvalidArgumentError(
        Cat("a Bloom filter has from 1 to 2^58 bits, not ", size.bits));
  }
  if (blocked && size.bits % kBloomLineBits != 0) {
    return absl::InvalidArgumentError(
        Cat("a blocked Bloom filter has a multiple of 512 bits, not ", size.bits));
  }
  return absl::OkStatus();
}

absl::StatusOr<BloomSize> BloomSizeFor(uint64_t items, double false_positive_rate,
                                       BloomLayout layout) {
  WINNOW_RETURN_IF_ERROR(CheckFalsePositiveRate(false_positive_rate));
  items = std::max<uint64_t>(items, 1);
  // Equal hashes add items / 2^64 to any rate. This keeps that to a sixteenth of it.
  if (false_positive_rate < std::ldexp(static_cast<double>(items), -60)) {
    return absl::InvalidArgumentError(Cat("64-bit hashes cannot keep ", items,
                                          " items to a false-positive rate of ",
                                          false_positive_rate));
  }
  const BloomSize size = layout == BloomLayout::kBlocked ? BlockedSize(items, false_positive_rate)
                                                         : ClassicSize(items, false_positive_rate);
  if (size.bits == kMaxFilterBits) {
    return OutOfMemoryError(Cat("cannot allocate a filter for ", items, " items"));
  }
  return size;
}

double BloomFalsePositiveRate(BloomSize size, uint64_t items, BloomLayout layout) {
  if (!CheckBloomSize(size, layout).ok()) return 1;
  if (layout == BloomLayout::kBlocked) {
    return BloomLinesRate(items, size.bits / kBloomLineBits, size.probes);
  }
  const double load = size.probes * static_cast<double>(items) / static_cast<double>(size.bits);
  return std::pow(-std::expm1(-load), size.probes);
}

uint64_t BloomCapacity(BloomSize size, double false_positive_rate, BloomLayout layout) {
  return FirstThatHolds(0, UINT64_MAX, [&](uint64_t items) {
    return !(BloomFalsePositiveRate(size, items + 1, layout) <= false_positive_rate);
  });
}

uint64_t CountSetBits(const filter_internal::Array& array) {
  uint64_t count = 0;
  for (const uint64_t word : std::span(array.as<uint64_t>(), (array.size() + 7) / 8)) {
    count += static_cast<uint64_t>(std::popcount(word));
  }
  return count;
}

uint64_t BloomItemsFromFill(BloomSize size, uint64_t set_bits, BloomLayout layout) {
  const auto bits = static_cast<double>(size.bits);
  // In a line, an item's probes meet often enough to set fewer bits than there are probes.
  const double bits_per_item =
      layout == BloomLayout::kBlocked
          ? kBloomLineBits * (1 - std::pow(1 - 1.0 / kBloomLineBits, size.probes))
          : size.probes;
  // A full filter could hold any number; it counts as half a bit short of full.
  const double clear = std::max(bits - static_cast<double>(set_bits), 0.5) / bits;
  return static_cast<uint64_t>(std::round(-std::log(clear) * bits / bits_per_item));
}

double BloomRateFromFill(BloomSize size, uint64_t set_bits) {
  const double fill = static_cast<double>(set_bits) / static_cast<double>(size.bits);
  return std::pow(std::min(fill, 1.0), size.probes);
}

}  // namespace winnow
