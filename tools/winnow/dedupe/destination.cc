#include "tools/winnow/dedupe/destination.h"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "tools/common/errors.h"
#include "tools/common/interrupt.h"
#include "tools/common/output.h"

namespace winnow::tools {
namespace {

// Waits until the reader has read all that was written. False if it has gone and left some.
absl::StatusOr<bool> AwaitReader(bool is_socket) {
  constexpr long kLongestPauseNanos = 20'000'000;
  // No event tells that a pipe is empty.
  for (timespec pause = {0, 0};;
       pause.tv_nsec = std::min(2 * pause.tv_nsec + 20'000, kLongestPauseNanos)) {
    pollfd output = {.fd = STDOUT_FILENO, .events = 0, .revents = 0};
    const bool has_gone = ppoll(&output, 1, &pause, nullptr) > 0;
    int unread = 0;
    if (ioctl(STDOUT_FILENO, is_socket ? SIOCOUTQ : FIONREAD, &unread) != 0)
      return ErrnoError("cannot follow the output");
    // A socket drops what its reader leaves, and has an error instead.
    if (is_socket && poll(&output, 1, 0) > 0 && (output.revents & POLLERR) != 0) return false;
    if (unread == 0 || has_gone) return unread == 0;
    WINNOW_RETURN_IF_ERROR(CheckInterrupt());
  }
}

}  // namespace

Destination::~Destination() {
  if (command_ != nullptr) AwaitCommand().IgnoreError();
}

absl::Status Destination::Open() {
  if (choice_.file) {
    WINNOW_RETURN_IF_ERROR(file_.emplace("-o", *choice_.file, choice_.overwrite).Open());
    return Stdout().RedirectTo(file_->descriptor());
  }
  if (!choice_.command) return absl::OkStatus();
  const auto ours = std::signal(SIGPIPE, SIG_DFL);  // A shell cannot undo an ignored signal.
  command_ = popen(choice_.command->c_str(), "we");
  std::signal(SIGPIPE, ours);
  return command_ != nullptr ? Stdout().RedirectTo(fileno(command_)) : ErrnoError("--exec");
}

// An empty pipe proves nothing, since `head` reads far more than it uses. A reader that comes back
// for the last byte has been through all that came before it.
absl::StatusOr<bool> Destination::Deliver() {
  if (Stdout().is_flushed()) return Stdout().good();
  struct stat status = {};
  if (fstat(STDOUT_FILENO, &status) != 0) return ErrnoError("cannot write the output");
  for (const size_t kept_bytes : {1, 0}) {
    WINNOW_RETURN_IF_ERROR(Stdout().Flush(kept_bytes));
    if (!Stdout().good()) return false;
    if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode)) continue;
    WINNOW_ASSIGN_OR_RETURN(const bool was_read, AwaitReader(S_ISSOCK(status.st_mode)));
    if (!was_read) return false;
  }
  if (S_ISREG(status.st_mode) && fsync(STDOUT_FILENO) != 0)
    return ErrnoError("cannot sync the output");
  return true;
}

absl::Status Destination::Finish() {
  if (command_ != nullptr) return AwaitCommand();
  return file_ ? file_->PutInPlace() : absl::OkStatus();
}

absl::Status Destination::AwaitCommand() {
  Stdout().Flush().IgnoreError();
  dup2(STDERR_FILENO, STDOUT_FILENO);  // The command's input ends only with both its descriptors.
  const int result = pclose(std::exchange(command_, nullptr));
  if (result == 0) return absl::OkStatus();
  return absl::AbortedError(WIFEXITED(result)
                                ? Cat("the command exited with ", WEXITSTATUS(result))
                                : Cat("the command was ended by signal ", WTERMSIG(result)));
}

}  // namespace winnow::tools
