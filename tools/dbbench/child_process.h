#pragma once

#include "tools/dbbench/runner.h"

namespace winnow::bench {

// Runs the job in a process of its own, so that its memory and its bytes written are its own, and
// calls `sink` in this one. The process has ended on return, also after an error from `sink` or an
// interrupt. The caller must have no other thread.
absl::Status RunJobInChild(const Job& job, ResultSink sink);

}  // namespace winnow::bench
