#include "db/read/filter_of_keys.h"

#include <algorithm>
#include <cstdint>

#include "util/status.h"

namespace winnow {

absl::StatusOr<BloomFilter> FilterOfKeys(Iterator& keys, double false_positive_rate) {
  WINNOW_RETURN_IF_ERROR(BloomFilter::Create(1, false_positive_rate).status());
  uint64_t count = 0;
  for (keys.SeekToFirst(); keys.Valid(); keys.Next()) ++count;
  WINNOW_RETURN_IF_ERROR(keys.status());
  WINNOW_ASSIGN_OR_RETURN(BloomFilter filter,
                          BloomFilter::Create(std::max(count, uint64_t{1}), false_positive_rate));
  for (keys.SeekToFirst(); keys.Valid(); keys.Next()) filter.Add(keys.key());
  WINNOW_RETURN_IF_ERROR(keys.status());
  return filter;
}

}  // namespace winnow
