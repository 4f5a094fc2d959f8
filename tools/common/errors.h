// Exit codes, and how the tools tell of trouble.
#pragma once

#include <string_view>

#include "util/status.h"

namespace winnow::tools {

enum class ExitCode : int {
  kSuccess = 0,
  kAbsent = 1,
  kError = 2,  // Bad usage, bad input, an I/O error or too little memory.
  kDamage = 3,
};

// The name that starts each message. `name` must outlive them all.
void SetProgramName(std::string_view name);

// Writes "program: message" to stderr, made safe for a terminal.
void PrintMessage(std::string_view message);
// The same for a message that is already safe. It allocates nothing.
void PrintFixedMessage(std::string_view message);

// Prints `status` unless it is OK, and returns its exit code: kDamage for DataLoss.
ExitCode Report(const absl::Status& status);

// InvalidArgument, with the pieces as Cat joins them.
template <typename... Pieces>
absl::Status BadInput(const Pieces&... pieces) {
  return absl::InvalidArgumentError(Cat(pieces...));
}

// "`context`: No such file or directory", from errno.
absl::Status ErrnoError(std::string_view context);

}  // namespace winnow::tools
