#pragma once

#include "absl/functional/function_ref.h"
#include "tools/dbbench/result.h"
#include "tools/dbbench/store_folder.h"

namespace winnow::tools::bench {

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

// Runs the job in a process of its own, so that its memory and its bytes written are its own, and
// calls `sink` in this one. The process has ended on return, also after an error from `sink` or an
// interrupt. The caller must have no other thread.
absl::Status RunJobInChild(const Job& job, ResultSink sink);

}  // namespace winnow::tools::bench
