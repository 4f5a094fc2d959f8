#include "tests/support/run_tool.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace winnow::test {
namespace {

void CloseStream(int* descriptor) {
  if (*descriptor >= 0) close(*descriptor);
  *descriptor = -1;
}

// Starts `command` with default signal handling, whatever the test runner's is. -1 on failure.
pid_t Spawn(const std::vector<std::string>& command, const int (&streams)[3]) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < 3; ++i) posix_spawn_file_actions_adddup2(&actions, streams[i], i);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGPIPE}) sigaddset(&signals, number);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

  std::vector<char*> words(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) words[i] = const_cast<char*>(command[i].c_str());
  pid_t id = -1;
  if (posix_spawnp(&id, words[0], &actions, &attributes, words.data(), environ) != 0) id = -1;
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return id;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const ToolResult& result) {
  constexpr size_t kShownBytes = 2000;
  return stream << "exit code " << result.exit_code
                << "\nstdout: " << result.out.substr(0, kShownBytes)
                << "\nstderr: " << result.err.substr(0, kShownBytes);
}

ToolProcess::ToolProcess(const std::vector<std::string>& command) {
  std::signal(SIGPIPE, SIG_IGN);
  int theirs[3];
  for (int i = 0; i < 3; ++i) {
    int ends[2] = {-1, -1};
    EXPECT_EQ(pipe2(ends, O_CLOEXEC), 0);
    streams_[i] = ends[i == 0 ? 1 : 0];
    theirs[i] = ends[i == 0 ? 0 : 1];
  }
  fcntl(streams_[0], F_SETFL, O_NONBLOCK);
  id_ = Spawn(command, theirs);
  if (id_ < 0) result_.exit_code = 127;
  for (int& descriptor : theirs) CloseStream(&descriptor);
}

ToolProcess::~ToolProcess() {
  Signal(SIGKILL);
  for (int& descriptor : streams_) CloseStream(&descriptor);
  if (id_ > 0) waitpid(id_, nullptr, 0);
}

void ToolProcess::Write(std::string_view input) {
  while (!input.empty() && streams_[0] >= 0) Pump(&input);
}

const std::string& ToolProcess::AwaitOutput(std::string_view text) {
  while (streams_[1] >= 0 && result_.out.find(text) == std::string::npos) Pump(nullptr);
  return result_.out;
}

void ToolProcess::CloseOutput() { CloseStream(&streams_[1]); }

void ToolProcess::Signal(int number) const {
  if (id_ > 0) kill(id_, number);
}

ToolResult ToolProcess::Wait() {
  while (streams_[1] >= 0 || streams_[2] >= 0) Pump(nullptr);
  if (int status = 0; id_ > 0 && waitpid(id_, &status, 0) == id_) {
    result_.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  id_ = -1;
  return result_;
}

ToolResult ToolProcess::Finish() {
  CloseStream(&streams_[0]);
  return Wait();
}

void ToolProcess::Pump(std::string_view* input) {
  pollfd ready[3] = {{input == nullptr ? -1 : streams_[0], POLLOUT, 0},
                     {streams_[1], POLLIN, 0},
                     {streams_[2], POLLIN, 0}};
  if (poll(ready, 3, -1) < 0) return;
  if (input != nullptr && ready[0].revents != 0) {
    const ssize_t count = write(streams_[0], input->data(), input->size());
    if (count >= 0) input->remove_prefix(static_cast<size_t>(count));
    if (count < 0 && errno == EPIPE) CloseStream(&streams_[0]);
  }
  for (const int i : {1, 2}) {
    if (ready[i].revents == 0) continue;
    char bytes[65536];
    const ssize_t count = read(streams_[i], bytes, sizeof(bytes));
    if (count > 0) (i == 1 ? result_.out : result_.err).append(bytes, static_cast<size_t>(count));
    if (count == 0) CloseStream(&streams_[i]);
  }
}

ToolResult RunTool(const std::vector<std::string>& command, std::string_view input) {
  ToolProcess process(command);
  process.Write(input);
  return process.Finish();
}

}  // namespace winnow::test
