// Gaussian elimination, one segment at a time. A segment is the part of a bucket between two
// thresholds, so its keys either all stay or are all bumped.
#include "filter/ribbon_system.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "util/status.h"

namespace winnow {
namespace {

constexpr uint32_t kSegmentsPerBucket = 3;

// A layer has 0.945 slots for each key. The overload is what leaves almost no slot empty.
uint64_t BucketsForLayer(uint64_t keys) {
  return std::max<uint64_t>(1, (keys * 945 / 1000 + kRibbonBucketSlots - 1) / kRibbonBucketSlots);
}

// Makes a layer's equations from hashes that carry hints.
struct Hashing {
  Hashing(RibbonColumns columns, uint64_t layer_salt)
      : salt(layer_salt),
        hint_mask(columns.hint_mask()),
        first_hint(columns.fingerprint),
        hint_columns(static_cast<uint32_t>(hint_mask << first_hint)) {}

  uint64_t Remixed(uint64_t hash) const { return Remix(hash & ~hint_mask, salt); }
  uint64_t ForNextLayer(uint64_t hash) const {
    return (Remixed(hash) & ~hint_mask) | (hash & hint_mask);
  }
  uint32_t RightSide(uint64_t hash) const {
    return (RibbonFingerprint(Remixed(hash)) & ~hint_columns) |
           static_cast<uint32_t>((hash & hint_mask) << first_hint);
  }

  uint64_t salt;
  uint64_t hint_mask;
  int first_hint;
  uint32_t hint_columns;
};

// One layer's part of the system, with its slots counted from zero.
struct LayerRows {
  uint64_t* rows;
  uint32_t* fingerprints;
  uint64_t slots;
  Hashing hashing;
};

// Orders `hashes` by segment. Returns where each segment begins, and then where the last ends.
std::vector<size_t> GroupBySegment(std::span<uint64_t> hashes, std::span<uint64_t> scratch,
                                   uint64_t slots, Hashing hashing) {
  const auto segment_of = [=](uint64_t hash) {
    const uint64_t slot = Reduce(hashing.Remixed(hash), slots);
    const uint64_t offset = slot % kRibbonBucketSlots;
    return slot / kRibbonBucketSlots * kSegmentsPerBucket + (offset >= RibbonThreshold(1)) +
           (offset >= RibbonThreshold(2));
  };
  std::vector<size_t> bounds(slots / kRibbonBucketSlots * kSegmentsPerBucket + 1);
  for (const uint64_t hash : hashes) ++bounds[segment_of(hash)];
  for (size_t i = 1; i < bounds.size(); ++i) bounds[i] += bounds[i - 1];
  for (const uint64_t hash : hashes) scratch[--bounds[segment_of(hash)]] = hash;
  for (size_t i = 0; i < hashes.size(); ++i) hashes[i] = std::exchange(scratch[i], 0);
  return bounds;
}

// Adds one segment's equations. An equation takes some twenty steps, each of which waits for a
// load, so three are reduced side by side. The solution is the same in any order.
class SegmentInserter {
 public:
  SegmentInserter(const LayerRows& layer, std::span<const uint64_t> hashes)
      : layer_(layer), next_(hashes.data()), end_(next_ + hashes.size()) {}

  // Returns how many equations were redundant; or nothing, with the rows as they were, if one
  // contradicted the others.
  std::optional<uint64_t> Run() {
    Equation first = Take();
    Equation second = Take();
    Equation third = Take();
    while (first.row != 0 && second.row != 0 && third.row != 0) {
      StepUntilFirstStops(first, second, third);
      Settle(first);
      first = Take();
    }
    for (Equation rest : {first, second, third}) {
      if (rest.row == 0) continue;
      while (Step(rest)) {
      }
      Settle(rest);
    }
    if (!contradicted_) return redundant_;
    for (const uint64_t slot : std::span(placed_.data(), placed_count_)) {
      layer_.rows[slot] = 0;
      layer_.fingerprints[slot] = 0;
    }
    return std::nullopt;
  }

 private:
  struct Equation {
    uint64_t row = 0;  // Zero when there is none.
    uint64_t slot = 0;
    uint32_t fingerprint = 0;
  };

  Equation Take() {
    if (next_ == end_) return {};
    const uint64_t given = *next_++;
    const uint64_t hash = layer_.hashing.Remixed(given);
    return {RibbonCoefficients(hash), Reduce(hash, layer_.slots), layer_.hashing.RightSide(given)};
  }

  // Moves the equation to a later slot. False if its slot is empty, or holds the same row.
  bool Step(Equation& equation) const {
    const uint64_t row = layer_.rows[equation.slot];
    if (row == 0 || row == equation.row) return false;
    equation.row ^= row;
    equation.fingerprint ^= layer_.fingerprints[equation.slot];
    const auto skipped = static_cast<unsigned>(__builtin_ctzll(equation.row));
    equation.row >>= skipped;
    equation.slot += skipped;
    return true;
  }

  // Whichever of the three stops is made the first.
  void StepUntilFirstStops(Equation& first, Equation& second, Equation& third) const {
    while (Step(first)) {
      if (!Step(second)) return std::swap(first, second);
      if (!Step(third)) return std::swap(first, third);
    }
  }

