#include "winnow/filter/counting_bloom_filter.h"

#include <utility>

#include "filter/bloom_math.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr unsigned kStuckCount = 15;

// One half of a byte. Even positions take the low half.
class Counter {
 public:
  Counter(const filter_internal::Array& counters, uint64_t position)
      : byte_(counters.as<uint8_t>()[position / 2]), shift_(position % 2 * 4) {}

  unsigned value() const { return (byte_ >> shift_) & 15U; }
  void Increment() {
    byte_ = static_cast<uint8_t>(byte_ + (unsigned{value() != kStuckCount} << shift_));
  }
  void Decrement() {
    const bool can_fall = value() != kStuckCount && value() != 0;
    byte_ = static_cast<uint8_t>(byte_ - (unsigned{can_fall} << shift_));
  }

 private:
  uint8_t& byte_;
  uint64_t shift_;
};

uint64_t CountersInUse(const filter_internal::Array& counters, uint64_t count) {
  uint64_t in_use = 0;
  for (uint64_t i = 0; i < count; ++i) in_use += Counter(counters, i).value() != 0 ? 1U : 0U;
  return in_use;
}

}  // namespace

CountingBloomFilter::CountingBloomFilter(BloomSize size, uint64_t capacity, uint64_t seed,
                                         filter_internal::Array counters)
    : counters_(std::move(counters)),
      size_(size),
      salt_(SaltOf(seed)),
      seed_(seed),
      capacity_(capacity) {}

absl::StatusOr<CountingBloomFilter> CountingBloomFilter::Create(uint64_t expected_items,
                                                                double false_positive_rate,
                                                                uint64_t seed) {
  WINNOW_ASSIGN_OR_RETURN(const BloomSize size, BloomSizeFor(expected_items, false_positive_rate));
  WINNOW_ASSIGN_OR_RETURN(auto counters, filter_internal::Array::Allocate((size.bits + 1) / 2));
  return CountingBloomFilter(size, expected_items, seed, std::move(counters));
}

void CountingBloomFilter::Add(std::string_view item) {
  BloomPositions positions(Remix(HashKey(item), salt_), size_.bits);
  for (int i = 0; i < size_.probes; ++i) Counter(counters_, positions.Next()).Increment();
}

bool CountingBloomFilter::MayContain(std::string_view item) const {
  BloomPositions positions(Remix(HashKey(item), salt_), size_.bits);
  for (int i = 0; i < size_.probes; ++i) {
    if (Counter(counters_, positions.Next()).value() == 0) return false;
  }
  return true;
}

bool CountingBloomFilter::Remove(std::string_view item) {
  if (!MayContain(item)) return false;
  BloomPositions positions(Remix(HashKey(item), salt_), size_.bits);
  for (int i = 0; i < size_.probes; ++i) Counter(counters_, positions.Next()).Decrement();
  return true;
}

uint64_t CountingBloomFilter::EstimatedItems() const {
  return BloomItemsFromFill(size_, CountersInUse(counters_, size_.bits), BloomLayout::kClassic);
}

double CountingBloomFilter::EstimatedFalsePositiveRate() const {
  return BloomRateFromFill(size_, CountersInUse(counters_, size_.bits));
}

}  // namespace winnow
