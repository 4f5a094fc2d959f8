#include "winnow/filter/cuckoo_filter.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "filter/bloom_math.h"
#include "filter/cuckoo_table.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr double kCuckooLoad = 0.95;
constexpr uint64_t kMaxEvictions = 4000;

// An absent item is compared with the fingerprints of two buckets.
double CuckooRate(double load, int bits) {
  return -std::expm1(-2 * double{CuckooTable::kSlots} * load / (std::ldexp(1.0, bits) - 1));
}

// Evicts along a random walk until a fingerprint finds an empty slot. If none does, it walks back.
bool PlaceByEviction(CuckooTable table, CuckooTable::Entry entry, uint64_t hash) {
  const auto slot_at = [&](uint64_t step) { return Mix(hash + step) % CuckooTable::kSlots; };
  for (uint64_t step = 0; step < kMaxEvictions; ++step) {
    entry.fingerprint = table.Exchange(entry.bucket, slot_at(step), entry.fingerprint);
    entry = table.Partner(entry);
    if (table.Replace(entry.bucket, 0, entry.fingerprint)) return true;
  }
  for (uint64_t step = kMaxEvictions; step-- > 0;) {
    entry = table.Partner(entry);
    entry.fingerprint = table.Exchange(entry.bucket, slot_at(step), entry.fingerprint);
  }
  return false;
}

}  // namespace

CuckooFilter::CuckooFilter(uint64_t buckets, int fingerprint_bits, uint64_t capacity, uint64_t seed,
                           filter_internal::Array slots)
    : slots_(std::move(slots)),
      buckets_(buckets),
      fingerprint_bits_(fingerprint_bits),
      salt_(SaltOf(seed)),
      seed_(seed),
      capacity_(capacity) {}

absl::StatusOr<CuckooFilter> CuckooFilter::Create(uint64_t expected_items,
                                                  double false_positive_rate, uint64_t seed) {
  WINNOW_RETURN_IF_ERROR(CheckFalsePositiveRate(false_positive_rate));
  int bits = kMinCuckooBits;
  while (bits <= kMaxCuckooBits && CuckooRate(kCuckooLoad, bits) > false_positive_rate) ++bits;
  if (bits > kMaxCuckooBits) {
    return absl::InvalidArgumentError(
        Cat("a cuckoo filter's false-positive rate cannot be as low as ", false_positive_rate,
            "; the least is 2e-09"));
  }
  // Chance crowds a small table sooner, so it gets more to spare.
  const auto items = static_cast<double>(expected_items);
  const double slots = items / kCuckooLoad + 2 * std::sqrt(items) + 64;
  if (slots * bits > static_cast<double>(kMaxFilterBits)) {
    return OutOfMemoryError(Cat("cannot allocate a filter for ", expected_items, " items"));
  }
  const auto buckets = static_cast<uint64_t>(std::ceil(slots / CuckooTable::kSlots));
  WINNOW_ASSIGN_OR_RETURN(auto array,
                          filter_internal::Array::Allocate(CuckooTable::Bytes(buckets, bits)));
  return CuckooFilter(buckets, bits, expected_items, seed, std::move(array));
}

absl::Status CuckooFilter::Add(std::string_view item) {
  CuckooTable table(slots_.data(), buckets_, fingerprint_bits_);
  const uint64_t hash = Remix(HashKey(item), salt_);
  const CuckooTable::Entry entry = table.EntryOf(hash);
  const CuckooTable::Entry partner = table.Partner(entry);
  // The emptier bucket, which keeps the load even and evictions rare.
  const uint64_t bucket = table.Count({entry.bucket, 0}) >= table.Count({partner.bucket, 0})
                              ? entry.bucket
                              : partner.bucket;
  if (table.Replace(bucket, 0, entry.fingerprint) || PlaceByEviction(table, entry, hash)) {
    ++items_;
    return absl::OkStatus();
  }
  if (items_ < capacity_ || table.Count(entry) == CuckooTable::kSlots) {
    return absl::ResourceExhaustedError(
        "the cuckoo filter has no room for the item, as happens when items are added many times "
        "over: each copy takes one of only eight slots");
  }
  return absl::ResourceExhaustedError(
      Cat("the cuckoo filter is full: it holds ", items_, " items, and was sized for ", capacity_));
}

bool CuckooFilter::MayContain(std::string_view item) const {
  const CuckooTable table(slots_.data(), buckets_, fingerprint_bits_);
  const CuckooTable::Entry entry = table.EntryOf(Remix(HashKey(item), salt_));
  return table.Count(entry) + table.Count(table.Partner(entry)) > 0;
}

bool CuckooFilter::Remove(std::string_view item) {
  CuckooTable table(slots_.data(), buckets_, fingerprint_bits_);
  const CuckooTable::Entry entry = table.EntryOf(Remix(HashKey(item), salt_));
  const bool removed = table.Replace(entry.bucket, entry.fingerprint, 0) ||
                       table.Replace(table.Partner(entry).bucket, entry.fingerprint, 0);
  if (removed) --items_;
  return removed;
}

double CuckooFilter::EstimatedFalsePositiveRate() const {
  return CuckooRate(
      static_cast<double>(items_) / static_cast<double>(buckets_ * CuckooTable::kSlots),
      fingerprint_bits_);
}

void CuckooFilter::CountItems() {
  const CuckooTable table(slots_.data(), buckets_, fingerprint_bits_);
  items_ = buckets_ * CuckooTable::kSlots;
  for (uint64_t bucket = 0; bucket < buckets_; ++bucket) items_ -= table.Count({bucket, 0});
}

}  // namespace winnow