  void Settle(const Equation& equation) {
    if (layer_.rows[equation.slot] == 0) {
      layer_.rows[equation.slot] = equation.row;
      layer_.fingerprints[equation.slot] = equation.fingerprint;
      placed_[placed_count_++] = equation.slot;
    } else if (((layer_.fingerprints[equation.slot] ^ equation.fingerprint) &
                ~layer_.hashing.hint_columns) == 0) {
      ++redundant_;  // Keys with one hash would contradict each other in every layer.
    } else {
      contradicted_ = true;
      next_ = end_;
    }
  }

  const LayerRows layer_;
  const uint64_t* next_;
  const uint64_t* end_;
  uint64_t redundant_ = 0;
  bool contradicted_ = false;
  size_t placed_count_ = 0;
  std::array<uint64_t, kRibbonBucketSlots + kRibbonBlockSlots> placed_;
};

[[gnu::flatten]] std::optional<uint64_t> InsertSegment(const LayerRows& layer,
                                                       std::span<const uint64_t> hashes) {
  return SegmentInserter(layer, hashes).Run();
}

[[gnu::flatten]] WINNOW_TARGET_AVX2 std::optional<uint64_t> InsertSegmentAvx2(
    const LayerRows& layer, std::span<const uint64_t> hashes) {
  return SegmentInserter(layer, hashes).Run();
}

absl::Status GrowBuffer(PageBuffer& buffer, size_t bytes) {
  if (bytes <= buffer.size()) return absl::OkStatus();
  WINNOW_ASSIGN_OR_RETURN(PageBuffer larger, PageBuffer::Allocate(bytes));
  if (buffer.size() > 0) std::memcpy(larger.data(), buffer.data(), buffer.size());
  buffer = std::move(larger);
  return absl::OkStatus();
}

}  // namespace

absl::Status RibbonSystem::Reserve(uint64_t slots) {
  WINNOW_RETURN_IF_ERROR(GrowBuffer(rows_, slots * sizeof(uint64_t)));
  return GrowBuffer(fingerprints_, slots * sizeof(uint32_t));
}

absl::Status RibbonSystem::AddAll(std::span<uint64_t> hashes) {
  // Nearly always room for every layer. The rows are still empty, so they serve as scratch.
  WINNOW_RETURN_IF_ERROR(Reserve(hashes.size() + hashes.size() / 64 + 4 * kRibbonBucketSlots));
  bumped_.reserve(hashes.size() / 16);
  WINNOW_RETURN_IF_ERROR(AddLayer(hashes, {rows_.as<uint64_t>(), hashes.size()}));

  while (!bumped_.empty()) {
    if (layer_buckets_.size() == kMaxRibbonLayers) {
      return absl::InternalError("the keys do not fit a ribbon with this seed");
    }
    std::vector<uint64_t> layer = std::exchange(bumped_, {});
    std::vector<uint64_t> scratch(layer.size());
    WINNOW_RETURN_IF_ERROR(AddLayer(layer, scratch));
  }
  return absl::OkStatus();
}

absl::Status RibbonSystem::AddLayer(std::span<uint64_t> hashes, std::span<uint64_t> scratch) {
  const uint64_t first_slot = buckets_ * kRibbonBucketSlots;
  const uint64_t buckets = layer_buckets_.emplace_back(BucketsForLayer(hashes.size()));
  const uint64_t slots = buckets * kRibbonBucketSlots;
  const Hashing hashing(columns_, salt_);
  const std::vector<size_t> bounds = GroupBySegment(hashes, scratch, slots, hashing);
  WINNOW_RETURN_IF_ERROR(Reserve(first_slot + slots + kRibbonBlockSlots));
  thresholds_.resize(RibbonShape{.buckets = buckets_ + buckets}.threshold_bytes());

  const LayerRows layer = {rows_.as<uint64_t>() + first_slot,
                           fingerprints_.as<uint32_t>() + first_slot, slots, hashing};
  const auto insert = set_ == InstructionSet::kAvx2 ? InsertSegmentAvx2 : InsertSegment;
  for (uint64_t bucket = 0; bucket < buckets; ++bucket, ++buckets_) {
    const size_t* bound = &bounds[bucket * kSegmentsPerBucket];
    // The last segment goes first, since the first slots are those that the bucket before has
    // crowded. The number of segments left over is the threshold's code.
    uint32_t code = kSegmentsPerBucket;
    for (; code > 0; --code) {
      const auto redundant = insert(layer, hashes.first(bound[code]).subspan(bound[code - 1]));
      if (!redundant.has_value()) break;
      redundant_equations_ += *redundant;
    }
    for (size_t i = bound[0]; i < bound[code]; ++i)
      bumped_.push_back(hashing.ForNextLayer(hashes[i]));
    char& codes = thresholds_[buckets_ / 4];
    codes = static_cast<char>(static_cast<uint8_t>(codes) | code << (buckets_ % 4 * 2));
  }
  return absl::OkStatus();
}

}  // namespace winnow
