// A text as the runs of words that are compared. Their hashes reach the disk, by way of signatures,
// so nothing here may ever change.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"

namespace winnow {

// Gives `take` the hash of each run of five words, some at a time, and at least one in all.
//
// A word is a run of letters and digits, with its case folded. Each character of a script that has
// no spaces is a word, and so is each symbol outside ASCII. A run that is too long to be a word
// gives one for each of its stretches of 12 bytes. A text of under five words is one shingle as a
// whole, in which punctuation counts.
using TakeShingles = absl::FunctionRef<void(std::span<const uint64_t>)>;
void ForEachShingle(std::string_view text, TakeShingles take);

}  // namespace winnow
