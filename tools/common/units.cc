#include "tools/common/units.h"

#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "tools/common/text.h"

namespace winnow::tools {
namespace {

// The bytes in one `unit`, which is in lower case; 0 if it is not a unit.
double UnitBytes(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const size_t index = std::string_view("kmgt").find(unit.front());
  const std::string_view rest = unit.substr(1);
  if (index == std::string_view::npos || !(rest.empty() || rest == "ib" || rest == "b")) return 0;
  return std::pow(rest == "b" ? 1000.0 : 1024.0, static_cast<double>(index + 1));
}

// Takes the decimal number off the front of `text`. Negative if there is none.
double ConsumeNumber(std::string_view* text) {
  double number = -1;
  const char* end =
      std::from_chars(text->data(), text->data() + text->size(), number, std::chars_format::fixed)
          .ptr;
  text->remove_prefix(static_cast<size_t>(end - text->data()));
  return std::isfinite(number) ? number : -1;
}

}  // namespace

absl::StatusOr<uint64_t> ParseSize(std::string_view text) {
  std::string_view rest = text;
  const double number = ConsumeNumber(&rest);
  const double unit = UnitBytes(absl::AsciiStrToLower(absl::StripAsciiWhitespace(ToAbsl(rest))));
  if (number < 0 || unit == 0 || number * unit >= 0x1p63) {
    return BadInput(Quoted(text), " is not a size, such as 4096 or 64MiB");
  }
  return static_cast<uint64_t>(std::llround(number * unit));
}

absl::StatusOr<absl::Duration> ParseDuration(std::string_view text) {
  // Abseil knows hours and below.
  std::string_view rest = text;
  double days = ConsumeNumber(&rest);
  if (days >= 0 && rest.starts_with('d')) {
    rest.remove_prefix(1);
  } else {
    days = 0;
    rest = text;
  }
  absl::Duration duration;
  const bool parsed = rest.empty() || absl::ParseDuration(ToAbsl(rest), &duration);
  const absl::Duration total = duration + absl::Hours(24) * days;
  if (!parsed || duration < absl::ZeroDuration() || total <= absl::ZeroDuration() ||
      total == absl::InfiniteDuration()) {
    return BadInput(Quoted(text), " is not a positive time with a unit, such as 90s, 1h30m or 7d");
  }
  return total;
}

std::string FormatSize(uint64_t bytes) {
  if (bytes < 1024) return Cat(bytes, " B");
  double size = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; size >= 1023.95; ++unit) size /= 1024;
  return absl::StrFormat("%.1f %ciB", size, "KMGTPE"[unit]);
}

std::string FormatCount(uint64_t count) {
  std::string text = Cat(count);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string FormatElapsed(absl::Duration duration) {
  const int64_t seconds = absl::ToInt64Seconds(duration);
  if (seconds < 1) return Cat(absl::ToInt64Milliseconds(duration), " ms");
  if (seconds < 60) return absl::StrFormat("%.1f s", absl::ToDoubleSeconds(duration));
  if (seconds < 3600) return Cat(seconds / 60, " min ", seconds % 60, " s");
  return Cat(seconds / 3600, " h ", seconds / 60 % 60, " min");
}

std::string FormatPercent(double fraction) { return absl::StrFormat("%.3g%%", fraction * 100); }

std::string FormatUtc(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", time, absl::UTCTimeZone());
}

std::string CountOf(uint64_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) return Cat("1 ", noun);
  return Cat(FormatCount(count), " ", plural.empty() ? Cat(noun, "s") : std::string(plural));
}

}  // namespace winnow::tools
