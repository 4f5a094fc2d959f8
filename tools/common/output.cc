#include "tools/common/output.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "tools/common/errors.h"
#include "tools/common/text.h"

namespace winnow::tools {

Output::Output(int descriptor) : descriptor_(descriptor), is_terminal_(isatty(descriptor) != 0) {}

void Output::WriteRaw(std::string_view bytes) {
  if (is_terminal_) {
    Write(Escape(bytes));
  } else {
    Write(bytes);
  }
}

bool Output::is_file() const {
  struct stat status = {};
  return fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
}

absl::Status Output::Flush() {
  Drain();
  return error_;
}

void Output::Drain() {
  for (std::string_view rest = buffer_; good_ && !rest.empty();) {
    const ssize_t written = write(descriptor_, rest.data(), rest.size());
    if (written >= 0) {
      rest.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd writable = {.fd = descriptor_, .events = POLLOUT, .revents = 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      if (errno != EPIPE) error_ = ErrnoError("cannot write the output");
      good_ = false;
    }
  }
  buffer_.clear();
}

Output& Stdout() {
  static Output output(STDOUT_FILENO);
  return output;
}

}  // namespace winnow::tools
