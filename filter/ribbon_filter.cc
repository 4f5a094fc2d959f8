#include "winnow/filter/ribbon_filter.h"

#include <cmath>

#include "filter/bloom_math.h"
#include "filter/ribbon.h"
#include "util/status.h"

namespace winnow {

absl::StatusOr<RibbonFilter::Builder> RibbonFilter::Builder::Create(double false_positive_rate,
                                                                    uint64_t seed) {
  WINNOW_RETURN_IF_ERROR(CheckFalsePositiveRate(false_positive_rate));
  const int columns = -std::ilogb(false_positive_rate);
  if (columns > kMaxRibbonColumns) {
    return absl::InvalidArgumentError(
        Cat("a ribbon filter's false-positive rate cannot be as low as ", false_positive_rate,
            "; the least is 2.4e-10"));
  }
  return Builder(columns, seed);
}

void RibbonFilter::Builder::Add(std::string_view item) { hashes_.push_back(HashKey(item)); }

absl::StatusOr<RibbonFilter> RibbonFilter::Builder::Build() {
  WINNOW_ASSIGN_OR_RETURN(Ribbon::Built built, Ribbon::Build(hashes_, {columns_}, seed_));
  auto ribbon = std::make_shared<const Ribbon>(std::move(built.ribbon));
  for (const uint64_t hash : hashes_) {
    if (!ribbon->Finish(ribbon->Start(hash))) {
      return absl::InternalError("a new filter lacks one of its items");
    }
  }
  return RibbonFilter(std::move(ribbon), built.distinct_hashes, seed_);
}

bool RibbonFilter::MayContain(std::string_view item) const {
  return items_ > 0 && ribbon_->Finish(ribbon_->Start(HashKey(item)));
}

double RibbonFilter::EstimatedFalsePositiveRate() const {
  return items_ == 0 ? 0 : std::ldexp(1.0, -fingerprint_bits());
}

int RibbonFilter::fingerprint_bits() const { return ribbon_->shape().columns; }

size_t RibbonFilter::memory_bytes() const {
  return ribbon_->shape().BufferBytes(fingerprint_bits());
}

}  // namespace winnow
