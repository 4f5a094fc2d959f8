// Sizes, durations and counts, as people type and read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/time/time.h"
#include "util/status.h"

namespace winnow::tools {

// "4096", "64MiB", "1.5g". In any case, K, M, G, T and KiB to TiB are powers of 1024, and kB to TB
// are powers of 1000.
absl::StatusOr<uint64_t> ParseSize(std::string_view text);

// A positive time with its units: "250ms", "90s", "1h30m", "7d", "1d12h".
absl::StatusOr<absl::Duration> ParseDuration(std::string_view text);

// 0 if `whole` is.
template <typename Part, typename Whole>
double Ratio(Part part, Whole whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::string FormatSize(uint64_t bytes);              // "812 B", "64.0 MiB"
std::string FormatCount(uint64_t count);             // "1,234,567"
std::string FormatElapsed(absl::Duration duration);  // "12 ms", "3.4 s", "2 min 5 s"
std::string FormatPercent(double fraction);          // "0.0123%": three significant digits
std::string FormatUtc(absl::Time time);              // RFC 3339, in UTC
// "1 row", "1,200 rows". The plural is `noun` and an s unless it is given.
std::string CountOf(uint64_t count, std::string_view noun, std::string_view plural = {});

}  // namespace winnow::tools
