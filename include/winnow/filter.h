// Filters that answer "have I seen this item?" with "no" or "maybe".
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace winnow {

class BloomFilter {
 public:
  static absl::StatusOr<BloomFilter> Create(uint64_t expected_items, double false_positive_rate);

  void Add(std::string_view item);
  bool MayContain(std::string_view item) const;

 private:
  BloomFilter() = default;

  std::vector<bool> bits_;
  int probes_ = 0;
};

}  // namespace winnow
