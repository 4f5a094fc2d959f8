// Lets a long command stop cleanly on Ctrl-C.
#pragma once

#include "absl/status/status.h"

namespace winnow::tools {

// From now on, SIGINT and SIGTERM only set a flag, and end a wait for input. The same signal again
// ends the process at once.
void CatchInterrupts();
// Lets them end the process again.
void ReleaseInterrupts();

bool Interrupted();
// Cancelled, once a signal has come.
absl::Status CheckInterrupt();

// Ends the process by the signal that was caught, if one was, so that a calling script stops too.
void RaiseCaughtInterrupt();

}  // namespace winnow::tools
