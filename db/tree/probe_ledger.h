#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "db/tree/read_view.h"

namespace winnow {

// What the filters of some tables have answered.
struct ProbeCounts {
  uint64_t total() const { return negatives + false_positives + true_positives; }
  ProbeCounts& operator+=(const ProbeCounts& other);
  ProbeCounts& operator-=(const ProbeCounts& other);

  uint64_t negatives = 0;
  uint64_t false_positives = 0;
  uint64_t true_positives = 0;
};

using LaneCounts = std::array<ProbeCounts, kProbeLanes>;

// Readers count probes by lane, and a run changes its lane when runs below it are merged. This
// carries each run's counts along with it. `counted` is always all that the lanes have counted.
class ProbeLedger {
 public:
  // Call as `tree` becomes the current one.
  void Follow(const Tree& tree, const LaneCounts& counted);
  // Zeros for a run that has never had a lane to itself.
  ProbeCounts CountsOf(RunId run, const LaneCounts& counted) const;

 private:
  struct Lane {
    std::optional<RunId> run = {};
    ProbeCounts offset = {};  // From the lane's counts to the run's. It may wrap around.
  };

  std::array<Lane, kProbeLanes - 1> lanes_;
};

}  // namespace winnow
