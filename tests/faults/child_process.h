#pragma once

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <stdexcept>

#include "tests/support/test_util.h"

namespace winnow::test {

// An object that forked processes share, and that outlasts any of them.
template <typename Object>
class Shared {
 public:
  Shared() {
    void* page =
        mmap(nullptr, sizeof(Object), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) throw std::runtime_error("cannot map a shared page");
    object_ = std::construct_at(static_cast<Object*>(page));
  }
  Shared(const Shared&) = delete;
  ~Shared() { munmap(object_, sizeof(Object)); }

  Object& operator*() const { return *object_; }

 private:
  Object* object_;
};

// Runs part of a test in a forked process, which exits with 0 unless an assertion failed or it was
// skipped.
class ChildProcess {
 public:
  using Progress = std::atomic<uint64_t>;
  static constexpr int kSkipped = 77;

  explicit ChildProcess(const std::function<void(Progress&)>& body) {
    std::fflush(nullptr);
    pid_ = fork();
    if (pid_ < 0) throw std::runtime_error("cannot fork");
    if (pid_ == 0) RunAndExit(body);
  }
  ChildProcess(const ChildProcess&) = delete;
  ~ChildProcess() { Kill(); }

  pid_t pid() const { return pid_; }
  // A number that the child sets, and that outlasts it.
  uint64_t progress() const { return *progress_; }

  // Returns false if the child ends first.
  bool WaitForProgress(uint64_t wanted) {
    while (progress() < wanted && !HasEnded(WNOHANG)) usleep(50);
    return progress() >= wanted;
  }

  // The exit code, or minus the signal.
  int Wait() {
    HasEnded(0);
    return WIFEXITED(status_) ? WEXITSTATUS(status_) : -WTERMSIG(status_);
  }
  int Kill() {
    if (!has_ended_) kill(pid_, SIGKILL);
    return Wait();
  }

 private:
  [[noreturn]] void RunAndExit(const std::function<void(Progress&)>& body) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      body(*progress_);
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : testing::Test::IsSkipped() ? kSkipped : 0);
  }

  bool HasEnded(int flags) {
    has_ended_ = has_ended_ || waitpid(pid_, &status_, flags) == pid_;
    return has_ended_;
  }

  const Shared<Progress> progress_;
  pid_t pid_ = 0;
  int status_ = 0;
  bool has_ended_ = false;
};

}  // namespace winnow::test
