#include "tools/common/output.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <utility>

#include "tools/common/errors.h"

namespace winnow::tools {

Output::Output(int descriptor, std::string name)
    : descriptor_(descriptor), name_(std::move(name)), is_terminal_(isatty(descriptor) != 0) {}

bool Output::is_file() const {
  struct stat status = {};
  return !is_terminal_ && fstat(descriptor_, &status) == 0 &&
         (S_ISREG(status.st_mode) || S_ISCHR(status.st_mode));
}

absl::Status Output::RedirectTo(int descriptor) {
  is_terminal_ = false;
  return dup2(descriptor, descriptor_) < 0 ? ErrnoError("cannot redirect the output")
                                           : absl::OkStatus();
}

absl::Status Output::Flush(size_t kept_bytes) {
  const size_t bytes = buffer_.size() - std::min(kept_bytes, buffer_.size());
  for (std::string_view rest(buffer_.data(), bytes); good_ && !rest.empty();) {
    const ssize_t written = write(descriptor_, rest.data(), rest.size());
    if (written >= 0) {
      rest.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd writable = {.fd = descriptor_, .events = POLLOUT, .revents = 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      if (errno != EPIPE) error_ = ErrnoError(Cat("cannot write ", name_));
      good_ = false;
    }
  }
  buffer_.erase(0, bytes);
  return error_;
}

Output& Stdout() {
  static Output output(STDOUT_FILENO, "the output");
  return output;
}

absl::Status WriteFile(const std::string& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  file << bytes << std::flush;
  return file ? absl::OkStatus() : ErrnoError(path);
}

}  // namespace winnow::tools
