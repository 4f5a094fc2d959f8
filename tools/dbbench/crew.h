#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "tools/dbbench/worker.h"

namespace winnow::tools::bench {

// What one pass of all the threads did.
struct Pass {
  Tally tally = {};  // Without the background writer's.
  Stopwatch::time_point start = {};
  Stopwatch::time_point end = {};
  std::unique_ptr<Histogram> latencies = {};
};

// The threads of one benchmark, each with its plan.
class Crew {
 public:
  // Makes the plans.
  static absl::StatusOr<Crew> Hire(const Step& step, const Contents& contents, uint64_t run_seed,
                                   uint64_t step_seed);

  absl::Status WarmUp(Engine& engine);
  absl::StatusOr<Pass> RunTimed(Engine& engine);
  // Goes on for a quarter as long as `timed`, with the engine told to count.
  absl::StatusOr<Pass> RunCounted(Engine& engine, const Pass& timed);

  void RecordWrites(Contents& contents) const;
  uint64_t plan_bytes() const;

 private:
  struct PassOptions {
    std::vector<uint64_t> limits = {};  // For each of the step's threads.
    double seconds = 0;                 // 0 is no limit.
    bool latencies = false;
    bool count = false;
  };

  explicit Crew(const Step& step) : step_(step) {}

  absl::StatusOr<Pass> Run(Engine& engine, const PassOptions& options);
  uint64_t Done() const;

  const Step& step_;
  std::vector<uint64_t> shares_;  // How many timed operations each thread has, but for a duration.
  std::deque<Worker> workers_;    // The step's threads, then any background writer.
};

}  // namespace winnow::tools::bench
