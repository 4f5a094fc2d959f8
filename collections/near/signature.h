// MinHash. A signature has, for each of many hash functions, the least value that it gives for any
// of a text's shingles. Two texts agree in one place with a chance that is their similarity. The
// values reach the disk, so the functions may never change.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "filter/instruction_set.h"

namespace winnow {

inline constexpr size_t kSignaturePlaces = 128;
using Signature = std::array<uint32_t, kSignaturePlaces>;

Signature SignatureOf(std::string_view text, InstructionSet instructions = BestInstructionSet());

// A band is some neighbouring places, and texts that agree in all of one band are compared. This
// is the widest with which nine in ten of the pairs that are just at the threshold are compared.
size_t BandPlacesFor(double threshold);

}  // namespace winnow
