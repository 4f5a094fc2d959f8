#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "filter/instruction_set.h"
#include "filter/remix.h"
#include "filter/ribbon.h"
#include "util/page_buffer.h"

namespace winnow {

// A ribbon's equations in echelon form: the row of a slot is zero, or an equation that starts
// there. Layers lie end to end in one system, so each one's last equations reach into the next.
class RibbonSystem {
 public:
  RibbonSystem(RibbonColumns columns, uint64_t seed, InstructionSet set)
      : columns_(columns), salt_(SaltOf(seed)), set_(set) {}

  // Adds layers until no key is bumped. Call it once. It reorders `hashes`.
  absl::Status AddAll(std::span<uint64_t> hashes);

  std::span<const uint64_t> layer_buckets() const { return layer_buckets_; }
  std::string_view thresholds() const { return thresholds_; }
  const uint64_t* rows() const { return rows_.as<uint64_t>(); }
  // With the hint in the bits of its columns.
  const uint32_t* fingerprints() const { return fingerprints_.as<uint32_t>(); }
  // Those that others implied: the duplicates, and at most one in 2^26 of those that did not fit.
  uint64_t redundant_equations() const { return redundant_equations_; }

 private:
  absl::Status Reserve(uint64_t slots);
  // `scratch` is as long as `hashes`, and is left zero.
  absl::Status AddLayer(std::span<uint64_t> hashes, std::span<uint64_t> scratch);

  RibbonColumns columns_;
  uint64_t salt_;
  InstructionSet set_;
  uint64_t buckets_ = 0;
  uint64_t redundant_equations_ = 0;
  PageBuffer rows_;
  PageBuffer fingerprints_;
  std::vector<uint64_t> layer_buckets_;
  std::string thresholds_;
  std::vector<uint64_t> bumped_;  // Remixed, as the next layer takes them.
};

}  // namespace winnow
