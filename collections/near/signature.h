// MinHash. A signature has, for each of many hash functions, the least value that it gives for any
// of a text's shingles. Two texts agree in one place with a chance that is their similarity. The
// values reach the disk, so the functions may never change.
//
// Place i, from 0, holds the least `a * low + high` modulo 2^32, where `low` and `high` are the
// halves of a shingle's hash, and `a` is the low half of Mix(i + 1) with its lowest bit set. A
// shingle's hash is Mix of the exclusive or of its words' XXH3_64, each rotated left by 13 bits for
// every word after it. A text of too few words has one shingle, whose hash is the XXH3_64 of the
// text with its case and spaces normalised.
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
