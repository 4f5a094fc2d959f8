#include "db/tree/probe_ledger.h"

#include <vector>

namespace winnow {

ProbeCounts& ProbeCounts::operator+=(const ProbeCounts& other) {
  negatives += other.negatives;
  false_positives += other.false_positives;
  true_positives += other.true_positives;
  return *this;
}

ProbeCounts& ProbeCounts::operator-=(const ProbeCounts& other) {
  negatives -= other.negatives;
  false_positives -= other.false_positives;
  true_positives -= other.true_positives;
  return *this;
}

void ProbeLedger::Follow(const Tree& tree, const LaneCounts& counted) {
  const std::vector<Run>& runs = tree.version().runs;
  decltype(lanes_) next;
  for (size_t i = 0; i < runs.size(); ++i) {
    const size_t lane = tree.ProbeLaneOf(i);
    if (lane >= next.size()) continue;
    next[lane] = {runs[i].id, CountsOf(runs[i].id, counted)};
    next[lane].offset -= counted[lane];
  }
  lanes_ = next;
}

ProbeCounts ProbeLedger::CountsOf(RunId run, const LaneCounts& counted) const {
  for (size_t lane = 0; lane < lanes_.size(); ++lane) {
    if (lanes_[lane].run == run) return ProbeCounts(counted[lane]) += lanes_[lane].offset;
  }
  return {};
}

}  // namespace winnow
