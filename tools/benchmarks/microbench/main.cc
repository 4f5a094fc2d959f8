#include <cstdio>

#include "tools/benchmarks/microbench/workload.h"

namespace winnow::microbench {
namespace {

bool any_failed = false;

void PrintHelp() {
  std::puts(
      "Times Winnow's filters and tables. --billion adds BillionKeys, which takes 1.2 GB and some "
      "ten "
      "minutes.\n"
      "Example: microbench --benchmark_filter=TableFilter\n");
  benchmark::PrintDefaultHelp();
}

}  // namespace

bool Require(benchmark::State& state, bool holds, std::string_view otherwise) {
  if (!holds) state.SkipWithError(std::string(otherwise).c_str());
  any_failed |= !holds;
  return holds;
}

}  // namespace winnow::microbench

int main(int argc, char** argv) {
  namespace microbench = winnow::microbench;
  benchmark::SetDefaultTimeUnit(benchmark::kMillisecond);
  benchmark::Initialize(&argc, argv, microbench::PrintHelp);
  if (argc == 2 && std::string_view(argv[1]) == "--billion") {
    benchmark::RegisterBenchmark("BillionKeys", microbench::BillionKeys)->Iterations(1);
  } else if (benchmark::ReportUnrecognizedArguments(argc, argv)) {
    return 2;
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return microbench::any_failed ? 1 : 0;
}
