#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "winnow/filter/stored_filter.h"

namespace winnow {

class Ribbon;

// The smallest filter, for a set that does not change. Its rate is the greatest power of two that
// is not above the one asked for, and each halving takes one bit for each item.
class RibbonFilter : public StoredFilter<RibbonFilter> {
 public:
  // Takes items one at a time, and keeps eight bytes for each.
  class Builder {
   public:
    // InvalidArgument unless the rate is from 2^-32 and below 1.
    static absl::StatusOr<Builder> Create(double false_positive_rate, uint64_t seed = 0);

    void Add(std::string_view item);
    // Needs 16 more bytes for each item while it runs. A repeated item takes no room in the filter.
    absl::StatusOr<RibbonFilter> Build();

   private:
    Builder(int columns, uint64_t seed) : columns_(columns), seed_(seed) {}

    std::vector<uint64_t> hashes_;
    int columns_;
    uint64_t seed_;
  };

  // `items` is any range of strings or string views, or a braced list.
  template <typename Items = std::vector<std::string_view>>
  static absl::StatusOr<RibbonFilter> Build(const Items& items, double false_positive_rate,
                                            uint64_t seed = 0) {
    absl::StatusOr<Builder> builder = Builder::Create(false_positive_rate, seed);
    if (!builder.ok()) return builder.status();
    for (const auto& item : items) builder->Add(item);
    return builder->Build();
  }

  bool MayContain(std::string_view item) const;

  // The distinct items that it was built from.
  uint64_t EstimatedItems() const { return items_; }
  double EstimatedFalsePositiveRate() const;

  uint64_t capacity() const { return items_; }
  int fingerprint_bits() const;
  uint64_t seed() const { return seed_; }
  size_t memory_bytes() const;

 private:
  friend class filter_internal::Codec;

  RibbonFilter(std::shared_ptr<const Ribbon> ribbon, uint64_t items, uint64_t seed)
      : ribbon_(std::move(ribbon)), items_(items), seed_(seed) {}

  std::shared_ptr<const Ribbon> ribbon_;
  uint64_t items_;
  uint64_t seed_;
};

}  // namespace winnow
