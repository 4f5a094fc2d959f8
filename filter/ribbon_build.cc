// Builds a ribbon by back substitution in its system of equations.
#include <algorithm>
#include <array>

#include "filter/ribbon.h"
#include "filter/ribbon_system.h"
#include "util/status.h"

namespace winnow {
namespace {

// Reorders `hashes` so that one of each comes first, whatever their hints, and returns those.
std::span<uint64_t> GatherDistinct(std::span<uint64_t> hashes, RibbonColumns columns) {
  std::sort(hashes.begin(), hashes.end());
  size_t count = 0;
  for (uint64_t& hash : hashes) {
    if (count == 0 || (hash ^ hashes[count - 1]) > columns.hint_mask()) {
      std::swap(hashes[count++], hash);
    }
  }
  return hashes.first(count);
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

absl::StatusOr<Ribbon::Built> Ribbon::Build(std::span<uint64_t> hashes, RibbonColumns columns,
                                            uint64_t seed, InstructionSet set) {
  if (columns.fingerprint < 1 || columns.total() > kMaxRibbonColumns) {
    return absl::InvalidArgumentError(
        Cat("a ribbon has from 1 to ", kMaxRibbonColumns, " columns, not ", columns.total()));
  }
  RibbonSystem system(columns, seed, set);
  WINNOW_RETURN_IF_ERROR(system.AddAll(hashes));
  // Duplicates are rare and costly to look for, so it is done only once they have wasted slots.
  if (system.redundant_equations() > hashes.size() / 1024) {
    hashes = GatherDistinct(hashes, columns);
    system = RibbonSystem(columns, seed, set);
    WINNOW_RETURN_IF_ERROR(system.AddAll(hashes));
  }
  WINNOW_ASSIGN_OR_RETURN(Ribbon ribbon, Allocate(system.layer_buckets(), system.thresholds(),
                                                  columns, columns.hint, seed, set));
  BlockWords words = {};
  for (uint64_t block = ribbon.shape_.blocks(); block-- > 0;) {
    const uint64_t slot = block * kRibbonBlockSlots;
    if (set == InstructionSet::kAvx2) {
      SolveBlockAvx2(system.rows() + slot, system.fingerprints() + slot,
                     static_cast<size_t>(columns.total()), words);
    } else {
      SolveBlock(system.rows() + slot, system.fingerprints() + slot,
                 static_cast<size_t>(columns.total()), words);
    }
    ribbon.SetBlock(block, words.data());
  }
  return Built{std::move(ribbon), hashes.size() - system.redundant_equations()};
}

}  // namespace winnow
