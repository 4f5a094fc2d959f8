#include "winnow/filter/scalable_bloom_filter.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "filter/bloom_math.h"
#include "util/status.h"

namespace winnow {

absl::StatusOr<ScalableBloomFilter> ScalableBloomFilter::Create(uint64_t expected_items,
                                                                double false_positive_rate,
                                                                uint64_t seed) {
  WINNOW_RETURN_IF_ERROR(CheckFalsePositiveRate(false_positive_rate));
  ScalableBloomFilter filter(false_positive_rate, seed);
  WINNOW_RETURN_IF_ERROR(filter.Grow(std::max<uint64_t>(expected_items, 64)));
  return filter;
}

// Stage i takes rate * (1 - r) * r^i, and those sum to the rate.
double ScalableBloomFilter::NextStageRate() const {
  constexpr double kTightening = 0.85;
  return rate_ * (1 - kTightening) * std::pow(kTightening, static_cast<double>(stages_.size()));
}

absl::Status ScalableBloomFilter::Grow(uint64_t capacity) {
  // A little spare, so that chance does not fill a stage before it has its capacity.
  const double spare = 0.01 * static_cast<double>(capacity) + 2 * std::sqrt(capacity);
  const uint64_t items = std::min(capacity, kMaxFilterBits) + static_cast<uint64_t>(spare);
  WINNOW_ASSIGN_OR_RETURN(const BloomSize size, BloomSizeFor(items, NextStageRate()));
  WINNOW_ASSIGN_OR_RETURN(auto bits, filter_internal::Array::Allocate(size.bytes()));
  AppendStage(size, capacity, std::move(bits), 0);
  return absl::OkStatus();
}

void ScalableBloomFilter::AppendStage(BloomSize size, uint64_t capacity,
                                      filter_internal::Array bits, uint64_t set_bits) {
  const double most_fill = std::pow(NextStageRate(), 1.0 / size.probes);
  stages_.push_back(
      {.bits = std::move(bits),
       .size = size,
       .capacity = capacity,
       .salt = SaltOf(SaltOf(seed_) + stages_.size()),
       .set_bits = set_bits,
       .most_set_bits = static_cast<uint64_t>(most_fill * static_cast<double>(size.bits))});
}

absl::Status ScalableBloomFilter::Add(std::string_view item) {
  const uint64_t hash = HashKey(item);
  if (MayContainHash(hash)) return absl::OkStatus();
  if (const Stage& last = stages_.back();
      last.set_bits + static_cast<uint64_t>(last.size.probes) > last.most_set_bits) {
    WINNOW_RETURN_IF_ERROR(WithContext("the filter cannot grow", Grow(2 * last.capacity)));
  }
  Stage& stage = stages_.back();
  stage.set_bits += SetBloomBits(stage.bits.as<uint64_t>(), stage.size, Remix(hash, stage.salt));
  return absl::OkStatus();
}

bool ScalableBloomFilter::MayContain(std::string_view item) const {
  return MayContainHash(HashKey(item));
}

bool ScalableBloomFilter::MayContainHash(uint64_t hash) const {
  // The later stages hold most of the items.
  return std::any_of(stages_.rbegin(), stages_.rend(), [&](const Stage& stage) {
    return HasBloomBits(stage.bits.as<uint64_t>(), stage.size, Remix(hash, stage.salt));
  });
}

uint64_t ScalableBloomFilter::EstimatedItems() const {
  uint64_t items = 0;
  for (const Stage& stage : stages_) {
    items += BloomItemsFromFill(stage.size, stage.set_bits, BloomLayout::kClassic);
  }
  return items;
}

double ScalableBloomFilter::EstimatedFalsePositiveRate() const {
  double rate = 0;
  for (const Stage& stage : stages_) {
    rate += (1 - rate) * BloomRateFromFill(stage.size, stage.set_bits);
  }
  return rate;
}

uint64_t ScalableBloomFilter::capacity() const {
  uint64_t items = 0;
  for (const Stage& stage : stages_) items += stage.capacity;
  return items;
}

size_t ScalableBloomFilter::memory_bytes() const {
  size_t bytes = 0;
  for (const Stage& stage : stages_) bytes += stage.bits.size();
  return bytes;
}

}  // namespace winnow
