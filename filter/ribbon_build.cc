// Builds a ribbon: Gaussian elimination one bucket at a time, then back substitution.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "filter/remix_sort.h"
#include "filter/ribbon.h"
#include "util/status.h"

namespace winnow {
namespace {

// A layer has 0.945 slots for each key. The overload is what leaves almost no slot empty.
uint64_t BucketsForLayer(uint64_t keys) {
  return std::max<uint64_t>(1, (keys * 945 / 1000 + kRibbonBucketSlots - 1) / kRibbonBucketSlots);
}

// The equations in echelon form: the row of a slot is zero, or an equation that starts there.
// Layers lie end to end in one system, so each one's last equations reach into the next.
class RibbonSystem {
 public:
  explicit RibbonSystem(uint64_t seed) : salt_(SaltOf(seed)) {}

  absl::Status AddAll(std::span<uint64_t> hashes);

  std::span<const uint64_t> layer_buckets() const { return layer_buckets_; }
  std::string_view thresholds() const { return thresholds_; }
  const uint64_t* rows() const { return rows_.as<uint64_t>(); }
  const uint32_t* fingerprints() const { return fingerprints_.as<uint32_t>(); }

 private:
  struct Placement {
    uint64_t start;
    uint64_t row;
  };

  absl::Status Reserve(uint64_t slots);
  absl::Status AddLayer(std::span<const uint64_t> sorted, uint64_t distinct);
  void AddBucket(std::span<const uint64_t> sorted, uint64_t first_slot, uint64_t layer_slots);

