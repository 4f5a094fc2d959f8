#include "tools/common/input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "tools/common/errors.h"
#include "tools/common/interrupt.h"

namespace winnow::tools {
namespace {

class DescriptorInput final : public Input {
 public:
  DescriptorInput(int descriptor, std::string name)
      : descriptor_(descriptor), name_(std::move(name)), start_(lseek(descriptor, 0, SEEK_CUR)) {
    struct stat status = {};
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && start_ <= status.st_size) {
      size_bytes_ = static_cast<uint64_t>(status.st_size - start_);
    }
  }
  DescriptorInput(const DescriptorInput&) = delete;
  ~DescriptorInput() override { close(descriptor_); }

  absl::StatusOr<size_t> Read(char* buffer, size_t capacity) override {
    // The wait is timed, since a signal may go to another thread, or come just before it.
    constexpr int kWaitMilliseconds = 100;
    while (true) {
      const bool ready = IsReadyWithin(kWaitMilliseconds);
      WINNOW_RETURN_IF_ERROR(CheckInterrupt());
      if (!ready) continue;
      const ssize_t count = read(descriptor_, buffer, capacity);
      if (count >= 0) return static_cast<size_t>(count);
      if (errno != EINTR && errno != EAGAIN) return ErrnoError(name_);
    }
  }

  bool IsReadySoon() const override { return IsReadyWithin(10); }
  std::string_view name() const override { return name_; }
  std::optional<uint64_t> size_bytes() const override { return size_bytes_; }
  absl::Status Rewind() override {
    return lseek(descriptor_, start_, SEEK_SET) < 0 ? ErrnoError(name_) : absl::OkStatus();
  }

 private:
  bool IsReadyWithin(int milliseconds) const {
    pollfd readable = {.fd = descriptor_, .events = POLLIN, .revents = 0};
    return size_bytes_.has_value() || poll(&readable, 1, milliseconds) > 0;
  }

  int descriptor_;
  std::string name_;
  off_t start_;
  std::optional<uint64_t> size_bytes_;
};

}  // namespace

std::unique_ptr<Input> InputFrom(int descriptor, std::string name) {
  return std::make_unique<DescriptorInput>(descriptor, std::move(name));
}

absl::StatusOr<std::unique_ptr<Input>> OpenInput(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  const int descriptor = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return ErrnoError(name);
  return InputFrom(descriptor, name);
}

bool IsStream(const std::string& path) {
  struct stat status = {};
  const int result = path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status);
  return result == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

bool IsLocked(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  struct flock lock = {};
  lock.l_type = F_WRLCK;
  const bool locked = (fcntl(descriptor, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK) ||
                      (flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK);
  close(descriptor);
  return locked;
}

}  // namespace winnow::tools
