#pragma once

#include "absl/status/statusor.h"
#include "winnow/filter/bloom_filter.h"
#include "winnow/iterator.h"

namespace winnow {

// A filter of all that `keys` shows. It makes two passes: one to size the filter, and one to fill
// it.
absl::StatusOr<BloomFilter> FilterOfKeys(Iterator& keys, double false_positive_rate);

}  // namespace winnow