  uint64_t salt_;
  uint64_t buckets_ = 0;
  PageBuffer rows_;
  PageBuffer fingerprints_;
  std::vector<uint64_t> layer_buckets_;
  std::string thresholds_;
  std::vector<uint64_t> bumped_;  // Remixed, as the next layer takes them.
};

absl::Status GrowBuffer(PageBuffer& buffer, size_t bytes) {
  if (bytes <= buffer.size()) return absl::OkStatus();
  WINNOW_ASSIGN_OR_RETURN(PageBuffer larger, PageBuffer::Allocate(bytes));
  if (buffer.size() > 0) std::memcpy(larger.data(), buffer.data(), buffer.size());
  buffer = std::move(larger);
  return absl::OkStatus();
}

absl::Status RibbonSystem::Reserve(uint64_t slots) {
  WINNOW_RETURN_IF_ERROR(GrowBuffer(rows_, slots * sizeof(uint64_t)));
  return GrowBuffer(fingerprints_, slots * sizeof(uint32_t));
}

absl::Status RibbonSystem::AddAll(std::span<uint64_t> hashes) {
  // Nearly always room for every layer. Until the first is added, the rows are the sort's scratch.
  WINNOW_RETURN_IF_ERROR(Reserve(hashes.size() + hashes.size() / 64 + 4 * kRibbonBucketSlots));
  const uint64_t distinct = SortByRemix(hashes, salt_, {rows_.as<uint64_t>(), hashes.size()});
  std::fill_n(rows_.as<uint64_t>(), hashes.size(), 0);
  bumped_.reserve(distinct / 16);
  WINNOW_RETURN_IF_ERROR(AddLayer(hashes, distinct));

  while (!bumped_.empty()) {
    if (layer_buckets_.size() == kMaxRibbonLayers) {
      return absl::InternalError("the keys do not fit a ribbon with this seed");
    }
    std::vector<uint64_t> layer = std::exchange(bumped_, {});
    std::vector<uint64_t> scratch(layer.size());
    WINNOW_RETURN_IF_ERROR(AddLayer(layer, SortByRemix(layer, salt_, scratch)));
  }
  return absl::OkStatus();
}

absl::Status RibbonSystem::AddLayer(std::span<const uint64_t> sorted, uint64_t distinct) {
  const uint64_t first_slot = buckets_ * kRibbonBucketSlots;
  const uint64_t buckets = layer_buckets_.emplace_back(BucketsForLayer(distinct));
  const uint64_t slots = buckets * kRibbonBucketSlots;
  WINNOW_RETURN_IF_ERROR(Reserve(first_slot + slots + kRibbonBlockSlots));
  thresholds_.resize(RibbonShape{.buckets = buckets_ + buckets}.threshold_bytes());

  auto begin = sorted.begin();
  for (uint64_t bucket = 0; bucket < buckets; ++bucket, ++buckets_) {
    const auto end = std::find_if(begin, sorted.end(), [&](uint64_t hash) {
      return Reduce(Remix(hash, salt_), buckets) != bucket;
    });
    AddBucket({begin, end}, first_slot, slots);
    begin = end;
  }
  return absl::OkStatus();
}

// Adds keys from the last start to the first, because the first slots are those that the bucket
// before has crowded. The first key that does not fit sets the threshold.
void RibbonSystem::AddBucket(std::span<const uint64_t> sorted, uint64_t first_slot,
                             uint64_t layer_slots) {
  uint64_t* const rows = rows_.as<uint64_t>();
  uint32_t* const fingerprints = fingerprints_.as<uint32_t>();
  const auto start_of = [&](uint64_t hash) { return first_slot + Reduce(hash, layer_slots); };
  std::array<Placement, kRibbonBucketSlots + kRibbonBlockSlots> placed;
  size_t placed_count = 0;
  uint32_t code = 0;

  for (size_t i = sorted.size(); i-- > 0 && code == 0;) {
    const uint64_t hash = Remix(sorted[i], salt_);
    const uint64_t start = start_of(hash);
    uint64_t slot = start;
    uint64_t row = RibbonCoefficients(hash);
    uint32_t fingerprint = RibbonFingerprint(hash);
    while (rows[slot] != 0) {
      row ^= rows[slot];
      fingerprint ^= fingerprints[slot];
      if (row == 0) break;
      const auto skipped = static_cast<unsigned>(std::countr_zero(row));
      row >>= skipped;
      slot += skipped;
    }
    if (row != 0) {
      rows[slot] = row;
      fingerprints[slot] = fingerprint;
      placed[placed_count++] = {start, slot};
    } else if (fingerprint != 0) {  // Otherwise the rows imply the equation, as for a duplicate.
      while (RibbonThreshold(code) <= start % kRibbonBucketSlots) ++code;
    }
  }
  if (code == 0) return;

  // The rows to take back are the newest, so no row that stays was reduced by them.
  const uint64_t first_kept = buckets_ * kRibbonBucketSlots + RibbonThreshold(code);
  while (placed_count > 0 && placed[placed_count - 1].start < first_kept) {
    const uint64_t slot = placed[--placed_count].row;
    rows[slot] = 0;
    fingerprints[slot] = 0;
  }
  for (const uint64_t original : sorted) {
    const uint64_t hash = Remix(original, salt_);
    if (start_of(hash) >= first_kept) break;
    if (bumped_.empty() || bumped_.back() != hash) bumped_.push_back(hash);
  }
  char& codes = thresholds_[buckets_ / 4];
  codes = static_cast<char>(static_cast<uint8_t>(codes) | code << (buckets_ % 4 * 2));
}

using BlockWords = std::array<uint64_t, kMaxRibbonColumns>;

// Turns the solution of the next block, in `words`, into that of the block with these rows.
[[gnu::always_inline]] inline void SolveBlock(const uint64_t* rows, const uint32_t* fingerprints,
                                              size_t columns, BlockWords& words) {
  for (size_t first = 0; first < columns; first += 4) {
    uint64_t windows[4] = {words[first], words[first + 1], words[first + 2], words[first + 3]};
    for (size_t slot = kRibbonBlockSlots; slot-- > 0;) {
      const uint32_t wanted = fingerprints[slot] >> first;
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) {
        windows[i] <<= 1;
        const auto parity = static_cast<uint32_t>(__builtin_parityll(windows[i] & rows[slot]));
        windows[i] |= (parity ^ (wanted >> i)) & 1;
      }
    }
    std::copy_n(windows, 4, &words[first]);
  }
}

WINNOW_TARGET_AVX2 void SolveBlockAvx2(const uint64_t* rows, const uint32_t* fingerprints,
                                       size_t columns, BlockWords& words) {
  SolveBlock(rows, fingerprints, columns, words);
}

}  // namespace

absl::StatusOr<Ribbon> Ribbon::Build(std::span<uint64_t> hashes, int columns, uint64_t seed,
                                     InstructionSet set) {
  if (columns < 1 || columns > kMaxRibbonColumns) {
    return absl::InvalidArgumentError(
        Cat("a ribbon has from 1 to ", kMaxRibbonColumns, " columns, not ", columns));
  }
  RibbonSystem system(seed);
  WINNOW_RETURN_IF_ERROR(system.AddAll(hashes));
  WINNOW_ASSIGN_OR_RETURN(
      Ribbon ribbon, Allocate(system.layer_buckets(), system.thresholds(), columns, seed, set));
  BlockWords words = {};
  for (uint64_t block = ribbon.shape_.blocks(); block-- > 0;) {
    const uint64_t slot = block * kRibbonBlockSlots;
    if (set == InstructionSet::kAvx2) {
      SolveBlockAvx2(system.rows() + slot, system.fingerprints() + slot,
                     static_cast<size_t>(columns), words);
    } else {
      SolveBlock(system.rows() + slot, system.fingerprints() + slot, static_cast<size_t>(columns),
                 words);
    }
    ribbon.SetBlock(block, reinterpret_cast<const char*>(words.data()));
  }
  return ribbon;
}

}  // namespace winnow
