#include "bindings/valkey/settings.h"

#include <algorithm>
#include <charconv>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bindings/valkey/store/error.h"

namespace winnow::valkey {
namespace {

constexpr char kUsage[] =
    "the arguments are: dir DIR [memory SIZE] [bloom-commands yes|no] [slow-lookup MICROSECONDS] "
    "[lease SECONDS] [open-files COUNT]";

// With the units of the server's own configuration.
size_t ParseSize(std::string_view text) {
  constexpr std::pair<const char*, size_t> kUnits[] = {
      {"", 1},          {"b", 1},        {"k", 1'000},     {"kb", 1 << 10},      {"kib", 1 << 10},
      {"m", 1'000'000}, {"mb", 1 << 20}, {"mib", 1 << 20}, {"g", 1'000'000'000}, {"gb", 1 << 30},
      {"gib", 1 << 30}};
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  for (const auto& [unit, bytes] : kUnits) {
    if (IsWord(text.substr(digits), unit)) {
      return ParseNumber("memory", text.substr(0, digits), 0, SIZE_MAX / bytes) * bytes;
    }
  }
  throw Error("memory is '" + std::string(text) + "', but must be a size such as 512mb");
}

}  // namespace

Settings ParseSettings(std::span<const std::string_view> arguments) {
  Settings settings;
  for (; !arguments.empty(); arguments = arguments.subspan(2)) {
    const std::string name(arguments[0]);
    if (arguments.size() < 2) throw Error("'" + name + "' has no value; " + kUsage);
    const std::string_view value = arguments[1];
    if (IsWord(name, "dir")) {
      settings.folder = value;
    } else if (IsWord(name, "memory")) {
      settings.memory_bytes = ParseSize(value);
    } else if (IsWord(name, "bloom-commands")) {
      settings.has_bloom_commands = IsWord(value, "yes");
      if (!settings.has_bloom_commands && !IsWord(value, "no")) {
        throw Error("bloom-commands must be yes or no");
      }
    } else if (IsWord(name, "slow-lookup")) {
      settings.slow_lookup =
          std::chrono::microseconds(ParseNumber("slow-lookup", value, 0, 1'000'000'000));
    } else if (IsWord(name, "lease")) {
      settings.lease = std::chrono::seconds(ParseNumber("lease", value, 1, 3600));
    } else if (IsWord(name, "open-files")) {
      settings.open_files = static_cast<int>(ParseNumber("open-files", value, 1, 1'000'000));
    } else {
      throw Error("'" + name + "' is not known; " + kUsage);
    }
  }
  if (settings.folder.empty()) throw Error(std::string("dir is missing; ") + kUsage);
  return settings;
}

bool IsWord(std::string_view text, std::string_view word) {
  return text.size() == word.size() &&
         absl::EqualsIgnoreCase({text.data(), text.size()}, {word.data(), word.size()});
}

uint64_t ParseNumber(const char* name, std::string_view text, uint64_t least, uint64_t most) {
  uint64_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end || number < least || number > most) {
    throw Error(absl::StrCat(name, " must be a whole number from ", least, " to ", most));
  }
  return number;
}

}  // namespace winnow::valkey
