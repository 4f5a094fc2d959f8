#pragma once

#include "absl/functional/function_ref.h"
#include "tools/dbbench/result.h"
#include "tools/dbbench/store_folder.h"

namespace winnow::bench {

// One engine's run of all the steps.
struct Job {
  const Settings& settings;
  const EngineType& engine;
  const StoreFolder& folder;
  Contents& contents;  // Empty at the start.
};

// Takes each step's result as it comes. An error ends the run.
using ResultSink = absl::FunctionRef<absl::Status(const Result&)>;

// Runs the job in this process.
absl::Status RunJob(const Job& job, ResultSink sink);

}  // namespace winnow::bench
