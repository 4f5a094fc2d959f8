#include "tools/common/errors.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "tools/common/text.h"

namespace winnow::tools {
namespace {

std::string_view program_name = "winnow";

}  // namespace

void SetProgramName(std::string_view name) { program_name = name; }

void PrintMessage(std::string_view message) { PrintFixedMessage(Printable(message)); }

void PrintFixedMessage(std::string_view message) {
  // On a terminal, a progress bar may be on the line.
  const char* erase = isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : "";
  std::fprintf(stderr, "%s%.*s: %.*s\n", erase, static_cast<int>(program_name.size()),
               program_name.data(), static_cast<int>(message.size()), message.data());
}

ExitCode Report(const absl::Status& status) {
  if (status.ok()) return ExitCode::kSuccess;
  PrintMessage(MessageOf(status));
  return absl::IsDataLoss(status) ? ExitCode::kDamage : ExitCode::kError;
}

absl::Status ErrnoError(std::string_view context) {
  const int number = errno;
  const std::string message = Cat(context, ": ", std::generic_category().message(number));
  return number == ENOENT ? absl::NotFoundError(message) : absl::UnavailableError(message);
}

}  // namespace winnow::tools
