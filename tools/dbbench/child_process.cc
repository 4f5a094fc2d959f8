#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "tools/common/errors.h"
#include "tools/common/input.h"
#include "tools/dbbench/runner.h"

namespace winnow::tools::bench {
namespace {

// The child sends one of these for each step, and a last one with its status. Text follows each.
struct Message {
  const Step* step = nullptr;  // A child has its parent's addresses. Null in the last message.
  Figures figures = {};
  absl::StatusCode code = absl::StatusCode::kOk;
  size_t text_bytes = 0;
};
static_assert(std::is_trivially_copyable_v<Message>);

absl::Status Send(int pipe, Message message, std::string_view text) {
  message.text_bytes = text.size();
  const std::string bytes =
      Cat(std::string_view(reinterpret_cast<const char*>(&message), sizeof(message)), text);
  // A blocking write to a pipe takes everything, since the child handles no signal.
  return write(pipe, bytes.data(), bytes.size()) < 0 ? ErrnoError("pipe") : absl::OkStatus();
}

[[noreturn]] void BeChild(const Job& job, int pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGINT, SIG_IGN);  // The parent ends the child, and then tidies up.
  std::signal(SIGTERM, SIG_DFL);
  int exit_code = 0;
  {
    const absl::Status status = RunJob(job, [pipe](const Result& result) {
      return Send(pipe, {.step = result.step, .figures = result.figures}, result.text);
    });
    exit_code = Send(pipe, {.code = status.code()}, MessageOf(status)).ok() ? 0 : 1;
  }
  std::exit(exit_code);
}

// OutOfRange if the child has gone.
absl::Status Receive(Input& pipe, char* buffer, size_t bytes) {
  while (bytes > 0) {
    WINNOW_ASSIGN_OR_RETURN(const size_t count, pipe.Read(buffer, bytes));
    if (count == 0) return absl::OutOfRangeError("the pipe ended");
    buffer += count;
    bytes -= count;
  }
  return absl::OkStatus();
}

absl::Status Listen(Input& pipe, ResultSink sink) {
  while (true) {
    Message message;
    WINNOW_RETURN_IF_ERROR(Receive(pipe, reinterpret_cast<char*>(&message), sizeof(message)));
    std::string text(message.text_bytes, '\0');
    WINNOW_RETURN_IF_ERROR(Receive(pipe, text.data(), text.size()));
    if (message.step == nullptr) return {message.code, text};
    WINNOW_RETURN_IF_ERROR(sink({message.step, message.figures, std::move(text)}));
  }
}

}  // namespace

absl::Status RunJobInChild(const Job& job, ResultSink sink) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return ErrnoError("cannot make a pipe");
  const std::unique_ptr<Input> pipe = InputFrom(ends[0], "pipe");
  const pid_t child = fork();
  if (child == 0) BeChild(job, ends[1]);
  close(ends[1]);
  if (child < 0) return ErrnoError("cannot start a process");

  absl::Status status = Listen(*pipe, sink);
  const bool vanished = absl::IsOutOfRange(status);
  if (!status.ok() && !vanished) kill(child, SIGKILL);
  int fate = 0;
  while (waitpid(child, &fate, 0) < 0 && errno == EINTR) {
  }
  if (!vanished && (!status.ok() || fate == 0)) return status;
  return absl::InternalError(
      Cat("the process that ran ", job.engine.name, " ended early: ",
          WIFSIGNALED(fate) ? strsignal(WTERMSIG(fate)) : Cat("exit code ", WEXITSTATUS(fate))));
}

}  // namespace winnow::tools::bench
