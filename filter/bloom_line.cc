#include "filter/bloom_line.h"

#include <cmath>

namespace winnow {
namespace {

// The mean of fill^probes for a line of `items`, to second order in the fill's variance.
double RateOfOneLine(double items, int probes) {
  if (items == 0) return 0;
  constexpr double kBits = kBloomLineBits;
  const double clear = std::pow(1 - 1 / kBits, items * probes);
  const double pair_clear = std::pow(1 - 2 / kBits, items * probes);
  const double variance = (clear + (kBits - 1) * pair_clear) / kBits - clear * clear;
  const double fill = 1 - clear;
  return std::pow(fill, probes) * (1 + probes * (probes - 1) * variance / (2 * fill * fill));
}

}  // namespace

double BloomLinesRate(uint64_t items, uint64_t lines, int probes) {
  const auto total = static_cast<double>(items);
  const double mean = total / static_cast<double>(lines);
  if (lines == 1 || mean > 4096) return RateOfOneLine(mean, probes);

  // A line's load is binomial. Its weights are built term by term, and scaled at the end.
  const double reach = 8 * std::sqrt(mean) + 16;
  const auto last = static_cast<int>(std::min(total, mean + reach));
  double weight = 1;
  double weights = 0;
  double sum = 0;
  for (auto load = static_cast<int>(std::max(0.0, mean - reach)); load <= last; ++load) {
    sum += weight * RateOfOneLine(load, probes);
    weights += weight;
    weight *= (total - load) / ((load + 1) * static_cast<double>(lines - 1));
  }
  return sum / weights;
}

int BestBloomLineProbes(uint64_t items, uint64_t lines) {
  int probes = 1;
  for (double rate = BloomLinesRate(items, lines, 1); probes < kMaxBloomLineProbes; ++probes) {
    const double next = BloomLinesRate(items, lines, probes + 1);
    if (next >= rate) break;
    rate = next;
  }
  return probes;
}

}  // namespace winnow
