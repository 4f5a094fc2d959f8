#include "tools/common/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "tools/common/units.h"

namespace winnow::tools {

Progress::Progress(std::string label, std::optional<uint64_t> total, std::string noun)
    : label_(std::move(label)),
      total_(total),
      noun_(std::move(noun)),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      start_(absl::Now()),
      last_drawn_(start_) {}

Progress::~Progress() {
  if (last_drawn_ != start_) std::fputs("\r\x1b[K", stderr);
}

void Progress::Update(uint64_t done, uint64_t count) {
  if (!on_terminal_) return;
  const absl::Time now = absl::Now();
  if (now - last_drawn_ < absl::Milliseconds(100)) return;
  last_drawn_ = now;
  // A line that wrapped could not be drawn over.
  winsize window = {};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  const std::string line = Render(done, count, now - start_);
  std::fputs(Cat("\r", line.substr(0, known ? window.ws_col - 1u : 79u), "\x1b[K").c_str(), stderr);
}

std::string Progress::Render(uint64_t done, uint64_t count, absl::Duration elapsed) const {
  constexpr size_t kBarWidth = 16;
  const double rate = Ratio(count, std::max(absl::ToDoubleSeconds(elapsed), 1e-3));
  const std::string counts =
      Cat(FormatCount(count), " ", noun_, "  ", FormatCount(static_cast<uint64_t>(rate)), "/s");
  if (total_.value_or(0) == 0 || done == 0) return Cat(label_, "  ", counts);
  const double fraction = std::min(Ratio(done, *total_), 1.0);
  std::string bar(static_cast<size_t>(fraction * kBarWidth), '#');
  bar.resize(kBarWidth, '.');
  return absl::StrFormat("%s [%s] %3d%%  %s  %s left", label_, bar,
                         static_cast<int>(fraction * 100), counts,
                         FormatElapsed(elapsed * (1 / fraction - 1)));
}

}  // namespace winnow::tools
