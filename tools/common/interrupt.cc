#include "tools/common/interrupt.h"

#include <atomic>
#include <csignal>

namespace winnow::tools {
namespace {

std::atomic<int> caught_signal = 0;

void SetInterruptHandler(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM}) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    // A shell starts background jobs with SIGINT ignored, and they should stay deaf to it.
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = handler;
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    sigaction(number, &action, nullptr);
  }
}

}  // namespace

void CatchInterrupts() {
  SetInterruptHandler([](int number) { caught_signal = number; });
}

void ReleaseInterrupts() { SetInterruptHandler(SIG_DFL); }

bool Interrupted() { return caught_signal.load(std::memory_order_relaxed) != 0; }

absl::Status CheckInterrupt() {
  return Interrupted() ? absl::CancelledError("interrupted") : absl::OkStatus();
}

void RaiseCaughtInterrupt() {
  if (Interrupted()) std::raise(caught_signal);
}

}  // namespace winnow::tools
